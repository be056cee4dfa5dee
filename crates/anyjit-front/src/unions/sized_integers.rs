//! Where a Python `int` alone sets a dtype, as in `np.full(n, h)`, NumPy takes it for an `int64` or, from 2 to the 63,
//! a `uint64`. The library says when it meets one that may be either, and the next attempt makes that call both ways.

use anyjit_ir::{Compare, DType, Value};

use super::joins::Mixing;
use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::flow::joins::Opening;
use crate::value::{Number, Val};
use crate::{Group, Object};

impl<'a> Evaluator<'a> {
    /// The first such `int` in a value, or in the tuples and plain lists inside it.
    pub fn unsized_int_in(&self, val: &Val<'a>) -> Option<Value> {
        match val {
            Val::Number(number @ Number { dtype: DType::U64, python: true, real, .. }) => {
                (!number.is_constant(&self.b) && !self.identities.large_ints.contains(real)).then_some(*real)
            }
            Val::Union(union) => {
                union.members.iter().find_map(|member| self.unsized_int_in(&union.value_of(member)))
            }
            _ => val.items()?.iter().find_map(|item| self.unsized_int_in(item)),
        }
    }

    /// Notes that a dtype comes from this value, in the user's call that is being evaluated.
    pub fn note_dtype_from(&mut self, val: &Val<'a>) {
        if self.unsized_int_in(val).is_some() && !self.follows_numba() {
            self.inference.is_stale |= self.inference.sized_calls.insert(self.b.loc);
        }
    }

    /// Makes one of the user's calls for each size of such an `int` among its arguments, if that has turned out to matter.
    pub fn call_for_each_size(
        &mut self,
        callee: &Object,
        arguments: &Arguments<'a>,
    ) -> Outcome<Option<Val<'a>>> {
        if self.is_in_library() || !self.inference.sized_calls.contains(&self.b.loc) {
            return Ok(None);
        }
        let Some(unsigned) = arguments.all().find_map(|val| self.unsized_int_in(val)) else {
            return Ok(None);
        };
        let signed = self.b.cast(unsigned, DType::I64);
        let is_large = self.b.compare_with(Compare::Lt, signed, 0);
        let (opening, loc) = (Opening { mixing: Mixing::All, ..self.open() }, self.b.loc);
        let result = self.choose_from(opening, is_large, |this, is_large| {
            let (mut arguments, known) = (arguments.clone(), this.identities.large_ints.len());
            match is_large {
                true => this.identities.large_ints.push(unsigned),
                false => arguments.all_mut().for_each(|val| *val = with_int(val, unsigned, signed)),
            }
            this.b.loc = loc;
            let result = this.nested(|this| this.call_object(callee, arguments));
            this.identities.large_ints.truncate(known);
            result
        });
        result.map(Some)
    }
}

fn with_int<'a>(val: &Val<'a>, unsigned: Value, signed: Value) -> Val<'a> {
    match val {
        Val::Number(number) if number.python && number.real == unsigned => Val::int(signed),
        Val::Group(group @ (Group::Tuple | Group::List | Group::Instance(_)), items) => {
            Val::group(group.clone(), items.iter().map(|item| with_int(item, unsigned, signed)))
        }
        _ => val.clone(),
    }
}
