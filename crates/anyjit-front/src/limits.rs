//! The limits that bound the compiler's memory and time, with those of `Evaluator::nested`. `docs/limits.md` states them.

use anyjit_ir::{MAX_OPERATIONS, Module, Op};

use crate::evaluator::Evaluator;
use crate::outcome::Outcome;
use crate::refusal::Refusal;
use crate::refusal::causes::Cause;
use crate::value::Val;

/// The most items that a loop or comprehension is unrolled over.
const MAX_UNROLLED: usize = 1000;

/// The items of one value at all its levels, or the characters of a string.
const MAX_PARTS: usize = 100_000;

const MAX_LEVELS: u32 = 64;

/// The passes and LLVM take more than linear time in these.
const MAX_LOOPS: usize = 2000;

pub(crate) fn check_unrolled(ev: &Evaluator, count: usize) -> Outcome<()> {
    if count <= MAX_UNROLLED {
        return Ok(());
    }
    ev.refuse(
        format!("this would be unrolled {count} times, and the limit is {MAX_UNROLLED}"),
        "use an array",
    )
}

/// A value that is made from itself can double at each step, so each new one is measured.
pub(crate) fn check_size<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> Outcome<()> {
    let mut room = MAX_PARTS;
    if fits(val, MAX_LEVELS, &mut room).is_some() {
        return Ok(());
    }
    ev.refuse(
        format!("this would have over {MAX_PARTS} parts, or nest more than {MAX_LEVELS} deep"),
        "use an array",
    )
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
    let size: usize = module.functions.iter().map(|function| function.body.size()).sum();
    if size > MAX_OPERATIONS || module.count(is_loop) > MAX_LOOPS {
        return Err(Refusal::of(Cause::TooLarge));
    }
    Ok(())
}
