//! The primitives on strings and `bytes`.

use anyjit_ir::{ArrayType, DType};

use crate::evaluator::Evaluator;
use crate::form::{Group, NUMPY_TEXT};
use crate::language::{objects, strings, symbols, text};
use crate::outcome::Outcome;
use crate::value::Val;

pub(crate) fn text_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    Ok(Some(match (name, args) {
        ("codes", [val]) => Val::Array(text::codes_of(ev, val)?),
        ("from_codes", [Val::Array(codes)])
            if [DType::U8, DType::U32]
                .map(|dtype| ArrayType::dense(dtype, 1))
                .contains(&ev.b.ty(codes.value).array()) =>
        {
            symbols::from_codes(ev, codes.value)
        }
        ("as_numpy_text", [val]) => {
            let id = ev.b.int(NUMPY_TEXT);
            ev.identities.with_id(val.clone(), Some(id))
        }
        ("is_numpy_text", [val]) => {
            ev.bool(ev.identities.id_of(val).and_then(|id| ev.b.as_int(id)) == Some(NUMPY_TEXT))
        }
        ("is_literal", [val]) => ev.bool(matches!(val, Val::Str(_))),
        ("code_points", [Val::Str(literal)]) => {
            Val::tuple(literal.chars().map(|letter| ev.int(letter as i64)))
        }
        ("summary_of", [val]) => text::summary_of(ev, val).unwrap_or(Val::None),
        ("length", [val]) if val.is_run_time_text() => {
            let codes = text::codes_of(ev, val)?;
            Val::int(ev.b.shape(codes.value)[0])
        }
        ("make_field", [val, Val::Str(conversion), spec]) => {
            let mut conversion = conversion.chars().next();
            let val = objects::shown(ev, val.clone(), &mut conversion)?;
            if !spec.same(&Val::str("")) {
                strings::check_field(ev, conversion, &val, spec)?;
            }
            Val::group(Group::Text, [Val::group(Group::Field(conversion), [val, spec.clone()])])
        }
        _ => return Ok(None),
    }))
}
