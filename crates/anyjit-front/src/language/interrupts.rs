//! Lets `try` catch what no statement raises itself: an exception from a signal's handler, such as
//! `KeyboardInterrupt`, and a failure to allocate.
//!
//! A poll for signals has no handler to go to, and ends the call. So inside a `try` that may catch such an
//! *interruption*, the runtime holds it back, and the code asks for it between iterations and at the end of the body.
//! Its class is known only at run time.

use anyjit_ir::{Binary, Compare, DType, Interval, Mark, Op, Service, Stmt, Type, Value};

use crate::evaluator::{Evaluator, Outcome};
use crate::value::Val;
use crate::{Group, Object, library};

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

impl<'a> Evaluator<'a> {
    /// Whether code here can leave for a handler in a way that the source does not show.
    pub fn can_catch_here(&self) -> bool {
        self.region.is_none() && !self.sealed && !self.inference.catches_only_raises
    }

    /// Whether the code since a mark may take long.
    pub fn has_loops_since(&self, mark: Mark) -> bool {
        let is_long = |stmt: &Stmt| stmt.op.repeats() || matches!(stmt.op, Op::Routine(..) | Op::Foreign);
        self.b.since(mark).iter().any(|stmt| stmt.any(&is_long))
    }

    fn defers_signals(&self) -> bool {
        self.tries.iter().any(|attempt| attempt.defers_signals)
    }

    /// Tells the runtime whether any `try` around here wants interruptions held back.
    pub fn update_deferral(&mut self) {
        let defers = self.b.int(self.defers_signals().into());
        self.b.emit_one(Op::Service(Service::DeferSignals), &[defers], Type::INDEX);
    }

    /// Raises the interruption that has been held back, if there is one.
    pub fn take_interruption(&mut self) -> Outcome<()> {
        let taken = self.b.emit_one(Op::Service(Service::TakeInterruption), &[], Type::INDEX);
        let goes_on = self.b.compare_with(Compare::Eq, taken, 0);
        let class = self.import(library::INTERRUPTION)?;
        self.fail_unless(goes_on, Val::group(Group::Instance(class), []))
    }

    /// Ends an iteration of one of the user's loops, whose body began at `mark`.
    pub fn allow_interruption(&mut self, mark: Mark, counter: Option<Value>) -> Outcome<()> {
        if !self.defers_signals() || !self.can_catch_here() || self.is_in_library() {
            return Ok(());
        }
        let Some(counter) = counter.filter(|_| !self.has_loops_since(mark)) else {
            return self.take_interruption();
        };
        // Such a loop ends soon enough, and a way out of it would keep it from being vectorised.
        let Interval { low, high } = self.b.range(counter);
        if high - low < PERIOD.into() || sweeps_memory(self.b.since(mark), counter) {
            return Ok(());
        }
        let phase = self.b.binary_with(Binary::And, counter, PERIOD - 1);
        let is_due = self.b.compare_with(Compare::Eq, phase, PERIOD - 1);
        let mut arm = |this: &mut Self, is_due: bool| {
            if is_due {
                this.take_interruption()?;
            }
            Ok(Vec::new())
        };
        self.fork(is_due, &mut arm).map(drop)
    }

    /// Whether the interruption that was last taken is an instance of a class, or of one in a tuple.
    pub fn interruption_is(&mut self, classes: &Val<'a>) -> Outcome<Value> {
        let (site, _) = self.site(classes)?;
        let site = self.b.int(site.0.into());
        let answer = self.b.emit_one(Op::Service(Service::InterruptionIs), &[site], Type::INDEX);
        Ok(self.b.cast(answer, DType::Bool))
    }

    /// Raises what allocating an array of this shape would, if a `try` is there to catch it.
    pub fn check_room(&mut self, dtype: DType, shape: &[Value]) -> Outcome<()> {
        if self.tries.is_empty() || !self.can_catch_here() {
            return Ok(());
        }
        let is_small = shape.iter().try_fold(1i64, |size, &extent| size.checked_mul(self.b.as_int(extent)?));
        if is_small.is_some_and(|size| size < PERIOD) {
            return Ok(());
        }
        let too_big = self.exception("ValueError", TOO_BIG, &[])?;
        let is_any_size = shape.iter().any(|&extent| self.b.range(extent).high > Interval::EXTENT.high);
        let catches_size = is_any_size && self.catcher(&too_big)?.is_some();
        let no_memory = self.exception("MemoryError", "", &[])?;
        let catches_shortage = self.catcher(&no_memory)?.is_some();
        if !catches_size && !catches_shortage {
            return Ok(());
        }
        self.inference.has_hidden_catches = true;
        let size = self.b.emit_one(Op::SizeIfFits(dtype), shape, Type::INDEX);
        let has_size = self.b.compare_with(Compare::Ne, size, i64::MIN);
        if catches_size {
            self.fail_unless(has_size, too_big)?;
        }
        if catches_shortage {
            let (zero, has_no_size) = (self.b.int(0), self.b.not(has_size));
            let (fits, bytes) = (self.b.compare(Compare::Le, zero, size), self.b.sub(zero, size));
            let is_no_shortage = self.b.or(fits, has_no_size);
            let message = "Unable to allocate {} bytes for an array";
            self.check(is_no_shortage, "MemoryError", message, &[Val::int(bytes)])?;
        }
        Ok(())
    }
}

/// Whether each iteration of a loop goes on to another element.
fn sweeps_memory(body: &[Stmt], counter: Value) -> bool {
    let (mut moving, mut sweeps) = (vec![counter], false);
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
