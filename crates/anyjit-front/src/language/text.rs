//! Strings and `bytes` at run time.
//!
//! A string is a constant, a *symbol* that stands for one of several constants, *text* that has not been formatted yet,
//! or a vector of code points. Each of the first three becomes the last when the library needs its contents. The
//! constants' code points are in one *pool*, which is a hidden argument.

use anyjit_ir::{Binary, Compare, DType, Op, Value};
use ruff_python_ast::CmpOp;

use crate::arguments::Arguments;
use crate::evaluator::Evaluator;
use crate::form::{Form, Group};
use crate::language::symbols::{from_codes, read_only, symbol_of};
use crate::outcome::Outcome;
use crate::state::inference::Hidden;
use crate::value::{Array, Val};
use crate::world::Object;
use crate::{globals, library};

/// NumPy's functions whose strings are data. All the others' are options, which choose the code.
const TAKE_TEXT: [&str; 1] = ["numpy.frombuffer"];

/// The elements of any string or `bytes`.
pub(crate) fn codes_of<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Array> {
    match val {
        Val::Group(Group::String | Group::Bytes, parts) if let Val::Array(codes) = parts[0] => Ok(codes),
        Val::Str(text) => {
            let symbol = symbol_of(ev, text);
            codes_of(ev, &symbol)
        }
        Val::Group(Group::Symbol, _) => {
            let codes = in_pool(ev, val, library::POOL, Form::string())?;
            Ok(read_only(ev, codes))
        }
        Val::Group(Group::Text, _) => {
            let mut pieces = Vec::new();
            list_pieces(val, &mut pieces);
            let formatted = ev.call_library(library::FORMATTING, "formatted", [Val::tuple(pieces)])?;
            codes_of(ev, &formatted)
        }
        _ => {
            ev.refuse(format!("expected a string, but this is {}", ev.describe(val)), "convert it with str()")
        }
    }
}

/// Appends a value, a conversion and a format for each piece of some text.
fn list_pieces<'a>(val: &Val<'a>, pieces: &mut Vec<Val<'a>>) {
    match val {
        Val::Group(Group::Text, parts) => parts.iter().for_each(|part| list_pieces(part, pieces)),
        Val::Group(Group::Field(conversion), parts) => {
            let conversion = Val::str(&conversion.map(String::from).unwrap_or_default());
            pieces.push(Val::tuple([parts[0].clone(), conversion, parts[1].clone()]));
        }
        _ => pieces.push(Val::tuple([val.clone(), Val::str("s"), Val::str("")])),
    }
}

/// The part of a pool that a symbol stands for.
fn in_pool<'a>(ev: &mut Evaluator<'a>, symbol: &Val<'a>, pool: &str, form: Form) -> Outcome<Value> {
    let name = ev.import(pool)?;
    let pool = globals::hidden_values(ev, &Hidden { name, leaves: form.leaves() })?[0];
    let mut number = Vec::new();
    symbol.flatten(&mut ev.b, &mut number);
    let number = ev.b.cast(number[0], DType::I64);
    let offset = ev.b.binary_with(Binary::Shr, number, 32);
    let length = ev.b.binary_with(Binary::And, number, u32::MAX.into());
    let stride = ev.b.int(1);
    Ok(ev.b.emit_one(Op::Restride, &[pool, offset, length, stride], form.holes()[0]))
}

pub(crate) fn bytes_literal<'a>(ev: &mut Evaluator<'a>, bytes: impl Iterator<Item = u8>) -> Outcome<Val<'a>> {
    let symbol = symbol_of(ev, &bytes.map(char::from).collect::<String>().into());
    let codes = in_pool(ev, &symbol, library::BYTE_POOL, Form::bytes())?;
    Ok(from_codes(ev, codes))
}

/// The result of `==`, `<` or their kin, if both values are strings or both are `bytes`.
pub(crate) fn compare<'a>(
    ev: &mut Evaluator<'a>,
    op: CmpOp,
    a: &Val<'a>,
    b: &Val<'a>,
) -> Outcome<Option<Val<'a>>> {
    let is_text = |val: &Val| val.is_run_time_text() || matches!(val, Val::Str(_));
    if !is_text(a) || !is_text(b) || a.class_name() != b.class_name() {
        return Ok(None);
    }
    let is_equality = matches!(op, CmpOp::Eq | CmpOp::NotEq);
    if let (Val::Str(a), Val::Str(b)) = (a, b) {
        let holds = [
            (CmpOp::Eq, a == b),
            (CmpOp::NotEq, a != b),
            (CmpOp::Lt, a < b),
            (CmpOp::LtE, a <= b),
            (CmpOp::Gt, a > b),
            (CmpOp::GtE, a >= b),
        ];
        return Ok(Some(ev.bool(holds.contains(&(op, true)))));
    }
    let is_symbol = |val: &Val| matches!(val, Val::Str(_) | Val::Group(Group::Symbol, _));
    if is_equality && is_symbol(a) && is_symbol(b) {
        let mut numbers = Vec::new();
        for val in [a, b] {
            let symbol = if let Val::Str(text) = val { symbol_of(ev, text) } else { val.clone() };
            symbol.flatten(&mut ev.b, &mut numbers);
        }
        let test = if op == CmpOp::Eq { Compare::Eq } else { Compare::Ne };
        return Ok(Some(Val::bool(ev.b.compare(test, numbers[0], numbers[1]))));
    }
    ev.call_library(library::TEXT, "compare", [Val::str(op.as_str()), a.clone(), b.clone()]).map(Some)
}

/// Has each string in an argument summed up in a few numbers. Testing an option against a constant then reads no
/// memory, so it can leave a loop or go to a device. The numbers are dead code otherwise.
pub(crate) fn summarise_arguments<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<()> {
    match val {
        Val::Group(Group::String, _) => {
            let codes = codes_of(ev, val)?.value;
            let summary = ev.call_library(library::TEXT, "summarise", [val.clone()])?;
            ev.identities.summaries.insert(codes, summary);
            Ok(())
        }
        // The strings in a list are data.
        Val::Group(Group::List, _) => Ok(()),
        Val::Group(_, parts) => parts.iter().try_for_each(|part| summarise_arguments(ev, part)),
        _ => Ok(()),
    }
}

pub(crate) fn summary_of<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> Option<Val<'a>> {
    let Val::Group(Group::String, parts) = val else { return None };
    let Val::Array(codes) = parts[0] else { return None };
    ev.identities.summaries.get(&codes.value).cloned()
}

/// Whether this is a string that the call could pass as a constant instead.
pub(crate) fn is_argument<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> bool {
    summary_of(ev, val).is_some()
}

pub(crate) fn check_constant_options<'a>(
    ev: &Evaluator<'a>,
    callee: &Object,
    arguments: &Arguments<'a>,
) -> Outcome<()> {
    let has_options = callee.name.starts_with("numpy.")
        && callee.kind != crate::world::ObjectKind::ExceptionClass
        && !TAKE_TEXT.contains(&&*callee.name);
    if has_options && arguments.all().any(|val| matches!(val, Val::Group(Group::String | Group::Text, _))) {
        return refuse_run_time_string(ev, callee);
    }
    Ok(())
}

pub(crate) fn refuse_run_time_string<T>(ev: &Evaluator, callee: &Object) -> Outcome<T> {
    let cause = format!("{} needs its strings to be known at compile time", callee.display_name());
    ev.refuse(cause, "write the string out, or pass it as an argument of its own")
}
