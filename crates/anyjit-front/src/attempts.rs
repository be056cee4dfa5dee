//! The fixpoint of type inference. Each *attempt* runs the evaluator once, with what the earlier ones found out.

use std::collections::BTreeMap;

use anyjit_ir::{Loc, Module, Role};
use rustc_hash::FxHashSet;
use typed_arena::Arena;

use crate::entry::{self, Entry};
use crate::evaluator::Evaluator;
use crate::form::{Form, Group, Items};
use crate::limits::check_module;
use crate::locations::Locations;
use crate::numbers::dialect::give_python_numbers;
use crate::outcome::Stop;
use crate::refusal::Refusal;
use crate::refusal::causes::Cause;
use crate::request::{Placement, Request};
use crate::state::findings::{Findings, Leak, Report};
use crate::state::identities::{ObjectPath, Root};
use crate::state::inference::{Inference, Origin};
use crate::state::returnable::Returnable;
use crate::world::{Answer, Object, Question, Text, Use, World};

/// Each attempt boxes a list or widens a type.
const MAX_ATTEMPTS: usize = 200;

const OUTDATED: &str = "this needs the attributes of its objects to be passed in another way";

pub struct Specialised {
    pub module: Module,
    pub result: Form,
    /// The containers among the arguments, with the types that their items turned out to need.
    pub containers: Vec<Form>,
    /// The forms that [`Items::Recursive`] refers to.
    pub recursive: Vec<Form>,
    /// The strings in the pool.
    pub strings: Vec<Text>,
    /// The places whose values follow the arguments, and the form of each leaf that they give.
    pub hidden: Vec<Object>,
    pub hidden_leaves: Vec<Form>,
    /// The way to each object that has a constant id, in the order of the ids.
    pub passed: Vec<ObjectPath>,
    /// Whether an object id reaches Python.
    pub(crate) hands_back_ids: bool,
    /// A bit for each serial random stream that regions stand in for.
    pub region_streams: u8,
    /// Whether the function's options ask to keep the GIL.
    pub holds_gil: bool,
    /// Whether it is a run of statements of a function that `jit` has split.
    pub is_fragment: bool,
    /// What each `Site` raises or prints.
    pub reports: Vec<Report>,
    /// The device regions that must not run on the host.
    pub pinned: FxHashSet<Loc>,
    pub stays_on_host: Vec<Loc>,
    pub leaks: Vec<Leak>,
    /// Where arithmetic is narrower than it would be in Numba, and what to say of it.
    pub narrowing: BTreeMap<Loc, String>,
}

/// The outcome of an attempt, and what it hands to Python if something that it is given may be among that.
type Attempt = Result<(Specialised, Option<Returnable>), Refusal>;

/// Makes attempts until one widens no type and boxes no list.
pub(crate) fn run_to_fixpoint(
    world: &mut dyn World,
    request: &Request,
    placement: &Placement,
    locations: &mut Locations,
    inference: &mut Inference,
) -> Attempt {
    let mut with_instances = None;
    for _ in 0..MAX_ATTEMPTS {
        inference.begin_attempt();
        let outcome = attempt(world, request, placement, locations, inference);
        if inference.is_outdated {
            return Err(Refusal::plain(OUTDATED, "call the function from Python, which does that by itself"));
        }
        if inference.is_stale {
            continue;
        }
        // A caller knows less of a call's result than of an expansion's, and may be refused for that.
        if let Err(refusal) = &outcome {
            if matches!(refusal.cause(), Cause::TooLarge) {
                return with_instances.unwrap_or(outcome);
            }
            // The sum of a list of integers may be needed as an integer, and then an empty list raises.
            if inference.has_empty_unions && !inference.refuses_empty_unions {
                *inference = std::mem::take(inference).restarted();
                inference.refuses_empty_unions = true;
                continue;
            }
            let is_conflict =
                matches!(refusal.cause(), Cause::TypeConflict { .. } | Cause::ItemConflict { .. });
            if is_conflict && !inference.mixes_ranks {
                *inference = std::mem::take(inference).restarted();
                inference.mixes_ranks = true;
                continue;
            }
            if inference.instances.turn_off() {
                with_instances = Some(outcome);
                continue;
            }
        }
        if outcome.is_ok() || !inference.has_hidden_catches {
            return outcome;
        }
        // A handler that only such a rare failure reaches must not keep the function from compiling.
        *inference = std::mem::take(inference).restarted();
        inference.catches_only_raises = true;
    }
    Err(Refusal::plain(
        "the types of the items in this function's containers never settle",
        "declare them, with anyjit.typed",
    ))
}

/// Runs the evaluator once, with what earlier attempts have inferred.
fn attempt(
    world: &mut dyn World,
    request: &Request,
    placement: &Placement,
    locations: &mut Locations,
    inference: &mut Inference,
) -> Attempt {
    inference.has_permuted_arrays |= request.arguments.iter().any(|form| form.any(&Form::is_permuted));
    let take_in = |(at, form)| inference.take_in(&inference.returnable.with_room(form), Origin::of(at));
    let arguments: Vec<Form> = request.arguments.iter().enumerate().map(take_in).collect();
    let definitions = Arena::new();
    let mut evaluator = Evaluator::new(world, request, placement, locations, inference, &definitions);
    let Entry { mut body, mut result, types, follows_numba, holds_gil, is_fragment } =
        match entry::entry(&mut evaluator, &arguments) {
            Ok(entry) => entry,
            Err(Stop::Refused(refusal)) => return Err(refusal),
            Err(Stop::Left(_)) => unreachable!("the entry catches every exit"),
        };
    let Evaluator { world, b, found, callees, inference, identities, regions, .. } = evaluator;
    let Findings {
        hidden,
        mut reports,
        mut changed,
        untracked,
        region_streams,
        stays_on_host,
        leaks,
        narrowing,
        ..
    } = found;

    let mut hidden_leaves: Vec<Form> = hidden.iter().flat_map(|(each, _)| each.leaves.clone()).collect();
    let leaves = arguments.iter().chain(&hidden_leaves).flat_map(Form::leaves);
    let mut containers: Vec<Form> = leaves.filter(Form::is_container).collect();
    let reported = reports.list.iter_mut().map(|report| &mut report.form);
    let forms = reported.chain(&mut containers).chain(&mut hidden_leaves).chain([&mut result]);
    let mut recursive = Vec::new();
    for form in forms.chain(&mut changed) {
        inference.resolve(form, &mut recursive);
    }
    let recursive = inference.table_of(recursive);
    if follows_numba {
        give_python_numbers(&mut result);
    }

    changed.retain(|form| containers.iter().any(|passed| passed.any(&|part| part == form)));
    changed.extend(recursive.iter().cloned());
    if inference.skipped.is_none() {
        for form in changed.iter().chain([&result]) {
            inference.is_outdated |= !can_hand_back(world, form);
        }
    }
    let is_recursive = |form: &Form| matches!(form, Form::Group(Group::Container(_, Items::Recursive(_)), _));
    if reports.list.iter().any(|report| report.form.any(&is_recursive)) {
        return Err(Refusal::plain("a container that holds its own kind cannot be printed", "return it"));
    }
    let is_closure = |form: &Form| matches!(form, Form::Group(Group::Closure(_), _));
    let reported = reports.list.iter().map(|report| &report.form);
    if changed.iter().chain([&result]).chain(reported).any(|form| form.any(&is_closure)) {
        let cause = "an inner function, or a generator of one, cannot be handed to Python";
        return Err(Refusal::plain(cause, "define it outside"));
    }
    untracked.ask_for_ids(&changed.iter().chain([&result]).collect::<Vec<_>>(), inference);
    let mut returnable = Returnable::default();
    let mut hands_back_ids = false;
    for form in changed.iter().chain([&result]) {
        returnable.add(form);
        hands_back_ids |= form.any(&needs_passed_objects);
    }
    for Report { form, .. } in &reports.list {
        returnable.add_reported(form);
        hands_back_ids |= form.any(&needs_passed_objects);
    }
    let mut given = request.arguments.iter().chain(&identities.ids.given);
    let may_hand_back = !follows_numba && given.any(|form| returnable.may_have_part_of(form));
    let position_of = |root: &Root| match root {
        Root::Argument(at) => Some(*at),
        Root::Hidden(name) => Some(arguments.len() + hidden.iter().position(|(own, _)| own.name == *name)?),
    };
    let paths = identities.ids.paths.iter().filter(|_| hands_back_ids);
    let passed =
        paths.map(|(root, path)| position_of(root).into_iter().chain(path.clone()).collect()).collect();

    // The arrays in containers are not tested for overlap.
    let overlapping = request.overlapping || containers.iter().chain(&recursive).any(Form::has_array);
    body.params.extend(hidden.iter().flat_map(|(_, values)| values));
    let sharing = (0..body.params.len()).map(|at| if overlapping { 0 } else { at as u32 }).collect();
    let entry = b.finish(Role::Entry { sharing, row_lengths: request.row_lengths.clone() }, body, types);
    let module = Module { functions: [entry].into_iter().chain(callees.into_functions()).collect() };
    let strings = inference.strings.clone();
    check_module(&module)?;
    let specialised = Specialised {
        module,
        result,
        containers,
        recursive,
        strings,
        hidden: hidden.into_iter().map(|(each, _)| each.name).collect(),
        hidden_leaves,
        passed,
        hands_back_ids,
        region_streams,
        holds_gil,
        is_fragment,
        reports: reports.list,
        stays_on_host,
        pinned: regions.into_pinned(),
        leaks,
        narrowing,
    };
    Ok((specialised, may_hand_back.then_some(returnable)))
}

fn needs_passed_objects(form: &Form) -> bool {
    form.is_identified() || matches!(form, Form::DerivedNumber(..))
}

/// Whether Python can tell which each of the objects in a form is. If not, the world learns of it.
fn can_hand_back(world: &mut dyn World, form: &Form) -> bool {
    let mut can = true;
    if let Form::Group(Group::Attributes(class, names), parts) = form
        && parts.len() == names.len()
    {
        can = !matches!(world.ask(&Question::Use(class.clone(), Use::Identify)), Answer::Missing);
    }
    let parts = match (form.item(), form) {
        (Some(item), _) => std::slice::from_ref(item),
        (_, Form::Group(_, parts) | Form::Choice(parts)) => parts,
        _ => &[],
    };
    parts.iter().fold(can, |can, part| can_hand_back(world, part) && can)
}
