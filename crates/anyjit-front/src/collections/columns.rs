//! How a vector's items lie in its columns. A number has one, and a union has one for its tag and one for each view.

use anyjit_ir::DType;

use crate::evaluator::{Evaluator, Outcome};
use crate::unions::joins::Mixing;
use crate::unions::{MemberType, Union};
use crate::value::{Number, Val};
use crate::{Form, Group};

impl<'a> Evaluator<'a> {
    /// Zeros of a type that can stand for all these items, if they are numbers, or tuples of them of one length.
    pub fn sample_for(&mut self, items: &[Val<'a>]) -> Option<Val<'a>> {
        if let Val::Group(Group::Tuple, first) = items.first()? {
            // A vector has no room to say which object an item is.
            let parts_of = |item: &Val<'a>| match item {
                Val::Group(Group::Tuple, parts)
                    if parts.len() == first.len() && self.id_of(item).is_none() =>
                {
                    Some(parts.clone())
                }
                _ => None,
            };
            let rows =
                items.iter().map(parts_of).collect::<Option<Vec<_>>>().filter(|_| !first.is_empty())?;
            let sample =
                |at: usize| self.sample_for(&rows.iter().map(|row| row[at].clone()).collect::<Vec<_>>());
            return (0..first.len()).map(sample).collect::<Option<Vec<_>>>().map(Val::tuple);
        }
        let mut form = items[0].form(&self.b)?;
        if self.mixing() == Mixing::Promote && items.iter().all(|item| item.as_number().is_some()) {
            let unified = self.unify(&items.iter().collect::<Vec<_>>(), None, &mut Vec::new()).ok()?;
            form = unified.without_enum().form(&self.b)?;
        } else {
            for item in items {
                form = form.union_with(&item.form(&self.b)?)?;
            }
        }
        let is_plain = form.members().iter().all(|member| matches!(member, Form::Number { .. }));
        is_plain.then(|| Val::from_form(&form, &mut self.b, &mut |b, ty| b.zero(ty.dtype())))
    }

    /// The NumPy numbers that stand for an item in a vector with this sample, in nested tuples as its columns are.
    pub fn encoded(&mut self, item: &Val<'a>, sample: &Val<'a>) -> Outcome<Val<'a>> {
        match (item, sample) {
            (Val::Group(_, parts), Val::Group(_, samples)) => {
                let parts = parts.iter().zip(samples.iter()).map(|(part, sample)| self.encoded(part, sample));
                parts.collect::<Outcome<Vec<_>>>().map(Val::tuple)
            }
            (_, Val::Union(sample)) if let Some(union) = Union::of(item, &mut self.b) => {
                let (members, mut values) = (sample.member_forms(&self.b), Vec::new());
                union.flatten_as(&members, &mut self.b, &mut values);
                values[0] = self.b.cast(values[0], DType::U8);
                let tag = Form::Number { dtype: DType::U8, python: false };
                let columns = Form::Group(Group::Tuple, [vec![tag], Form::slots(&members)].concat());
                let mut values = values.into_iter();
                Ok(Val::from_form(&columns, &mut self.b, &mut |_, _| {
                    values.next().expect("each hole has a value")
                }))
            }
            _ => {
                let dtype = self.number(sample)?.dtype;
                let number = self.adapt_each(item, dtype)?;
                Ok(Val::Number(Number::from_parts(dtype, false, &number.parts())))
            }
        }
    }

    /// The item that the numbers from a vector's columns stand for.
    pub fn decoded(&mut self, columns: &Val<'a>, sample: &Val<'a>) -> Val<'a> {
        match (columns, sample) {
            (Val::Group(_, parts), Val::Group(_, samples)) => {
                Val::tuple(parts.iter().zip(samples.iter()).map(|(part, sample)| self.decoded(part, sample)))
            }
            (&Val::Number(number), &Val::Number(sample)) => {
                Val::Number(MemberType::of_number(sample).with_parts_of(number))
            }
            (_, Val::Union(sample)) => {
                let (members, mut values) = (sample.member_forms(&self.b), Vec::new());
                columns.flatten(&mut self.b, &mut values);
                values[0] = self.b.cast(values[0], DType::I64);
                let mut values = values.into_iter();
                Union::from_forms(&members, &mut self.b, &mut |_, _| {
                    values.next().expect("each hole has a value")
                })
                .into_val()
            }
            _ => columns.clone(),
        }
    }
}
