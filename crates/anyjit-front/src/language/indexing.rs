//! Subscripts: items of tuples, and NumPy's basic indexing. The library does the advanced kind.

use anyjit_ir::{Binary, Compare, DType, Op, Type, Value, ViewAxis};

use crate::evaluator::{Evaluator, Outcome};
use crate::flow::joins::Opening;
use crate::unions::joins::Mixing;
use crate::value::{Array, Val};
use crate::{Group, library};

/// The place that a basic index picks.
enum Selection {
    Element(Vec<Value>),
    View(Value),
}

impl<'a> Evaluator<'a> {
    /// `base[index]`, as it is written in the source.
    pub fn subscript(&mut self, base: &Val<'a>, index: &Val<'a>) -> Outcome<Val<'a>> {
        match self.override_syntax("operator.getitem", [base, index])? {
            Some(item) => Ok(item),
            None => self.get_item(base, index),
        }
    }

    pub fn get_item(&mut self, base: &Val<'a>, index: &Val<'a>) -> Outcome<Val<'a>> {
        if let Some(item) =
            self.index_each(base, index, &mut |this, base, index| this.get_item(&base, &index))?
        {
            return Ok(item);
        }
        match (base, index) {
            (Val::Array(array), _) if self.selects_a_view(base, index) => {
                Ok(match self.select(array.value, index)? {
                    Selection::Element(indices) => Val::Number(self.read(array.value, &indices)),
                    Selection::View(value) => self.view_of(array, value),
                })
            }
            _ if let Some(item) = self.call_special("__getitem__", [base, index])? => Ok(item),
            _ if base.is_record() => {
                self.call_library(library::RECORDS, "item_of", [base.clone(), index.clone()])
            }
            _ if base.as_container().is_some() => {
                self.call_library(library::CONTAINERS, "item_of", [base.clone(), index.clone()])
            }
            (Val::Group(Group::Dict(_), _), Val::Group(Group::Symbol, _)) => {
                self.call_library(library::CONTAINERS, "item_of", [base.clone(), index.clone()])
            }
            (Val::Object(class), Val::Group(Group::Slice | Group::Tuple, _))
                if self.as_dtype(base).is_some() =>
            {
                self.call_library(library::TYPED, "array_type", [Val::Object(class.clone()), index.clone()])
            }
            (Val::Group(Group::Dict(names), vals), Val::Str(name)) => {
                match names.iter().position(|key| key == name) {
                    Some(at) => Ok(vals[at].clone()),
                    None => self
                        .exception("KeyError", "{}", std::slice::from_ref(index))
                        .and_then(|error| self.fail(error)),
                }
            }
            (Val::Group(Group::Sequence, parts), Val::Number(_)) if self.is_in_library() => {
                self.call(&parts[1], [index.clone()])
            }
            (Val::Group(Group::Vector, _), _) => {
                self.call_library(library::LISTS, "item_of", [base.clone(), index.clone()])
            }
            (Val::Str(text), _) => {
                let letters: Vec<Val> = text.chars().map(|letter| Val::str(&letter.to_string())).collect();
                let picked = self.item_of(&letters, index, "string")?;
                Ok(picked.items().map_or(picked.clone(), |letters| {
                    crate::language::strings::concatenate(letters.to_vec())
                }))
            }
            (Val::Group(Group::List, _), Val::Group(Group::Slice, bounds))
                if bounds
                    .iter()
                    .any(|bound| !bound.same(&Val::None) && bound.as_const(&self.b).is_none()) =>
            {
                self.call_library(library::CONTAINERS, "sliced", [base.clone(), index.clone()])
            }
            (Val::Group(Group::List, items), Val::Group(Group::Slice, _)) => {
                let picked = self.item_of(items, index, "list")?;
                Ok(Val::Group(Group::List, picked.items().expect("a slice gives a tuple").clone()))
            }
            (Val::Group(Group::Tuple, _), Val::Group(Group::Slice, bounds))
                if bounds.iter().all(|bound| bound.same(&Val::None)) =>
            {
                Ok(base.clone())
            }
            (Val::Group(group, items), _) if base.items().is_some() => {
                self.item_of(items, index, if *group == Group::List { "list" } else { "tuple" })
            }
            _ => self.call_named("operator.getitem", [base.clone(), index.clone()]),
        }
    }

    pub fn set_item(&mut self, base: &Val<'a>, index: &Val<'a>, val: Val<'a>) -> Outcome<()> {
        let mut store =
            |this: &mut Self, base, index| this.set_item(&base, &index, val.clone()).map(|()| Val::None);
        if self.index_each(base, index, &mut store)?.is_some() {
            return Ok(());
        }
        if self.call_special("__setitem__", [base, index, &val])?.is_some() {
            return Ok(());
        }
        if base.is_record() {
            return self
                .call_library(library::RECORDS, "store_item", [base.clone(), index.clone(), val])
                .map(drop);
        }
        if base.as_container().is_some() || base.as_unboxed().is_some() {
            return self
                .call_library(library::CONTAINERS, "store_item", [base.clone(), index.clone(), val])
                .map(drop);
        }
        let (Val::Array(array), true) = (base, self.selects_a_view(base, index)) else {
            return self.call_named("operator.setitem", [base.clone(), index.clone(), val]).map(drop);
        };
        self.check_writable(*array, "assignment destination is read-only")?;
        match self.select(array.value, index)? {
            Selection::Element(indices) => {
                let dtype = self.b.dtype(array.value);
                let element = self.with_each(&val, &mut |this, val| this.element_to_store(val, dtype))?;
                let element = self.number(&element)?;
                self.b.write(array.value, &indices, &element.parts());
                Ok(())
            }
            Selection::View(value) => {
                let target = Val::Array(Array { value, ..*array });
                self.split_pair(target, val, &mut |this, target, val| {
                    this.call_library(library::ASSIGNMENT, "store", [target, val])
                })
                .map(drop)
            }
        }
    }

    fn element_to_store(&mut self, val: Val<'a>, dtype: DType) -> Outcome<Val<'a>> {
        let number = match val {
            Val::Number(number) => number,
            _ => self
                .call_library(library::ASSIGNMENT, "only_element", [val])
                .and_then(|val| self.number(&val))?,
        };
        self.stored(number, dtype).map(Val::Number)
    }

    pub fn check_writable(&mut self, array: Array, message: &str) -> Outcome<()> {
        if array.frozen {
            return self
                .refuse("compiled code cannot write to a global array", "pass the array as an argument");
        }
        self.check(array.writable, "ValueError", message, &[])
    }

    /// Whether this is basic indexing of an array.
    pub fn selects_a_view(&self, base: &Val<'a>, index: &Val<'a>) -> bool {
        let is_basic = |part: &Val| match part {
            Val::Number(number) => number.dtype != DType::Bool,
            Val::Union(union) => union.are_integers(),
            _ => matches!(part, Val::None | Val::Ellipsis | Val::Maybe(_) | Val::Group(Group::Slice, _)),
        };
        matches!(base, Val::Array(_)) && parts_of(index).iter().all(is_basic)
    }

    fn item_of(&mut self, items: &[Val<'a>], index: &Val<'a>, kind: &str) -> Outcome<Val<'a>> {
        let count = self.b.int(items.len() as i64);
        if let Val::Group(Group::Slice, parts) = index {
            let (start, step, length) = self.slice(parts, count)?;
            let [start, step, length] = [start, step, length].map(|part| self.known_int(&Val::int(part)));
            let (start, step) = (start?, step?);
            return Ok(Val::tuple((0..length?).map(|at| items[(start + at * step) as usize].clone())));
        }
        let index = self.index_value(index)?;
        let message = format!("{kind} index out of range");
        if items.is_empty() {
            return self.exception("IndexError", &message, &[]).and_then(|error| self.fail(error));
        }
        let at = self.wrap_and_check(index, count, &message, &[])?;
        self.pick(items, 0, at)
    }

    /// The item at `at`, where `items` begins at `first`.
    fn pick(&mut self, items: &[Val<'a>], first: usize, at: Value) -> Outcome<Val<'a>> {
        if let [only] = items {
            return Ok(only.clone());
        }
        let (low, high) = items.split_at(items.len() / 2);
        let is_low = self.b.compare_with(Compare::Lt, at, (first + low.len()) as i64);
        // Even in the library, the items may be the user's.
        let mixing = if self.options().widens { Mixing::Promote } else { Mixing::Numbers };
        self.choose_from(Opening { mixing, ..self.open() }, is_low, |this, truth| {
            if truth { this.pick(low, first, at) } else { this.pick(high, first + low.len(), at) }
        })
    }

    fn wrap_and_check(
        &mut self,
        index: Value,
        count: Value,
        message: &str,
        payload: &[Val<'a>],
    ) -> Outcome<Value> {
        let zero = self.b.int(0);
        let lowest = self.b.sub(zero, count);
        let (above, below) =
            (self.b.compare(Compare::Le, lowest, index), self.b.compare(Compare::Lt, index, count));
        let is_inside = self.b.and(above, below);
        self.check(is_inside, "IndexError", message, payload)?;
        Ok(self.b.emit_one(Op::Index(None), &[index, count], Type::INDEX))
    }

    /// An index along an axis, wrapped, and checked unless the user has opted out.
    pub fn checked_index(&mut self, index: Value, extent: Value, axis: usize) -> Outcome<Value> {
        if !self.options().boundscheck {
            return Ok(self.b.emit_one(Op::Index(None), &[index, extent], Type::INDEX));
        }
        let message = format!("index {{}} is out of bounds for axis {axis} with size {{}}");
        let payload = [Val::int(index), Val::int(extent)];
        let error = self.exception("IndexError", &message, &payload)?;
        if self.catcher(&error)?.is_some() || !self.handling.is_empty() {
            return self.wrap_and_check(index, extent, &message, &payload);
        }
        let (site, _) = self.site(&error)?;
        Ok(self.b.emit_one(Op::Index(Some(site)), &[index, extent], Type::INDEX))
    }

    fn select(&mut self, array: Value, index: &Val<'a>) -> Outcome<Selection> {
        let (parts, extents) = (parts_of(index), self.b.shape(array));
        let used = parts.iter().filter(|part| !matches!(part, Val::None | Val::Ellipsis)).count();
        let ellipses = parts.iter().filter(|part| matches!(part, Val::Ellipsis)).count();
        if used > extents.len() || ellipses > 1 {
            let message = match ellipses {
                0 | 1 => format!(
                    "too many indices for array: array is {}-dimensional, but {used} were indexed",
                    extents.len()
                ),
                _ => "an index can only have a single ellipsis ('...')".into(),
            };
            return self.exception("IndexError", &message, &[]).and_then(|error| self.fail(error));
        }
        let (mut shape, mut axes) = (Vec::new(), Vec::<ViewAxis>::new());
        for part in parts.iter().chain((ellipses == 0).then_some(&Val::Ellipsis)) {
            match part {
                Val::None => shape.push(self.b.int(1)),
                Val::Ellipsis => {
                    for _ in used..extents.len() {
                        shape.push(extents[axes.len()]);
                        axes.push(self.b.whole_axis(shape.len() - 1));
                    }
                }
                Val::Group(_, bounds) => {
                    let (start, step, length) = self.slice(bounds, extents[axes.len()])?;
                    axes.push(ViewAxis { start, step, walker: Some(shape.len() as u8) });
                    shape.push(length);
                }
                _ => {
                    let index = self.index_value(part)?;
                    let index = self.checked_index(index, extents[axes.len()], axes.len())?;
                    axes.push(self.b.fixed_axis(index));
                }
            }
        }
        self.check_rank(shape.len())?;
        Ok(match shape.is_empty() && ellipses == 0 {
            true => Selection::Element(axes.iter().map(|axis| axis.start).collect()),
            false => Selection::View(self.b.view(array, &shape, &axes)),
        })
    }

    /// The start, step and length of a slice of an axis.
    pub fn slice(&mut self, parts: &[Val<'a>], extent: Value) -> Outcome<(Value, Value, Value)> {
        let mut given = [None; 3];
        for (value, part) in given.iter_mut().zip(parts).filter(|(_, part)| !matches!(part, Val::None)) {
            *value = Some(self.index_value(part)?);
        }
        let [start, stop, step] = given;
        let (zero, one) = (self.b.int(0), self.b.int(1));
        let step = step.unwrap_or(one);
        let moves = self.b.compare_with(Compare::Ne, step, 0);
        self.check(moves, "ValueError", "slice step cannot be zero", &[])?;
        let b = &mut self.b;
        let margin = |bound: Option<Value>, sign: i64| match bound {
            None => Some(0),
            Some(bound) => b
                .as_int(bound)
                .and_then(|bound| bound.checked_mul(sign))
                .filter(|margin| (1..1 << 32).contains(margin)),
        };
        // Trimming the ends gives every such slice of one axis a length that can be compared.
        if let (Some(head), Some(tail), true) =
            (margin(start.filter(|&start| start != zero), 1), margin(stop, -1), step == one)
        {
            let length = b.binary_with(Binary::Sub, extent, head + tail);
            let length = if head + tail == 0 { extent } else { b.binary(Binary::Max, length, zero) };
            return Ok((start.unwrap_or(zero), step, length));
        }
        let (backwards, minus_one) = (b.compare_with(Compare::Lt, step, 0), b.int(-1));
        let low = b.select(backwards, minus_one, zero);
        let high = b.add(extent, low);
        let ends = [b.select(backwards, high, low), b.select(backwards, low, high)];
        let [start, stop] = [(start, ends[0]), (stop, ends[1])].map(|(bound, end)| {
            let Some(bound) = bound else { return end };
            let (is_negative, wrapped) = (b.compare_with(Compare::Lt, bound, 0), b.add(bound, extent));
            let bound = b.select(is_negative, wrapped, bound);
            let bound = b.binary(Binary::Max, bound, low);
            b.binary(Binary::Min, bound, high)
        });
        if given[..2] == [None, None] && step == minus_one {
            return Ok((start, step, extent));
        }
        Ok((start, step, self.range_length(start, stop, step)))
    }
}

fn parts_of<'v, 'a>(index: &'v Val<'a>) -> &'v [Val<'a>] {
    match index {
        Val::Group(Group::Tuple, parts) => parts,
        _ => std::slice::from_ref(index),
    }
}
