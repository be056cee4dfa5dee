//! Where paths meet: passing the values along each path, in the types that they have in common.
//!
//! A path that leaves a block ends in a *hole*, an exit that is filled in once every path is known.

use anyjit_ir::{Block, Builder, Exit, Mark, Op, Stmt, Value};

use super::unification::{as_maybe, present_part};
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::unions::Carrier;
use crate::unions::joins::Mixing;
use crate::value::Val;
use crate::{Group, library};

#[derive(Clone)]
pub(crate) struct Path<'a> {
    pub hole: u32,
    pub vals: Vec<Val<'a>>,
}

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

impl<'a> Path<'a> {
    pub fn keep(&self, slots: &[usize]) -> Self {
        Self { hole: self.hole, vals: slots.iter().map(|&slot| self.vals[slot].clone()).collect() }
    }

    pub fn exit(&self) -> Exit {
        Exit::Pending(self.hole)
    }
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

impl<'a> Evaluator<'a> {
    pub fn open(&self) -> Opening {
        Opening {
            mark: self.b.mark(),
            values: self.b.value_count(),
            frames: self.frames.len(),
            mixing: self.mixing(),
            condition: None,
            carrier: Carrier::None,
            is_split: false,
        }
    }

    pub fn path(&mut self, vals: Vec<Val<'a>>) -> Path<'a> {
        self.holes += 1;
        Path { hole: self.holes, vals }
    }

    /// A path that carries all the current frame's variables.
    pub fn path_with_vars(&mut self) -> Path<'a> {
        self.path(self.frame().vars.clone())
    }

    /// Ends the code since `opening`, whose own exit is `exit`, and goes on from where `paths` meet.
    pub fn meet(&mut self, opening: Opening, exit: Exit, mut paths: Vec<Path<'a>>) -> Outcome<Vec<Val<'a>>> {
        match (&paths[..], &exit) {
            ([], _) => return Err(Stop::Left(exit)),
            ([only], Exit::Pending(hole)) if only.hole == *hole => return Ok(paths.remove(0).vals),
            _ => {}
        }
        let mut block = self.b.block(opening.mark, Vec::new(), exit);
        let (joined, label) = (self.join(&paths, Some(opening)), self.b.label());
        self.connect(&mut block, &paths, &joined, |values| Exit::Break(label, values))?;
        self.finish_join(Op::Scope(label), &[], vec![block], &joined);
        Ok(joined.vals)
    }

    pub fn finish_join(&mut self, op: Op, args: &[Value], blocks: Vec<Block>, joined: &Joined<'a>) {
        self.b.push(Stmt { blocks, ..Stmt::new(op, args, &joined.fresh, self.b.loc) });
    }

    /// Fills the holes of those `paths` that end in `block`.
    pub fn connect(
        &mut self,
        block: &mut Block,
        paths: &[Path<'a>],
        joined: &Joined<'a>,
        exit: impl Fn(Vec<Value>) -> Exit,
    ) -> Outcome<()> {
        let mut fillings = Vec::new();
        for path in paths {
            let mark = self.b.mark();
            let values = self.pass_all(&path.vals, joined)?;
            fillings.push((path.hole, self.b.take(mark), exit(values)));
        }
        fill_holes(block, fillings);
        Ok(())
    }

    /// Finds a type for each position in the paths. With no opening a number or array is never kept,
    /// even when every path has the same one.
    pub fn join(&mut self, paths: &[Path<'a>], opening: Option<Opening>) -> Joined<'a> {
        let mut joined = Joined::default();
        for position in 0..paths[0].vals.len() {
            let vals: Vec<&Val> = paths.iter().map(|path| &path.vals[position]).collect();
            let count = joined.fresh.len();
            let val = self.unify(&vals, opening, &mut joined.fresh).unwrap_or_else(|conflict| {
                joined.fresh.truncate(count);
                Val::Conflict(conflict)
            });
            joined.vals.push(val);
        }
        joined
    }

    /// Converts one path's values to the joined types, and lists what it passes for `joined.fresh`.
    pub fn pass_all(&mut self, vals: &[Val<'a>], joined: &Joined<'a>) -> Outcome<Vec<Value>> {
        let mut passed = Vec::new();
        // A conversion that fails here has no block of its own to leave by.
        let tries = std::mem::take(&mut self.tries);
        let outcome = vals
            .iter()
            .zip(&joined.vals)
            .try_for_each(|(val, target)| self.pass(Some(val), target, &joined.fresh, &mut passed));
        self.tries = tries;
        outcome.map(|()| passed)
    }

    fn pass(
        &mut self,
        val: Option<&Val<'a>>,
        target: &Val<'a>,
        fresh: &[Value],
        passed: &mut Vec<Value>,
    ) -> Outcome<()> {
        if self.id_of(target).is_some_and(|id| fresh.get(passed.len()) == Some(&id)) {
            passed.push(self.id_or_zero(val));
        }
        let pairs: Vec<(Value, Option<Value>)> = match (target, val) {
            (Val::Maybe(maybe), _) => {
                let inner = val.and_then(|val| present_part(val, &maybe.otherwise));
                let flag = val.and_then(|val| as_maybe(val, &maybe.otherwise)).map(|own| own.present);
                passed.push(flag.unwrap_or_else(|| self.b.bool(inner.is_some())));
                return self.pass(inner, &maybe.value, fresh, passed);
            }
            (Val::Group(Group::Vector, targets), Some(list)) => {
                let vector =
                    self.call_library(library::LISTS, "as_vector", [list.clone(), targets[2].clone()])?;
                let mut parts =
                    vector.as_list().expect("the library gives a vector").iter().zip(&targets[..2]);
                return parts.try_for_each(|(part, target)| self.pass(Some(part), target, fresh, passed));
            }
            (Val::Group(Group::OneOf(_), tag), Some(Val::Object(object))) => {
                let own = self.tag_of(object);
                let own = self.int(own.into());
                return self.pass(Some(&own), &tag[0], fresh, passed);
            }
            (Val::Group(Group::Symbol, _), Some(Val::Str(text))) => {
                let symbol = self.symbol_of(text);
                return self.pass(Some(&symbol), target, fresh, passed);
            }
            (Val::Group(_, targets), _) => {
                let items = if let Some(Val::Group(_, items)) = val { &items[..] } else { &[] };
                let mut targets = targets.iter().enumerate();
                return targets.try_for_each(|(at, target)| self.pass(items.get(at), target, fresh, passed));
            }
            (Val::Union(target), _) => self.inputs_of(target, val),
            (Val::Number(target), Some(number @ (Val::Number(_) | Val::Union(_)))) => {
                let parts = self.adapt_each(number, target.dtype)?.parts();
                target.parts().into_iter().zip(parts.into_iter().map(Some)).collect()
            }
            (Val::Number(target), _) => target.parts().into_iter().map(|part| (part, None)).collect(),
            (Val::Array(target), Some(Val::Array(array))) => {
                vec![(target.value, Some(array.value)), (target.writable, Some(array.writable))]
            }
            (Val::Array(target), _) => vec![(target.value, None), (target.writable, None)],
            _ => Vec::new(),
        };
        for (target, value) in pairs {
            if fresh.get(passed.len()) == Some(&target) {
                passed.push(value.unwrap_or_else(|| self.placeholder(self.b.ty(target))));
            }
        }
        Ok(())
    }
}
