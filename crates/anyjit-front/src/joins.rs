//! Where paths meet: finding one type for each value, and passing the values along each path.
//!
//! A path that leaves a block ends in a *hole*, an exit that is filled in once every path is known.

use std::rc::Rc;

use anyjit_ir::{ArrayType, Block, DType, Exit, Layout, Mark, Op, Stmt, Type, Value};

use crate::Group;
use crate::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::promotion::{default_of, promote};
use crate::value::{Array, Maybe, Number, Val};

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
        Opening { mark: self.b.mark(), values: self.b.value_count(), frames: self.frames.len() }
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

    /// Finds a type for each position in the paths. With no opening, as at the head of a loop, a
    /// number or array is never kept, even when every path has the same one.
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

    pub fn unify(
        &mut self,
        vals: &[&Val<'a>],
        opening: Option<Opening>,
        fresh: &mut Vec<Value>,
    ) -> Result<Val<'a>, Rc<(String, String)>> {
        if let Some(Val::Conflict(conflict)) = vals.iter().find(|val| matches!(val, Val::Conflict(_))) {
            return Err(conflict.clone());
        }
        for absent in [Val::Unbound, Val::None] {
            let present: Vec<&Val> = vals.iter().filter_map(|val| present_part(val, &absent)).collect();
            if present.is_empty() {
                return Ok(absent);
            }
            if present.len() < vals.len() || vals.iter().any(|val| as_maybe(val, &absent).is_some()) {
                let flag = self.merge_values(&[], Type::BOOL, None, fresh);
                let value = self.unify(&present, opening, fresh)?;
                return Ok(Val::Maybe(Rc::new(Maybe { present: flag, value, otherwise: absent })));
            }
        }
        let regrouped = self.common_group(vals);
        let regrouped: Option<Vec<&Val>> = regrouped.as_ref().map(|vals| vals.iter().collect());
        let unified = self.unify_present(regrouped.as_deref().unwrap_or(vals), opening, fresh);
        if unified.is_err() && vals.iter().all(|val| val.as_unboxed().is_some()) {
            vals.iter().for_each(|val| _ = self.ask_for_box(val));
        }
        let unified = unified?;
        self.merge_origins(&unified, vals);
        if vals.iter().any(|val| self.is_shared(val)) {
            self.share(&unified);
        }
        Ok(unified)
    }

    fn unify_present(
        &mut self,
        vals: &[&Val<'a>],
        opening: Option<Opening>,
        fresh: &mut Vec<Value>,
    ) -> Result<Val<'a>, Rc<(String, String)>> {
        let first = vals[0];
        let is_vector =
            |val: &&Val<'a>| matches!(val, Val::Group(Group::Vector, _)) || !self.can_meet(first, val);
        if vals.iter().all(|val| val.as_list().is_some()) && vals.iter().any(is_vector) {
            let conflict = || {
                Rc::new((
                    "a list of one length".into(),
                    "one of another, of items that are not all numbers,".into(),
                ))
            };
            return self.unify_lists(vals, fresh).ok_or_else(conflict);
        }
        if let Some(other) = vals.iter().find(|other| !self.can_meet(first, other)) {
            return Err(Rc::new((self.describe(first), self.describe(other))));
        }
        Ok(match first {
            Val::Number(_) => {
                let numbers =
                    vals.iter().filter_map(|val| if let Val::Number(n) = val { Some(*n) } else { None });
                Val::Number(self.unify_numbers(&numbers.collect::<Vec<_>>(), opening, fresh))
            }
            Val::Array(_) => {
                let arrays =
                    vals.iter().filter_map(|val| if let Val::Array(a) = val { Some(*a) } else { None });
                Val::Array(self.unify_arrays(&arrays.collect::<Vec<_>>(), opening, fresh))
            }
            Val::Group(group, items) => {
                let item = |val: &&'_ Val<'a>, at: usize| {
                    if let Val::Group(_, items) = val { Some(items[at].clone()) } else { None }
                };
                let mut unified = Vec::new();
                for at in 0..items.len() {
                    let column: Vec<Val> = vals.iter().filter_map(|val| item(val, at)).collect();
                    unified.push(self.unify(&column.iter().collect::<Vec<_>>(), opening, fresh)?);
                }
                Val::group(group.clone(), unified)
            }
            // Its frame's values would not be visible after the join.
            Val::Closure(closure) if opening.is_some_and(|opening| closure.frame >= opening.frames) => {
                return Err(Rc::new(("function".into(), "another function".into())));
            }
            _ => first.clone(),
        })
    }

    fn can_meet(&self, a: &Val<'a>, b: &Val<'a>) -> bool {
        match (a, b) {
            (Val::Number(_), Val::Number(_)) => true,
            (Val::Array(a), Val::Array(b)) => {
                let (a, b) = (self.b.ty(a.value).array(), self.b.ty(b.value).array());
                (a.dtype, a.rank) == (b.dtype, b.rank)
            }
            (Val::Group(a, x), Val::Group(b, y)) => a == b && x.len() == y.len(),
            _ => a.same(b),
        }
    }

    fn merge_values(
        &mut self,
        values: &[Value],
        ty: Type,
        opening: Option<Opening>,
        fresh: &mut Vec<Value>,
    ) -> Value {
        if let (Some(opening), [first, rest @ ..]) = (opening, values)
            && rest.iter().all(|value| value == first)
            && self.b.ty(*first) == ty
            && (first.index() < opening.values || self.b.as_const(*first).is_some())
        {
            return *first;
        }
        fresh.push(self.b.fresh(ty));
        fresh[fresh.len() - 1]
    }

    fn unify_numbers(
        &mut self,
        numbers: &[Number],
        opening: Option<Opening>,
        fresh: &mut Vec<Value>,
    ) -> Number {
        let is_strong = self.follows_numba() && numbers.iter().any(|number| !number.python);
        let types = numbers.iter().map(|number| (number.dtype, number.python && !is_strong));
        let (mut dtype, python) = types.reduce(promote).expect("a join has a path");
        for number in numbers.iter().filter(|number| number.python) {
            if !self.constant_fits(*number, dtype) {
                let widened = promote((dtype, false), (number.dtype, false)).0;
                dtype = if python { default_of(dtype) } else { widened };
            }
        }
        let ty = Type::Scalar(dtype.part());
        let reals: Vec<Value> = numbers.iter().map(|number| number.real).collect();
        let imags: Option<Vec<Value>> = numbers.iter().map(|number| number.imag).collect();
        let real = self.merge_values(&reals, ty, opening, fresh);
        let imag =
            dtype.is_complex().then(|| self.merge_values(&imags.unwrap_or_default(), ty, opening, fresh));
        Number { dtype, python, real, imag }
    }

    fn constant_fits(&self, number: Number, dtype: DType) -> bool {
        number.parts().into_iter().filter_map(|part| self.b.as_const(part)).all(|constant| {
            let (exact, stored) = (constant.as_f64(), constant.cast(dtype.part()).as_f64());
            match constant.as_int() {
                Some(whole) => dtype.limits().contains(whole),
                None => exact.is_finite() == stored.is_finite() && (exact == 0.0) == (stored == 0.0),
            }
        })
    }

    fn unify_arrays(&mut self, arrays: &[Array], opening: Option<Opening>, fresh: &mut Vec<Value>) -> Array {
        let values: Vec<Value> = arrays.iter().map(|array| array.value).collect();
        let first = self.b.ty(values[0]).array();
        let agree = values.iter().all(|&value| self.b.ty(value).array() == first);
        let ty = ArrayType { layout: if agree { first.layout } else { Layout::Strided }, ..first };
        let value = self.merge_values(&values, Type::Array(ty), opening, fresh);
        let flags: Vec<Value> = arrays.iter().map(|array| array.writable).collect();
        let constants_only = Opening { values: 0, ..self.open() };
        let writable = self.merge_values(&flags, Type::BOOL, opening.or(Some(constants_only)), fresh);
        Array { value, writable, frozen: arrays.iter().any(|array| array.frozen) }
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
        let pairs: Vec<(Value, Option<Value>)> = match (target, val) {
            (Val::Maybe(maybe), _) => {
                let inner = val.and_then(|val| present_part(val, &maybe.otherwise));
                let flag = val.and_then(|val| as_maybe(val, &maybe.otherwise)).map(|own| own.present);
                passed.push(flag.unwrap_or_else(|| self.b.bool(inner.is_some())));
                return self.pass(inner, &maybe.value, fresh, passed);
            }
            (Val::Group(Group::Vector, targets), Some(list)) => {
                let vector = self.call_named(
                    "anyjit.lib.python.lists.as_vector",
                    Arguments::of([list.clone(), targets[2].clone()]),
                )?;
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
            (Val::Number(target), Some(Val::Number(number))) => {
                let parts = self.adapt(*number, target.dtype)?.parts();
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

    /// Whether two joins of the same position came to the same type.
    pub fn same_type(&self, a: &Val<'a>, b: &Val<'a>) -> bool {
        match (a, b) {
            (Val::Number(a), Val::Number(b)) => (a.dtype, a.python) == (b.dtype, b.python),
            (Val::Array(a), Val::Array(b)) => {
                let key =
                    |array: &Array| (self.b.ty(array.value), self.b.as_const(array.writable), array.frozen);
                key(a) == key(b)
            }
            (Val::Group(a, x), Val::Group(b, y)) => {
                a == b && x.len() == y.len() && x.iter().zip(y.iter()).all(|(x, y)| self.same_type(x, y))
            }
            (Val::Maybe(a), Val::Maybe(b)) => {
                a.otherwise.same(&b.otherwise) && self.same_type(&a.value, &b.value)
            }
            (Val::Conflict(_), Val::Conflict(_)) => true,
            _ => a.same(b),
        }
    }

    /// Refuses a value that paths could not agree on.
    pub fn settled(&self, val: Val<'a>, what: &str) -> Outcome<Val<'a>> {
        let Val::Conflict(types) = val else { return Ok(val) };
        let cause = format!("{what} is {} on one path and {} on another", types.0, types.1);
        self.refuse(cause, "give it one type on every path, or use a separate variable for each")
    }
}

fn as_maybe<'v, 'a>(val: &'v Val<'a>, absent: &Val<'a>) -> Option<&'v Maybe<'a>> {
    match val {
        Val::Maybe(maybe) if maybe.otherwise.same(absent) => Some(maybe),
        _ => None,
    }
}

fn present_part<'v, 'a>(val: &'v Val<'a>, absent: &Val<'a>) -> Option<&'v Val<'a>> {
    as_maybe(val, absent).map(|maybe| &maybe.value).or((!val.same(absent)).then_some(val))
}
