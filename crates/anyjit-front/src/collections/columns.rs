//! How a flat list's items lie in its columns. A number has one, and a union has one for its tag and one for each view.

use anyjit_ir::DType;

use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::paths::{self, Mixing};
use crate::flow::unification;
use crate::form::{Form, Group};
use crate::outcome::Outcome;
use crate::unions::{MemberType, Union};
use crate::value::{Number, Val};

/// Zeros of a type that can stand for all these items, if they are numbers, or tuples of them of one length.
pub(crate) fn sample_for<'a>(ev: &mut Evaluator<'a>, items: &[Val<'a>]) -> Option<Val<'a>> {
    if let Val::Group(Group::Tuple, first) = items.first()? {
        // A flat list has no room to say which object an item is.
        let parts_of = |item: &Val<'a>| match item {
            Val::Group(Group::Tuple, parts)
                if parts.len() == first.len() && ev.identities.id_of(item).is_none() =>
            {
                Some(parts.clone())
            }
            _ => None,
        };
        let rows = items.iter().map(parts_of).collect::<Option<Vec<_>>>().filter(|_| !first.is_empty())?;
        let sample = |at: usize| sample_for(ev, &rows.iter().map(|row| row[at].clone()).collect::<Vec<_>>());
        return (0..first.len()).map(sample).collect::<Option<Vec<_>>>().map(Val::tuple);
    }
    let mut form = items[0].form(&ev.b)?;
    if paths::mixing(ev) == Mixing::Promote && items.iter().all(|item| item.as_number().is_some()) {
        let unified =
            unification::unify(ev, &items.iter().collect::<Vec<_>>(), None, &mut Vec::new()).ok()?;
        form = unified.without_enum().form(&ev.b)?;
    } else {
        for item in items {
            form = form.union_with(&item.form(&ev.b)?)?;
        }
    }
    let is_plain = form.members().iter().all(|member| matches!(member, Form::Number { .. }));
    is_plain.then(|| Val::from_form(&form, &mut ev.b, &mut |b, ty| b.zero(ty.dtype())))
}

/// The NumPy numbers that stand for an item in a flat list with this sample, in nested tuples as its columns are.
pub(crate) fn encoded<'a>(ev: &mut Evaluator<'a>, item: &Val<'a>, sample: &Val<'a>) -> Outcome<Val<'a>> {
    match (item, sample) {
        (Val::Group(_, parts), Val::Group(_, samples)) => {
            let parts = parts.iter().zip(samples.iter()).map(|(part, sample)| encoded(ev, part, sample));
            parts.collect::<Outcome<Vec<_>>>().map(Val::tuple)
        }
        (_, Val::Union(sample)) if let Some(union) = Union::of(item, &mut ev.b) => {
            let members = sample.member_forms(&ev.b);
            let mut values = Vec::new();
            union.flatten_as(&members, &mut ev.b, &mut values);
            values[0] = ev.b.cast(values[0], DType::U8);
            let tag = Form::Number { dtype: DType::U8, python: false };
            let columns = Form::Group(Group::Tuple, [vec![tag], Form::slots(&members)].concat());
            let mut values = values.into_iter();
            Ok(Val::from_form(&columns, &mut ev.b, &mut |_, _| values.next().expect("each hole has a value")))
        }
        _ => {
            let dtype = ev.number(sample)?.dtype;
            let number = ev.adapt_each(item, dtype)?;
            Ok(Val::Number(Number::from_parts(dtype, false, &number.parts())))
        }
    }
}

/// The item that the numbers from a flat list's columns stand for.
pub(crate) fn decoded<'a>(ev: &mut Evaluator<'a>, columns: &Val<'a>, sample: &Val<'a>) -> Val<'a> {
    match (columns, sample) {
        (Val::Group(_, parts), Val::Group(_, samples)) => {
            Val::tuple(parts.iter().zip(samples.iter()).map(|(part, sample)| decoded(ev, part, sample)))
        }
        (&Val::Number(number), &Val::Number(sample)) => {
            Val::Number(MemberType::of_number(sample).with_parts_of(number))
        }
        (_, Val::Union(sample)) => {
            let members = sample.member_forms(&ev.b);
            let mut values = Vec::new();
            columns.flatten(&mut ev.b, &mut values);
            values[0] = ev.b.cast(values[0], DType::I64);
            let mut values = values.into_iter();
            Union::from_forms(&members, &mut ev.b, &mut |_, _| values.next().expect("each hole has a value"))
                .into_val()
        }
        _ => columns.clone(),
    }
}
