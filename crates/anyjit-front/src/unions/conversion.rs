//! A union in a place that needs one type, such as an index or an operand of a given dtype.

use anyjit_ir::{Compare, DType, Kind, Value};

use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::alternatives;
use crate::numbers::{arithmetic, conversion};
use crate::outcome::Outcome;
use crate::unions::splitting::{self, ActionOnPair};
use crate::unions::{self, Depth, Union};
use crate::value::{Number, Val};

/// A union of integers as an `int64`.
pub(crate) fn index_of_union<'a>(ev: &mut Evaluator<'a>, union: &Union<'a>) -> Outcome<Value> {
    let union = unions::loops::narrowed_here(ev, union);
    let are_whole = union.members.iter().all(|member| member.ty.dtype.kind() < Kind::Float);
    if union.holds_numbers() && are_whole && union.fits(DType::I64, &ev.b) {
        return Ok(union.view(DType::I64, &mut ev.b).real);
    }
    let index =
        ev.with_members(&union, &mut |ev, member| conversion::index_value(ev, &member).map(Val::int))?;
    conversion::index_value(ev, &index)
}

/// Subscripts an array for each member, if it is a union or its index has one that is not all integers.
pub(crate) fn index_each<'a>(
    ev: &mut Evaluator<'a>,
    base: &Val<'a>,
    index: &Val<'a>,
    action: &mut ActionOnPair<'_, 'a>,
) -> Outcome<Option<Val<'a>>> {
    if let Val::Union(union) = base {
        return ev.with_members(union, &mut |ev, base| action(ev, base, index.clone())).map(Some);
    }
    let mut unions = Vec::new();
    index.list_unions(Depth::Deep, &mut unions);
    if !matches!(base, Val::Array(_)) || unions.iter().all(|union| union.are_integers()) {
        return Ok(None);
    }
    let mut each = |ev: &mut Evaluator<'a>, index: &[Val<'a>]| action(ev, base.clone(), index[0].clone());
    splitting::split(ev, std::slice::from_ref(index), Depth::Deep, &mut each).map(Some)
}

/// A union in one type, for an array's element or the like. It raises if that would change its value.
pub(crate) fn widened<'a>(ev: &mut Evaluator<'a>, union: &Union<'a>) -> Outcome<Number> {
    let (dtype, python) = union.widest(&ev.b);
    if union.holds_numbers() && union.fits(dtype, &ev.b) {
        return Ok(Number { python, ..union.view(dtype, &mut ev.b) });
    }
    let widened = ev.with_members(union, &mut |ev, member| {
        let number = ev.number(&member)?;
        let converted = conversion::cast(ev, number, dtype);
        if number.dtype.is_integer() {
            let [exact, real] = [number, converted].map(|own| Number::real(own.dtype.part(), true, own.real));
            let is_same = arithmetic::compare_numbers(ev, Compare::Eq, exact, real)?;
            let message = format!(
                "this integer meets other number types, and {} cannot hold it. Give them all one type",
                dtype.name()
            );
            splitting::check_limitation(ev, is_same, "OverflowError", &message)?;
        }
        Ok(Val::Number(converted))
    })?;
    Ok(Number { python, ..ev.number(&widened)? })
}

pub(crate) fn adapt_each<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, dtype: DType) -> Outcome<Number> {
    if let Val::Union(union) = val
        && union.holds_numbers()
        && union.fits(dtype, &ev.b)
    {
        return Ok(union.view(dtype, &mut ev.b));
    }
    let adapted = alternatives::with_each(ev, val, &mut |ev, val| {
        let number = ev.number(&val)?;
        conversion::adapt(ev, number, dtype).map(Val::Number)
    })?;
    ev.number(&adapted)
}
