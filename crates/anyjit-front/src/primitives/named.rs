//! The named operations. The library says what each one is, and gives a function that lowers it.

use anyjit_ir::{Composite, Elementary, Exit, FunctionId, Op, Stmt, Type, Value};

use crate::calls::callees::{self, Built};
use crate::evaluator::{Evaluate, Evaluator};
use crate::numbers::conversion;
use crate::outcome::{Outcome, Stop};
use crate::state::lowerings::Key;
use crate::value::{Number, Val};
use crate::world::Object;

pub(crate) fn named_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    let (op, operands, lowering) = match (name, args) {
        ("elementary", [Val::Str(name), Val::Object(function), Val::Number(x)]) => {
            return name.parse().ok().map(|name| elementary(ev, name, function, *x)).transpose();
        }
        ("scan", [Val::Str(operator), axis, operands @ .., lowering]) => {
            let axis = conversion::known_int(ev, axis)? as u8;
            (operator.parse().map(|operator| Composite::Scan(operator, axis)), operands, lowering)
        }
        ("scatter", [Val::Str(operator), operands @ .., lowering]) => {
            (operator.parse().map(Composite::Scatter), operands, lowering)
        }
        ("filter", [operands @ .., lowering]) => (Ok(Composite::Filter), operands, lowering),
        ("concat", [axis, operands @ .., lowering]) => {
            (Ok(Composite::Concat(conversion::known_int(ev, axis)? as u8)), operands, lowering)
        }
        ("pad", [Val::Str(border), operands @ .., lowering]) => {
            (border.parse().map(Composite::Pad), operands, lowering)
        }
        ("contract", [operands @ .., lowering]) => (Ok(Composite::Contract), operands, lowering),
        _ => return Ok(None),
    };
    // A primitive is called once for each type that its arguments may have.
    let (Ok(op), false) = (op, operands.iter().any(Val::is_union)) else { return Ok(None) };
    let mut values = Vec::new();
    for operand in operands {
        operand.flatten(&mut ev.b, &mut values);
    }
    composite(ev, op, &values, lowering).map(|()| Some(Val::None))
}

fn composite<'a>(ev: &mut Evaluator<'a>, op: Composite, args: &[Value], lowering: &Val<'a>) -> Outcome<()> {
    let mark = ev.b.mark();
    ev.call(lowering, [])?;
    // Nothing may leave a named operation for a handler, so then it stays plain code.
    let has_hole = |stmt: &Stmt| stmt.blocks.iter().any(|block| matches!(block.exit, Exit::Pending(_)));
    if !ev.b.since(mark).iter().any(|stmt| stmt.any(&has_hole)) {
        let block = ev.b.block(mark, Vec::new(), Exit::Yield(Vec::new()));
        ev.b.compound(Op::Composite(op), args, vec![block], &[]);
    }
    Ok(())
}

fn elementary<'a>(
    ev: &mut Evaluator<'a>,
    name: Elementary,
    function: &Object,
    x: Number,
) -> Outcome<Val<'a>> {
    // Expanding folds a constant.
    let lowering = if ev.b.as_const(x.real).is_some() { None } else { lowering_of(ev, function, x)? };
    let Some(lowering) = lowering else { return ev.call_object(function, [Val::Number(x)].into()) };
    let result = ev.b.emit_one(Op::Elementary(name, lowering), &[x.real], Type::Scalar(x.dtype));
    Ok(Val::Number(Number::real(x.dtype, false, result)))
}

fn lowering_of(ev: &mut Evaluator, function: &Object, x: Number) -> Outcome<Option<FunctionId>> {
    let key = Key {
        function: function.id,
        dtype: x.dtype,
        options: ev.frame().options.clone(),
        region: ev.regions.place(),
        uses_device_tables: ev.regions.uses_device_tables(),
    };
    if let Some(&known) = ev.callees.lowerings.get(&key) {
        return Ok(known);
    }
    let lowering = make_lowering(ev, function, x)?;
    ev.callees.lowerings.insert(key, lowering);
    Ok(lowering)
}

/// There is none if the user's overrides make the code fail, read a global or need its device.
fn make_lowering(ev: &mut Evaluator, function: &Object, x: Number) -> Outcome<Option<FunctionId>> {
    let ty = Type::Scalar(x.dtype);
    let device_needs = ev.regions.device_needs();
    let tries = std::mem::take(&mut ev.tries);
    let built = callees::in_callee(ev, false, |ev| {
        let mark = ev.b.mark();
        let param = ev.b.fresh(ty);
        match ev.call_object(function, [Val::Number(Number { real: param, ..x })].into()) {
            Ok(Val::Number(result)) if (result.dtype, result.python) == (x.dtype, false) => {
                Ok(Some(ev.b.block(mark, vec![param], Exit::Yield(vec![result.real]))))
            }
            Ok(_) | Err(Stop::Left(_)) => Ok(None),
            Err(refused) => Err(refused),
        }
    });
    ev.tries = tries;
    let Built { outcome: Some(body), builder, hidden } = built? else { return Ok(None) };
    let is_impure = |stmt: &Stmt| {
        stmt.op.has_effect() || stmt.results.iter().any(|&result| builder.ty(result).is_array())
    };
    if body.any(&is_impure) || !hidden.is_empty() || ev.regions.device_needs() != device_needs {
        return Ok(None);
    }
    Ok(Some(ev.callees.add_lowering(builder, body, ty)))
}
