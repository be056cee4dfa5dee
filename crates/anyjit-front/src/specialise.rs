//! The entry points: one function and the forms of its arguments in, and a module of IR or its refusals out.

use crate::attempts::{Specialised, run_to_fixpoint};
use crate::locations::Locations;
use crate::refusal::Refusal;
use crate::refusal::causes::Cause;
use crate::request::{Placement, Request};
use crate::state::inference::Inference;
use crate::world::World;

const MAX_REFUSALS: usize = 50;

/// The evaluator's steps over all the attempts, which take about a second.
const MAX_STEPS: u32 = 1_000_000;

/// All that is in the way of compiling a function.
pub struct Refusals {
    /// In the order in which evaluation meets them.
    pub found: Vec<Refusal>,
    /// False if the search stopped at a limit.
    pub is_complete: bool,
}

pub fn specialise(
    world: &mut dyn World,
    request: &Request,
    placement: &Placement,
    locations: &mut Locations,
) -> Result<Specialised, Refusal> {
    let (plain, returnable) =
        run_to_fixpoint(world, request, placement, locations, &mut Inference::default())?;
    let Some(returnable) = returnable else { return Ok(plain) };
    let mut inference = Inference::default();
    inference.returnable = returnable;
    let (identified, _) = run_to_fixpoint(world, request, placement, locations, &mut inference)?;
    Ok(if identified.hands_back_ids { identified } else { plain })
}

pub fn find_refusals(world: &mut dyn World, request: &Request) -> Refusals {
    let placement = Placement::default();
    let mut locations = Locations::default();
    let mut inference = Inference::default();
    inference.skipped = Some(Vec::new());
    let mut found: Vec<Refusal> = Vec::new();
    let mut steps = 0;
    while steps < MAX_STEPS && found.len() < MAX_REFUSALS {
        let Err(refusal) = run_to_fixpoint(world, request, &placement, &mut locations, &mut inference) else {
            return Refusals { found, is_complete: true };
        };
        steps += std::mem::take(&mut inference.steps);
        let next = refusal.skipped();
        let is_too_large = matches!(refusal.cause(), Cause::TooLarge);
        let is_shown = match refusal.cause() {
            Cause::FollowsRefusal => false,
            // These may go once the rest compiles, since a call then tries other ways to pass its lists.
            Cause::NeedsContainer { .. } | Cause::TooLarge => found.is_empty(),
            _ => !found.iter().any(|earlier| refusal.repeats(earlier)),
        };
        if is_shown {
            found.push(refusal);
        }
        let Some(next) = next else { return Refusals { found, is_complete: true } };
        let skipped = inference.skipped.get_or_insert_default();
        if is_too_large || skipped.contains(&next) {
            break;
        }
        skipped.push(next);
    }
    Refusals { found, is_complete: false }
}
