//! Reading the method tables' entries for a function.

use std::rc::Rc;

use anyjit_ir::Place;

use crate::evaluator::Evaluator;
use crate::outcome::Outcome;
use crate::state::known::Among;
use crate::world::{Answer, Object, Override, Question};

/// Whether the user's own code must look this function up, rather than use its built-in meaning.
pub(crate) fn is_overridden(ev: &mut Evaluator, name: &str) -> Outcome<bool> {
    if ev.is_in_library() {
        return Ok(false);
    }
    let callee = ev.import(name)?;
    let on_device = ev.regions.uses_device_tables();
    if !entries(ev, &callee, on_device, Among::Users)?.is_empty() {
        return Ok(true);
    }
    // Serial code looks a call on arrays up in the device's tables too.
    let may_offload = !on_device && would_form_region(ev);
    Ok(may_offload && !entries(ev, &callee, true, Among::Users)?.is_empty())
}

/// Whether work on whole arrays would go to a device from here.
pub(crate) fn would_form_region(ev: &Evaluator) -> bool {
    let parallel = ev.parallel();
    ev.place(parallel.expressions || parallel.reductions) == Place::Device
}

fn ask_overrides(ev: &mut Evaluator, callee: &Object, device: bool, library: bool) -> Outcome<Vec<Override>> {
    match ev.ask(Question::Overrides { callee: callee.clone(), device, library })? {
        Answer::Overrides(entries) => Ok(entries.to_vec()),
        _ => Ok(Vec::new()),
    }
}

/// The callee's overrides from the top of the stack down. In one table, the user's come first.
pub(crate) fn entries(
    ev: &mut Evaluator,
    callee: &Object,
    device: bool,
    among: Among,
) -> Outcome<Rc<[Override]>> {
    let key = (callee.id, device, among);
    if let Some(entries) = ev.known.overrides.get(&key) {
        return Ok(entries.clone());
    }
    let mut entries = ask_overrides(ev, callee, device, false)?;
    match among {
        Among::All => entries.extend(ask_overrides(ev, callee, device, true)?),
        Among::Users => {}
        Among::FromPython => entries.retain(|entry| entry.covers_python),
    }
    entries.sort_by_key(|entry| entry.depth);
    Ok(ev.known.overrides.entry(key).or_insert(entries.into()).clone())
}
