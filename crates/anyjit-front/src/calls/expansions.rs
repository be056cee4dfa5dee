//! Decides whether a call is *expanded in place*, or goes to an [instance](super::instances).
//!
//! Expanding gives the callee its caller's constants, and lets its arrays fuse. So a function's first call is expanded,
//! which measures it, and so are small functions. Further copies are made until they have used up a budget.

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{Op, Stmt};

use crate::calls::{frames, instances};
use crate::evaluator::Evaluator;
use crate::outcome::Outcome;
use crate::state::scopes::Function;
use crate::value::Val;
use crate::world::Options;

/// What a loop adds to a size, for its vector and remainder versions.
const LOOP_SIZE: u32 = 40;

pub(crate) fn expand_or_call<'a>(
    ev: &mut Evaluator<'a>,
    function: &Rc<Function<'a>>,
    options: Arc<Options>,
    vals: Vec<Val<'a>>,
) -> Outcome<Val<'a>> {
    if !can_call_instance(ev, function) {
        return frames::inline(ev, function, &function.code, None, options, vals);
    }
    if prefers_instance(ev, function)
        && let Some(result) = instances::call_instance(ev, function, &options, &vals)?
    {
        return Ok(result);
    }
    let id = function.object.id;
    let loc = ev.b.loc;
    let mark = ev.b.mark();
    let may_fuse = function.definition.library && vals.iter().any(|val| has_array(val));
    let growth_before = ev.callees.expansions.growth();
    let result = frames::inline(ev, function, &function.code, None, options, vals)?;

    // The library's whole-array operations are always expanded, or nothing would fuse.
    let stmts = ev.b.since(mark);
    let is_exempt = may_fuse && !stmts.iter().any(|stmt| stmt.any(&is_serial_work));
    let size = if is_exempt { 0 } else { size_of(stmts) };
    ev.callees.expansions.record(id, loc, size, growth_before);
    Ok(result)
}

/// A device has no calls, an array operation hoists its operands' checks, and `try` must see each failure.
fn can_call_instance<'a>(ev: &Evaluator<'a>, function: &Function<'a>) -> bool {
    let is_on_host = !ev.request.device && !ev.request.is_kernel && !ev.request.find_leaks;
    let is_in_try = !ev.tries.is_empty() || !ev.handling.is_empty();
    // Inside an override, the meaning of an operator depends on the overrides that are running.
    let is_in_override = ev.overriding.iter().any(|own| own.implementation != function.object.id)
        || !function.definition.library && !ev.overriding.is_empty();
    let is_librarys_helper = function.definition.library && ev.is_in_library();
    is_on_host && !ev.regions.is_sealed() && !is_in_try && !is_in_override && !is_librarys_helper
}

fn prefers_instance<'a>(ev: &Evaluator<'a>, function: &Function<'a>) -> bool {
    let id = function.object.id;
    let budget = ev.request.inline_budget;
    if budget == 0 && !function.definition.library {
        return true;
    }
    ev.callees.expansions.would_exceed(budget, id, ev.b.loc)
}

/// Notes the size of a function's instance, which is what a further expansion would add.
pub(crate) fn measure_instance<'a>(ev: &mut Evaluator<'a>, function: &Function<'a>, body: &[Stmt]) {
    ev.callees.expansions.set_size(function.object.id, size_of(body));
}

fn has_array(val: &Val) -> bool {
    match val {
        Val::Group(_, parts) => parts.iter().any(has_array),
        Val::Maybe(maybe) => has_array(&maybe.value),
        _ => matches!(val, Val::Array(_)),
    }
}

fn is_serial_work(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::For(_) | Op::Loop | Op::Routine(..))
}

fn size_of(stmts: &[Stmt]) -> u32 {
    let mut size = 0;
    for stmt in stmts {
        stmt.walk(&mut |inner| size += if inner.op.repeats() { LOOP_SIZE } else { inner.op.size() });
    }
    size
}
