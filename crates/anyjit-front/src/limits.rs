//! The limits that bound the compiler's stack, memory and time. `docs/limits.md` states them.

use anyjit_ir::{MAX_OPERATIONS, Module, Op};

use crate::Refusal;
use crate::evaluator::{Evaluator, Outcome};
use crate::refusal::causes::Cause;
use crate::value::Val;

const MAX_NESTING: u32 = 600;
/// Expressions and blocks evaluated, over all attempts.
const MAX_STEPS: u32 = 3_000_000;
/// Values of the IR, and expressions of the user's with each chain of calls that reaches them.
const MAX_KEPT: usize = 500_000;
/// The most items that a loop or comprehension is unrolled over.
const MAX_UNROLLED: usize = 1000;
/// The items of one value at all its levels, or the characters of a string.
const MAX_PARTS: usize = 100_000;
const MAX_LEVELS: u32 = 64;
/// The passes and LLVM take more than linear time in these.
const MAX_LOOPS: usize = 2000;

impl<'a> Evaluator<'a> {
    /// Takes one step of evaluation. All of the evaluator's recursion passes through here.
    pub fn nested<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.nesting == MAX_NESTING {
            let cause = format!("calls and expressions nest more than {MAX_NESTING} deep here");
            return self.refuse(cause, "split the expression; only a top-level function can call itself");
        }
        self.inference.steps += 1;
        if self.inference.steps > MAX_STEPS || self.b.value_count() + self.locations.count() > MAX_KEPT {
            return self.refuse_for(Cause::TooLarge);
        }
        self.nesting += 1;
        let result = evaluate(self);
        self.nesting -= 1;
        result
    }

    pub fn check_unrolled(&self, count: usize) -> Outcome<()> {
        if count <= MAX_UNROLLED {
            return Ok(());
        }
        self.refuse(
            format!("this would be unrolled {count} times, and the limit is {MAX_UNROLLED}"),
            "use an array",
        )
    }

    /// A value that is made from itself can double at each step, so each new one is measured.
    pub fn check_size(&self, val: &Val<'a>) -> Outcome<()> {
        let mut room = MAX_PARTS;
        if fits(val, MAX_LEVELS, &mut room).is_some() {
            return Ok(());
        }
        self.refuse(
            format!("this would have over {MAX_PARTS} parts, or nest more than {MAX_LEVELS} deep"),
            "use an array",
        )
    }
}

fn fits(val: &Val, levels: u32, room: &mut usize) -> Option<()> {
    match val {
        Val::Str(text) => *room = room.checked_sub(text.len())?,
        Val::Group(_, items) => {
            *room = room.checked_sub(items.len())?;
            items.iter().try_for_each(|item| fits(item, levels.checked_sub(1)?, room))?;
        }
        Val::Maybe(maybe) => fits(&maybe.value, levels, room)?,
        _ => {}
    }
    Some(())
}

pub(crate) fn check_module(module: &Module) -> Result<(), Refusal> {
    let is_loop = |op: &Op| op.repeats() || matches!(op, Op::Generate(..) | Op::Assign(..));
    if module.count(|_| true) > MAX_OPERATIONS || module.count(is_loop) > MAX_LOOPS {
        return Err(Refusal::of(Cause::TooLarge));
    }
    Ok(())
}
