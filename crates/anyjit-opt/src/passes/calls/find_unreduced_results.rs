//! Changes nothing. It finds how Python can get the exact value of an integer that overflows in a fragment.
//!
//! The mask that would make such an integer fit may be in a statement that Python runs. If the fragment has no effect,
//! Python runs its statements again after the failure. Otherwise it is left the arithmetic that only the results need.
//! What a loop computes stays, since it seldom overflows and Python would be slow at it.
//!
//! It runs after `summarise_calls`, which finds the stores to arguments, and before `check_overflow`.
//!
//! ```text
//! a[0] = 1                     a[0] = 1
//! return k * 2**40      =>     return k * 2**40    # for Python
//! ```

use anyjit_ir::{Binary, Exact, Function, FunctionId, Loc, Module, Op, Service, Stmt, Value};
use rustc_hash::FxHashSet;

use crate::analysis::definitions::Definitions;
use crate::analysis::demanded_bits::{Demand, Demands};
use crate::analysis::intervals::{Intervals, Phis};
use crate::context::Context;

pub fn find_unreduced_results(module: &Module, context: &mut Context) {
    if !context.is_fragment {
        return;
    }
    let has_stores = context.changes_containers || context.written_arrays.contains(&true);
    context.is_repeatable = !has_stores && module.count(is_seen_outside) == 0;
    let results = if context.is_repeatable { &[] } else { module.functions[0].body.exit.values() };
    context.unreduced_results = unreduced(module, 0, results, &mut Vec::new());
}

/// Taking an interruption is not: few calls meet one, and the dispatcher knows which did.
fn is_seen_outside(op: &Op) -> bool {
    use Service::*;
    match op {
        Op::Print(_) | Op::Foreign | Op::Extern(_) | Op::Borrow | Op::Draw => true,
        Op::Service(service) => {
            matches!(service, RandomBits | RandomSeed | RandomSpare | RandomRegion | ThreadCount)
        }
        Op::Routine(name, _) => name.starts_with("draw"),
        _ => false,
    }
}

/// The places in a function from which these results of it may get an integer that does not fit.
fn unreduced(module: &Module, number: usize, results: &[Value], callers: &mut Vec<FunctionId>) -> Vec<Loc> {
    let function = &module.functions[number];
    let definitions = Definitions::of(function);
    let phis = Phis::of(&definitions);
    let demands = Demands::of_inner_uses(&definitions, &phis);
    let mut intervals = Intervals::new(&definitions, &phis);
    let mut in_loops = FxHashSet::default();
    for the_loop in function.body.stmts.iter().flat_map(|stmt| stmt.find_all(|inner| inner.op.repeats())) {
        in_loops.extend(the_loop.inner_values());
    }

    let (mut pending, mut seen, mut places) = (results.to_vec(), FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if demands.on(value) == Demand::Whole || !seen.insert(value) {
            continue;
        }
        pending.extend(phis.inputs(value));
        let Some(maker) = definitions.maker(value).filter(|_| !in_loops.contains(&value)) else { continue };
        let may_overflow = match maker.op {
            Op::Exact(Exact::Binary(op), _) => {
                op.may_overflow() && !intervals.fits(op, maker.args[0], maker.args[1])
            }
            Op::Exact(op, _) => op == Exact::Large,
            Op::Call(call) if function.ty(value).dtype().is_integer() && !callers.contains(&call.callee) => {
                let callee = &module.functions[call.callee.index()];
                let returned = maker.results.iter().zip(callee.body.exit.values());
                let own: Vec<Value> = returned.filter(|pair| *pair.0 == value).map(|pair| *pair.1).collect();
                callers.push(call.callee);
                let inner = unreduced(module, call.callee.index(), &own, callers);
                callers.pop();
                !inner.is_empty()
            }
            _ => false,
        };
        if may_overflow && !places.contains(&maker.loc) {
            places.push(maker.loc);
        }
        if passes_high_bits_on(function, maker) {
            pending.extend(&maker.args);
        }
    }
    places
}

/// Whether its result may be as large as an operand. That of a mask is not.
fn passes_high_bits_on(function: &Function, stmt: &Stmt) -> bool {
    match stmt.op {
        Op::Exact(Exact::Binary(Binary::And), _) => {
            function.constant(stmt.args[1]).and_then(|mask| mask.as_int()) < Some(0)
        }
        Op::Exact(..) | Op::Select | Op::Bitcast => true,
        _ => false,
    }
}
