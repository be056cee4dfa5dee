//! Paths out of a piece of code, before they meet.
//!
//! A path that leaves a block ends in a *hole*, an exit that is filled in once every path is known.

use anyjit_ir::{Block, Builder, Exit, Mark, Stmt, Value};

use crate::evaluator::Evaluator;
use crate::library;
use crate::outcome::{Outcome, Stop};
use crate::state::scopes::Path;
use crate::unions::Carrier;
use crate::value::Val;

/// The values after a join. The IR values in `fresh` differ by path, and the rest were kept.
#[derive(Default)]
pub(crate) struct Joined<'a> {
    pub vals: Vec<Val<'a>>,
    pub fresh: Vec<Value>,
}

/// The start of some code that paths may leave.
#[derive(Clone, Copy)]
pub(crate) struct Opening {
    pub mark: Mark,
    /// Values and frames numbered below these were made before it, so they outlive it.
    pub values: usize,
    pub frames: usize,
    pub mixing: Mixing,
    /// If two paths leave it, what is true on the first and false on the second.
    pub condition: Option<Value>,
    /// The loop, if the paths are those into one and round it. Each number and array then gets a new value.
    pub carrier: Carrier,
    /// The paths are those for the members of a union, whose code was made before it.
    pub is_split: bool,
}

impl Opening {
    /// Whether a value can be used after the code, wherever it was last used in it.
    pub fn sees(self, value: Value, b: &Builder) -> bool {
        let is_older = if self.is_split { b.is_visible(value) } else { value.index() < self.values };
        is_older || b.as_const(value).is_some()
    }
}

/// What becomes of different types where paths meet.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mixing {
    /// Numbers take the type of their sum, as in Numba and in the library's numerical code.
    Promote,
    /// Numbers make a union.
    Numbers,
    /// So do arrays of one rank, and dtypes.
    All,
}

pub(crate) fn set_vars<'a>(ev: &mut Evaluator<'a>, slots: &[usize], vals: Vec<Val<'a>>) {
    for (&slot, val) in slots.iter().zip(vals) {
        ev.frame_mut().vars[slot] = val;
    }
}

pub(crate) fn open(ev: &Evaluator) -> Opening {
    Opening {
        mark: ev.b.mark(),
        values: ev.b.value_count(),
        frames: ev.scopes.next_index(),
        mixing: mixing(ev),
        condition: None,
        carrier: Carrier::None,
        is_split: false,
    }
}

/// The exit of code that has just run. If it reached its end, that is one more path.
pub(crate) fn exit_or_path<'a>(
    ev: &mut Evaluator<'a>,
    outcome: Outcome<()>,
    paths: &mut Vec<Path<'a>>,
) -> Outcome<Exit> {
    Ok(exit_of(outcome)?.unwrap_or_else(|| {
        paths.push(ev.path_with_vars());
        paths[paths.len() - 1].exit()
    }))
}

/// Drops the paths of an attempt that was thrown away.
pub(crate) fn forget_paths_since(ev: &mut Evaluator, hole: u32) {
    let index = ev.scopes.current_index();
    let frame = &mut ev.scopes[index];
    let jumps = frame.loops.iter_mut().flat_map(|jumps| [&mut jumps.breaks, &mut jumps.continues]);
    for paths in jumps.chain([&mut frame.returns]) {
        paths.retain(|path| path.hole <= hole);
    }
    for attempt in ev.tries.iter_mut() {
        attempt.caught.retain(|(_, path)| path.hole <= hole);
    }
}

/// The rule for the current code. The library's part for Python's own objects takes its caller's.
pub(crate) fn mixing(ev: &Evaluator) -> Mixing {
    for frame in ev.scopes.active().rev() {
        if frame.options.widens {
            return Mixing::Promote;
        }
        if !frame.function.definition.library {
            break;
        }
        if !library::passes_values_on(&frame.function.object.name) {
            return Mixing::Promote;
        }
    }
    Mixing::Numbers
}

pub(crate) fn fill_holes(block: &mut Block, mut fillings: Vec<(u32, Vec<Stmt>, Exit)>) {
    fn fill(block: &mut Block, fillings: &mut Vec<(u32, Vec<Stmt>, Exit)>) {
        if let Exit::Pending(hole) = block.exit
            && let Some(at) = fillings.iter().position(|filling| filling.0 == hole)
        {
            let (_, stmts, exit) = fillings.swap_remove(at);
            block.stmts.extend(stmts);
            block.exit = exit;
        }
        for inner in block.stmts.iter_mut().rev().flat_map(|stmt| &mut stmt.blocks) {
            if !fillings.is_empty() {
                fill(inner, fillings);
            }
        }
    }
    fill(block, &mut fillings);
}

/// The exit by which code left, or none if it reached its end.
pub(crate) fn exit_of(outcome: Outcome<()>) -> Outcome<Option<Exit>> {
    match outcome {
        Ok(()) => Ok(None),
        Err(Stop::Left(exit)) => Ok(Some(exit)),
        Err(refused) => Err(refused),
    }
}
