//! Finding one type for the values that several paths bring to one place.

use std::rc::Rc;

use anyjit_ir::{ArrayType, DType, Layout, Type, Value};

use super::joins::Opening;
use crate::evaluator::{Evaluator, Outcome};
use crate::numbers::promotion::{default_of, promote};
use crate::refusal::causes::Cause;
use crate::unions::Carrier;
use crate::value::{Array, ArrayObject, Maybe, Number, Val};
use crate::{Group, Items};

impl<'a> Evaluator<'a> {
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
        let id = self.merge_ids(vals, opening, fresh);
        let regrouped = self.common_group(vals);
        let regrouped: Option<Vec<&Val>> = regrouped.as_ref().map(|vals| vals.iter().collect());
        let unified = self.unify_present(regrouped.as_deref().unwrap_or(vals), opening, fresh);
        if unified.is_err() && vals.iter().all(|val| val.as_unboxed().is_some()) {
            vals.iter().for_each(|val| _ = self.ask_for_box(val));
        }
        let unified = self.with_id(unified?, id);
        self.merge_origins(&unified, vals);
        self.inherit_iterator(&unified, vals);
        if vals.iter().any(|val| self.is_shared(val)) {
            self.share(&unified);
        }
        Ok(unified)
    }

    fn merge_ids(
        &mut self,
        vals: &[&Val<'a>],
        opening: Option<Opening>,
        fresh: &mut Vec<Value>,
    ) -> Option<Value> {
        let identified = vals.iter().find(|val| self.id_of(val).is_some())?;
        // Arrays of several dtypes become a union, which has no id.
        if matches!(identified, Val::Array(_)) && !vals.iter().all(|val| self.can_meet(identified, val)) {
            return None;
        }
        let ids: Vec<Value> = vals.iter().map(|val| self.id_or_zero(Some(val))).collect();
        Some(self.merge_values(&ids, Type::INDEX, opening, fresh))
    }

    fn unify_present(
        &mut self,
        vals: &[&Val<'a>],
        opening: Option<Opening>,
        fresh: &mut Vec<Value>,
    ) -> Result<Val<'a>, Rc<(String, String)>> {
        if let Some(union) = self.unify_mixed(vals, opening, fresh) {
            return Ok(union);
        }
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

    pub fn merge_values(
        &mut self,
        values: &[Value],
        ty: Type,
        opening: Option<Opening>,
        fresh: &mut Vec<Value>,
    ) -> Value {
        if let (Some(opening), [first, rest @ ..]) = (opening, values)
            && rest.iter().all(|value| value == first)
            && self.b.ty(*first) == ty
            && opening.carrier == Carrier::None
            && opening.sees(*first, &self.b)
        {
            return *first;
        }
        fresh.push(self.b.fresh(ty));
        fresh[fresh.len() - 1]
    }

    /// Numbers of one type, or else of the type of their sum.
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
        let enum_class =
            numbers[0].enum_class.filter(|&own| numbers.iter().all(|n| n.enum_class == Some(own)));
        Number { dtype, python, real, imag, enum_class }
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

    pub fn unify_arrays(
        &mut self,
        arrays: &[Array],
        opening: Option<Opening>,
        fresh: &mut Vec<Value>,
    ) -> Array {
        let values: Vec<Value> = arrays.iter().map(|array| array.value).collect();
        let first = self.b.ty(values[0]).array();
        let agree = values.iter().all(|&value| self.b.ty(value).array() == first);
        let ty = ArrayType { layout: if agree { first.layout } else { Layout::Strided }, ..first };
        let value = self.merge_values(&values, Type::Array(ty), opening, fresh);
        if value != values[0] {
            let note = if ty.layout == Layout::Strided { Self::forget_order } else { Self::show_order };
            values.iter().for_each(|&value| note(self, value));
        }
        let flags: Vec<Value> = arrays.iter().map(|array| array.writable).collect();
        let constants_only = Opening { values: 0, ..self.open() };
        let opening = opening.filter(|opening| opening.carrier == Carrier::None);
        let writable = self.merge_values(&flags, Type::BOOL, opening.or(Some(constants_only)), fresh);
        let is_kept = arrays.iter().all(|array| (array.value, array.object) == (value, arrays[0].object));
        if !is_kept {
            arrays.iter().for_each(|array| self.lose_track_of_view(array));
        }
        let object = if is_kept { arrays[0].object } else { ArrayObject::Unknown };
        let is_listed = arrays.iter().all(|array| array.is_listed);
        Array {
            value,
            writable,
            frozen: arrays.iter().any(|array| array.frozen),
            object,
            id: None,
            is_listed,
        }
    }

    /// Whether two joins of the same position came to the same type.
    pub fn same_type(&self, a: &Val<'a>, b: &Val<'a>) -> bool {
        match (a, b) {
            _ if self.id_of(a).is_some() != self.id_of(b).is_some() => false,
            (Val::Number(a), Val::Number(b)) => {
                (a.dtype, a.python, a.enum_class) == (b.dtype, b.python, b.enum_class)
            }
            (Val::Array(a), Val::Array(b)) => {
                let key = |array: &Array| {
                    (self.b.ty(array.value), self.b.as_const(array.writable), array.frozen, array.is_listed)
                };
                key(a) == key(b)
            }
            (Val::Group(a, x), Val::Group(b, y)) => {
                a == b && x.len() == y.len() && x.iter().zip(y.iter()).all(|(x, y)| self.same_type(x, y))
            }
            (Val::Maybe(a), Val::Maybe(b)) => {
                a.otherwise.same(&b.otherwise) && self.same_type(&a.value, &b.value)
            }
            (Val::Union(a), Val::Union(b)) => self.same_members(a, b),
            (Val::Conflict(_), Val::Conflict(_)) => true,
            _ => a.same(b),
        }
    }

    /// Refuses a value that paths could not agree on.
    pub fn settled(&self, val: Val<'a>, what: &str) -> Outcome<Val<'a>> {
        let Val::Conflict(types) = val else { return Ok(val) };
        let types = [types.0.to_string(), types.1.to_string()];
        self.refuse_for(Cause::TypeConflict { value: what.into(), types })
    }

    /// Brings containers or strings that differ to one group, so that they can meet.
    pub fn common_group(&mut self, vals: &[&Val<'a>]) -> Option<Vec<Val<'a>>> {
        if vals.iter().all(|val| val.is_string()) {
            let is_uniform = vals.iter().all(|val| val.same(vals[0]))
                || !vals.iter().any(|val| matches!(val, Val::Str(_)));
            let symbol =
                |val: &&Val<'a>| if let Val::Str(text) = val { self.symbol_of(text) } else { (*val).clone() };
            return (!is_uniform).then(|| vals.iter().map(symbol).collect());
        }
        let Some(first) = vals.iter().find_map(|val| val.as_container()) else {
            return self.as_alternatives(vals);
        };
        vals.iter().for_each(|val| _ = self.ask_for_box(val));
        let all = vals.iter().map(|val| val.as_container().filter(|own| own.kind == first.kind));
        let all =
            all.collect::<Option<Vec<_>>>().filter(|all| all.iter().any(|own| own.items != first.items))?;
        let items =
            all.iter().try_fold(first.items, |items, own| self.inference.unite(items, own.items)).ok()?;
        let regroup = |val: &&Val<'a>| match val {
            Val::Group(_, handle) => {
                Some(Val::Group(Group::Container(first.kind, Items::Inferred(items)), handle.clone()))
            }
            _ => None,
        };
        vals.iter().map(regroup).collect()
    }
}

pub(super) fn as_maybe<'v, 'a>(val: &'v Val<'a>, absent: &Val<'a>) -> Option<&'v Maybe<'a>> {
    match val {
        Val::Maybe(maybe) if maybe.otherwise.same(absent) => Some(maybe),
        _ => None,
    }
}

pub(super) fn present_part<'v, 'a>(val: &'v Val<'a>, absent: &Val<'a>) -> Option<&'v Val<'a>> {
    as_maybe(val, absent).map(|maybe| &maybe.value).or((!val.same(absent)).then_some(val))
}
