//! The primitives for numbers whose types may differ by path.

use crate::arguments::Arguments;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{branches, paths};
use crate::outcome::Outcome;
use crate::unions::{self, Depth, Union, sized_integers, splitting};
use crate::value::Val;

pub(crate) fn union_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    Ok(Some(match (name, args) {
        ("split", [function, args @ ..]) => splitting::split(ev, args, Depth::Shallow, &mut |ev, args| {
            ev.call(function, Arguments::of(args.to_vec()))
        })?,
        ("either", [condition, x, y]) => {
            let condition = branches::truth_of(ev, condition)?;
            unions::joins::either(ev, condition, [x.clone(), y.clone()], paths::mixing(ev))?
        }
        ("widened", [val]) => widened_throughout(ev, val)?,
        ("dtype_by_value", [val @ Val::Number(number)]) => {
            sized_integers::note_dtype_from(ev, val);
            Val::DType(number.dtype)
        }
        ("has_several_types", [val]) => ev.bool(val.has_union(Depth::Deep)),
        ("have_same_types", [x, y]) => ev.bool(x.form(&ev.b) == y.form(&ev.b)),
        ("with_value", [x, Val::Number(value)]) => x.clone().with_value(*value),
        ("always_fits", [x, Val::DType(dtype)]) => {
            let union = Union::of(x, &mut ev.b).filter(|union| union.holds_numbers());
            ev.bool(union.is_some_and(|union| union.fits(*dtype, &ev.b)))
        }
        ("is_one_integer", [Val::Union(union)]) => ev.bool(union.has_integer_view(&ev.b)),
        ("is_one_integer", [_]) => ev.bool(true),
        ("cast", [Val::Union(union), Val::DType(dtype)])
            if union.holds_numbers() && union.fits(*dtype, &ev.b) =>
        {
            Val::Number(union.view(*dtype, &mut ev.b))
        }
        _ => return Ok(None),
    }))
}

fn widened_throughout<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Val<'a>> {
    match val {
        Val::Union(union) => unions::conversion::widened(ev, union).map(Val::Number),
        Val::Group(group, items) if val.has_union(Depth::Deep) => {
            let items = items.iter().map(|item| widened_throughout(ev, item));
            Ok(Val::group(group.clone(), items.collect::<Outcome<Vec<_>>>()?))
        }
        _ => Ok(val.clone()),
    }
}
