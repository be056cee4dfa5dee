//! How the evaluator moves into one of the module's other functions to build it.
//!
//! [Instances](super::instances) and [recursion](super::recursion) both make such callees.

use anyjit_ir::{Builder, CallInfo, FunctionId, Op, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evaluator::Evaluator;
use crate::language::reports;
use crate::outcome::Outcome;
use crate::state::callees::Current;
use crate::state::findings::HiddenParameters;
use crate::value::Val;

/// What a callee's body has been built into.
pub(crate) struct Built<T> {
    pub outcome: T,
    pub builder: Builder,
    pub hidden: HiddenParameters,
}

/// Evaluates into a new builder. All that is filed under the old one's values is put aside meanwhile.
pub(crate) fn in_callee<'a, T>(
    ev: &mut Evaluator<'a>,
    is_recursive: bool,
    evaluate: impl FnOnce(&mut Evaluator<'a>) -> Outcome<T>,
) -> Outcome<Built<T>> {
    let outer_frames = ev.locations.trace(ev.b.loc).len();
    let mut other = FunctionState {
        current: Current {
            is_recursive,
            outer_frames,
            products: FxHashMap::default(),
            small_products: Default::default(),
        },
        ..FunctionState::default()
    };
    other.builder.loc = ev.b.loc;
    let handling = std::mem::take(&mut ev.handling);
    swap_state(ev, &mut other);
    let outcome = evaluate(ev);
    swap_state(ev, &mut other);
    ev.handling = handling;
    Ok(Built { outcome: outcome?, builder: other.builder, hidden: other.hidden })
}

fn swap_state<'a>(ev: &mut Evaluator<'a>, other: &mut FunctionState<'a>) {
    swap(&mut ev.identities.summaries, &mut other.summaries);
    use std::mem::swap;
    swap(&mut ev.b, &mut other.builder);
    swap(&mut ev.callees.current, &mut other.current);
    swap(&mut ev.found.hidden, &mut other.hidden);
    swap(&mut ev.narrowed, &mut other.narrowed);
    swap(&mut ev.ranges, &mut other.ranges);
    swap(&mut ev.identities.guessed_orders, &mut other.guessed_orders);
    swap(&mut ev.identities.new_floats, &mut other.new_floats);
}

pub(crate) fn emit_call(
    ev: &mut Evaluator,
    callee: FunctionId,
    args: &[Value],
    types: &[Type],
) -> Outcome<Values> {
    let (site, _) = reports::site(ev, &Val::None)?;
    Ok(ev.b.emit(Op::Call(CallInfo::new(callee, Some(site))), args, types))
}

/// The evaluator's fields that belong to one IR function.
#[derive(Default)]
struct FunctionState<'a> {
    summaries: FxHashMap<Value, Val<'a>>,
    builder: Builder,
    current: Current,
    hidden: HiddenParameters,
    narrowed: FxHashSet<Value>,
    ranges: Vec<(Value, Value)>,
    guessed_orders: FxHashSet<Value>,
    new_floats: Vec<Value>,
}
