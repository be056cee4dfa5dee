//! Lets `try` catch what no statement raises itself: an exception from a signal's handler, such as
//! `KeyboardInterrupt`, and a failure to allocate.
//!
//! A poll for signals has no handler to go to, and ends the call. So inside a `try` that may catch such an
//! *interruption*, the runtime holds it back, and the code asks for it between iterations and at the end of the body.
//! Its class is known only at run time.

use anyjit_ir::{Binary, Compare, DType, Interval, Mark, Op, Service, Stmt, Type, Value};

use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::form::Group;
use crate::language::{raising, reports};
use crate::library;
use crate::outcome::Outcome;
use crate::value::Val;
use crate::world::Object;

/// An innermost loop asks for an interruption once in this many iterations.
const PERIOD: i64 = 1 << 16;

/// The built-in classes that signals' handlers raise, and their bases. Any class of the user's may be one too.
const FROM_SIGNALS: [&str; 8] = [
    "BaseException",
    "Exception",
    "InterruptedError",
    "KeyboardInterrupt",
    "OSError",
    "RuntimeError",
    "SystemExit",
    "TimeoutError",
];

const TOO_BIG: &str =
    "array is too big; `arr.size * arr.dtype.itemsize` is larger than the maximum possible size.";

pub(crate) fn may_come_from_a_signal(class: &Object) -> bool {
    class.name.strip_prefix("builtins.").is_none_or(|name| FROM_SIGNALS.contains(&name))
}

pub(crate) fn is_interruption(val: &Val) -> bool {
    matches!(val, Val::Group(Group::Instance(class), _) if &*class.name == library::INTERRUPTION)
}

/// Whether code here can leave for a handler in a way that the source does not show.
pub(crate) fn can_catch_here(ev: &Evaluator) -> bool {
    ev.regions.is_serial() && !ev.inference.catches_only_raises
}

/// Whether the code since a mark may take long.
pub(crate) fn has_loops_since(ev: &Evaluator, mark: Mark) -> bool {
    let is_long = |stmt: &Stmt| stmt.op.repeats() || matches!(stmt.op, Op::Routine(..) | Op::Foreign);
    ev.b.since(mark).iter().any(|stmt| stmt.any(&is_long))
}

fn defers_signals(ev: &Evaluator) -> bool {
    ev.tries.iter().any(|attempt| attempt.defers_signals)
}

/// Tells the runtime whether any `try` around here wants interruptions held back.
pub(crate) fn update_deferral(ev: &mut Evaluator) {
    let defers = ev.b.int(defers_signals(ev).into());
    ev.b.emit_one(Op::Service(Service::DeferSignals), &[defers], Type::INDEX);
}

/// Raises the interruption that has been held back, if there is one.
pub(crate) fn take_interruption(ev: &mut Evaluator) -> Outcome<()> {
    let taken = ev.b.emit_one(Op::Service(Service::TakeInterruption), &[], Type::INDEX);
    let goes_on = ev.b.compare_with(Compare::Eq, taken, 0);
    let class = ev.import(library::INTERRUPTION)?;
    ev.fail_unless(goes_on, Val::group(Group::Instance(class), []))
}

/// Ends an iteration of one of the user's loops, whose body began at `mark`.
pub(crate) fn allow_interruption<'a>(
    ev: &mut Evaluator<'a>,
    mark: Mark,
    counter: Option<Value>,
) -> Outcome<()> {
    if !defers_signals(ev) || !can_catch_here(ev) || ev.is_in_library() {
        return Ok(());
    }
    let Some(counter) = counter.filter(|_| !has_loops_since(ev, mark)) else {
        return take_interruption(ev);
    };
    // Such a loop ends soon enough, and a way out of it would keep it from being vectorised.
    let Interval { low, high } = ev.b.range(counter);
    if high - low < PERIOD.into() || sweeps_memory(ev.b.since(mark), counter) {
        return Ok(());
    }
    let phase = ev.b.binary_with(Binary::And, counter, PERIOD - 1);
    let is_due = ev.b.compare_with(Compare::Eq, phase, PERIOD - 1);
    let mut arm = |ev: &mut Evaluator<'a>, is_due: bool| {
        if is_due {
            take_interruption(ev)?;
        }
        Ok(Vec::new())
    };
    branches::fork(ev, is_due, &mut arm).map(drop)
}

/// Whether the interruption that was last taken is an instance of a class, or of one in a tuple.
pub(crate) fn interruption_is<'a>(ev: &mut Evaluator<'a>, classes: &Val<'a>) -> Outcome<Value> {
    let (site, _) = reports::site(ev, classes)?;
    let site = ev.b.int(site.0.into());
    let answer = ev.b.emit_one(Op::Service(Service::InterruptionIs), &[site], Type::INDEX);
    Ok(ev.b.cast(answer, DType::Bool))
}

/// Raises what allocating an array of this shape would, if a `try` is there to catch it.
pub(crate) fn check_room(ev: &mut Evaluator, dtype: DType, shape: &[Value]) -> Outcome<()> {
    if ev.tries.is_empty() || !can_catch_here(ev) {
        return Ok(());
    }
    let is_small = shape.iter().try_fold(1i64, |size, &extent| size.checked_mul(ev.b.as_int(extent)?));
    if is_small.is_some_and(|size| size < PERIOD) {
        return Ok(());
    }
    let too_big = raising::exception(ev, "ValueError", TOO_BIG, &[])?;
    let is_any_size = shape.iter().any(|&extent| ev.b.range(extent).high > Interval::EXTENT.high);
    let catches_size = is_any_size && raising::catcher(ev, &too_big)?.is_some();
    let no_memory = raising::exception(ev, "MemoryError", "", &[])?;
    let catches_shortage = raising::catcher(ev, &no_memory)?.is_some();
    if !catches_size && !catches_shortage {
        return Ok(());
    }
    ev.inference.has_hidden_catches = true;
    let size = ev.b.emit_one(Op::SizeIfFits(dtype), shape, Type::INDEX);
    let has_size = ev.b.compare_with(Compare::Ne, size, i64::MIN);
    if catches_size {
        ev.fail_unless(has_size, too_big)?;
    }
    if catches_shortage {
        let zero = ev.b.int(0);
        let has_no_size = ev.b.not(has_size);
        let fits = ev.b.compare(Compare::Le, zero, size);
        let bytes = ev.b.sub(zero, size);
        let is_no_shortage = ev.b.or(fits, has_no_size);
        let message = "Unable to allocate {} bytes for an array";
        raising::check(ev, is_no_shortage, "MemoryError", message, &[Val::int(bytes)])?;
    }
    Ok(())
}

/// Whether each iteration of a loop goes on to another element.
fn sweeps_memory(body: &[Stmt], counter: Value) -> bool {
    let mut moving = vec![counter];
    let mut sweeps = false;
    for stmt in body {
        stmt.walk(&mut |stmt| match stmt.op {
            Op::Read => sweeps |= stmt.args.iter().any(|arg| moving.contains(arg)),
            Op::Write => sweeps |= stmt.args[..stmt.args.len() - 1].iter().any(|arg| moving.contains(arg)),
            Op::Binary(Binary::Add | Binary::Sub | Binary::Mul, _) | Op::Index(_) | Op::Select
                if stmt.args.iter().any(|arg| moving.contains(arg)) =>
            {
                moving.extend(&stmt.results)
            }
            _ => {}
        });
    }
    sweeps
}
