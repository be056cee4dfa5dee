//! Making the values that stand for strings at run time.

use anyjit_ir::{Const, DType, Value};

use crate::evaluator::Evaluator;
use crate::form::{Group, symbols};
use crate::value::{Array, ArrayObject, Number, Val};
use crate::world::Text;

pub(crate) fn symbol_of<'a>(ev: &mut Evaluator<'a>, text: &Text) -> Val<'a> {
    let strings = &mut ev.inference.strings;
    if !strings.contains(text) {
        strings.push(text.clone());
    }
    let (symbol, _) = symbols(strings).find(|(_, own)| *own == text).expect("it has just been added");
    let value = ev.b.constant(Const::int(DType::U64, symbol.into()));
    Val::group(Group::Symbol, [Val::Number(Number::real(DType::U64, false, value))])
}

/// The string, or the `bytes`, with the elements of a dense vector.
pub(crate) fn from_codes<'a>(ev: &mut Evaluator<'a>, codes: Value) -> Val<'a> {
    let group = if ev.b.dtype(codes) == DType::U8 { Group::Bytes } else { Group::String };
    Val::group(group, [Val::Array(read_only(ev, codes))])
}

pub(crate) fn read_only(ev: &mut Evaluator, codes: Value) -> Array {
    Array { object: ArrayObject::Unknown, ..Array::new(codes, ev.b.bool(false)) }
}
