//! Declared signatures: choosing among them, and converting values to the one that is chosen.

use std::slice::from_ref;

use crate::evaluator::{Evaluate, Evaluator};
use crate::form::Form;
use crate::numbers::promotion::promote;
use crate::outcome::Outcome;
use crate::state::scopes::Function;
use crate::value::{Array, Val};

/// Converts the arguments to the signature that fits best, and gives the result that it declares.
pub(crate) fn apply_signatures<'a>(
    ev: &mut Evaluator<'a>,
    function: &Function<'a>,
    vals: &mut [Val<'a>],
) -> Outcome<Option<&'a Form>> {
    let signatures = &function.definition.signatures;
    if signatures.is_empty() {
        return Ok(None);
    }
    let forms: Vec<Form> = vals.iter().filter_map(|val| val.form(&ev.b)).collect();
    let Some(best) = best_signature(signatures.iter().map(|signature| &signature.0[..]), &forms) else {
        let types: Vec<String> = vals.iter().map(|val| ev.describe(val)).collect();
        let cause =
            format!("no signature of {} takes ({})", function.object.display_name(), types.join(", "));
        return ev.refuse(cause, "add a signature, or leave them all out");
    };
    let (params, result) = &signatures[best];
    for (val, declared) in vals.iter_mut().zip(params) {
        *val = coerce(ev, val.clone(), declared)?;
    }
    Ok(result.as_ref())
}

/// Converts a value to the type that a signature declares, as a call of that type would.
pub(crate) fn coerce<'a>(ev: &mut Evaluator<'a>, val: Val<'a>, declared: &Form) -> Outcome<Val<'a>> {
    match (&val, declared) {
        (Val::None, Form::None) | (_, Form::Ellipsis) => return Ok(val),
        (Val::Union(union), _) => {
            return ev.with_members(union, &mut |ev, val| coerce(ev, val, declared));
        }
        (Val::Number(number), &Form::Number { dtype, .. }) if number.dtype == dtype => {
            return Ok(val.without_enum());
        }
        (Val::Number(number), &Form::Number { dtype, .. }) if dtype.is_complex() || number.imag.is_none() => {
            let python = number.python && dtype == crate::numbers::promotion::default_of(dtype);
            let class = if python { crate::form::python_type_name(dtype) } else { dtype.name() };
            let module = if python { "builtins" } else { "numpy" };
            return ev.call_named(&format!("{module}.{class}"), [val]);
        }
        (Val::Array(array), Form::Array { ty, .. }) => {
            let actual = ev.b.ty(array.value).array();
            if (actual.dtype, actual.rank) == (ty.dtype, ty.rank) {
                // A signature says what an empty list was meant to hold.
                let id = array.id.filter(|_| ev.inference.empty_vectors_like(actual).is_empty());
                return Ok(Val::Array(Array { id, ..*array }));
            }
        }
        (Val::Group(group, items), Form::Group(_, forms)) if items.len() == forms.len() => {
            let items = items.iter().zip(forms).map(|(item, form)| coerce(ev, item.clone(), form));
            let converted = Val::group(group.clone(), items.collect::<Outcome<Vec<_>>>()?);
            return Ok(if converted.same(&val) { val } else { converted });
        }
        _ => {}
    }
    let cause = format!("the signature declares {declared}, but this is {}", ev.describe(&val));
    ev.refuse(cause, "change the signature, or leave it out")
}

/// The position of the signature that these arguments reach with the mildest conversions.
pub fn best_signature<'s>(signatures: impl Iterator<Item = &'s [Form]>, arguments: &[Form]) -> Option<usize> {
    signatures
        .enumerate()
        .filter_map(|(at, params)| Some((distance(arguments, params)?, at)))
        .min()
        .map(|best| best.1)
}

fn distance(actual: &[Form], declared: &[Form]) -> Option<u32> {
    const LOSSY: u32 = 1000;
    let one = |(actual, declared): (&Form, &Form)| match (actual.without_id(), declared) {
        (&Form::Number { dtype: from, .. }, &Form::Number { dtype: to, .. }) => {
            if from.is_complex() && !to.is_complex() {
                None
            } else if promote((from, false), (to, false)).0 == to {
                Some(to.bytes() - from.bytes() + 16 * u32::from(from.kind() != to.kind()))
            } else if from.kind() == to.kind() {
                Some(LOSSY)
            } else {
                Some(2 * LOSSY)
            }
        }
        (Form::Array { ty: from, .. }, Form::Array { ty: to, .. }) => {
            ((from.dtype, from.rank) == (to.dtype, to.rank)).then_some(u32::from(from.layout != to.layout))
        }
        (&Form::DerivedNumber(_, dtype), to @ Form::Number { .. }) => {
            distance(&[Form::Number { dtype, python: true }], from_ref(to))
        }
        (Form::Union(members), to) => {
            members.iter().filter_map(|member| distance(from_ref(member), from_ref(to))).max()
        }
        (Form::Group(_, from), Form::Group(_, to)) => distance(from, to),
        // A signature declares `...` for a type that it leaves open.
        (_, Form::Ellipsis) => Some(0),
        (from, to) => (from == to).then_some(0),
    };
    (actual.len() == declared.len()).then(|| actual.iter().zip(declared).map(one).sum())?
}
