//! The keys of dicts and sets, which the runtime finds by the first words of each entry.

use anyjit_ir::{Compare, Const, ContainerOp, DType, Method, Unary, Value};

use super::containers::Container;
use crate::Form;
use crate::evaluator::{Evaluator, Outcome};
use crate::numbers::promotion::default_of;
use crate::value::{Number, Val};

pub const NAN_KEY: &str = "NaN cannot be a key, or a member of a set, in compiled code";

impl<'a> Evaluator<'a> {
    /// Adds an entry, or replaces the value of the one with its key.
    pub fn put(&mut self, container: Container, entry: &Val<'a>) -> Outcome<()> {
        let (form, parts) = self.admit(container, entry)?;
        let (key, masks) = self.key_words(key_of_entry(&form), &parts)?;
        self.check_not_nan(&parts[..key.len()])?;
        let operands = [&masks.map(|mask| self.b.int(mask as i64))[..], &key].concat();
        let position = self.make_room(container.handle, Method::Claim, &parts, &operands);
        // A key that was there stays, as 0.0 does when -0.0 is stored to.
        self.write_changes(container.handle, position, &parts, &parts[..key.len()]);
        Ok(())
    }

    pub fn find(&mut self, container: Container, key: &Val<'a>) -> Outcome<Value> {
        let (form, missing) = (self.layout_of(container), self.b.int(-1));
        if form == Form::UNKNOWN {
            return Ok(missing);
        }
        let form = key_of_entry(&form);
        let key =
            if self.inference.is_declared(container.items) { self.rounded(key, form) } else { key.clone() };
        let (mut parts, mut is_exact) = (Vec::new(), Some(self.b.bool(true)));
        self.conform(&key, form, &mut parts, &mut is_exact)?;
        let (words, _) = self.key_words(form, &parts)?;
        let position = self.method(container.handle, ContainerOp::Method(Method::Find), &words);
        Ok(is_exact.map_or(position, |is_exact| self.b.select(is_exact, position, missing)))
    }

    /// A key with its numbers rounded to the floats that a container declares, as they are when it is stored.
    fn rounded(&mut self, key: &Val<'a>, declared: &Form) -> Val<'a> {
        match (key, declared) {
            (&Val::Number(number), &Form::Number { dtype, .. })
                if dtype.is_float() && number.imag.is_none() =>
            {
                Val::Number(self.cast(number, dtype))
            }
            (Val::Union(union), &Form::Number { dtype, .. }) if dtype.is_float() && union.holds_numbers() => {
                Val::Number(union.view(dtype, &mut self.b))
            }
            (Val::Group(group, items), Form::Group(_, forms)) if items.len() == forms.len() => Val::group(
                group.clone(),
                items.iter().zip(forms).map(|(item, form)| self.rounded(item, form)),
            ),
            _ => key.clone(),
        }
    }

    /// The words of the key at the start of an entry's parts, and the masks that say how they compare.
    fn key_words(&mut self, key: &Form, parts: &[Value]) -> Outcome<(Vec<Value>, [u64; 3])> {
        let holes = key.holes();
        if holes.iter().any(|hole| hole.is_array()) {
            return self.refuse(format!("{key} cannot be a key"), "use numbers, strings or tuples of them");
        }
        self.check_plain_key(key)?;
        let Some(masks) = key.key_masks() else {
            return self.refuse("this key has more than 64 parts", "use a shorter one");
        };
        Ok((parts[..holes.len()].iter().map(|&part| self.word_of(part)).collect(), masks))
    }

    /// Python tells NaN keys apart by their identity, which numbers do not have here.
    fn check_not_nan(&mut self, key: &[Value]) -> Outcome<()> {
        for &part in key {
            if self.b.dtype(part).is_float() {
                let is_number = self.b.compare(Compare::Eq, part, part);
                self.check(is_number, "ValueError", NAN_KEY, &[])?;
            }
        }
        Ok(())
    }

    /// Whether a number is exactly one of this dtype, and the number in that dtype.
    pub fn as_key(&mut self, val: &Val<'a>, dtype: DType) -> Outcome<Val<'a>> {
        let number = self.number(val)?;
        let converted = self.cast(number, dtype);
        let mut is_exact = self.b.bool(true);
        if dtype != number.dtype {
            // Python compares exactly, where NumPy would round one to the other's type.
            for (at, part) in number.parts().into_iter().enumerate() {
                let other = converted.parts().get(at).copied().unwrap_or_else(|| self.b.zero(DType::F64));
                let [a, b] = [part, other].map(|value| self.as_python_real(value));
                let is_same = self.compare_numbers(Compare::Eq, a, b)?;
                is_exact = self.b.and(is_exact, is_same);
            }
        }
        Ok(Val::tuple([Val::bool(is_exact), Val::Number(converted)]))
    }

    fn as_python_real(&mut self, value: Value) -> Number {
        let dtype = match self.b.dtype(value) {
            DType::U64 => DType::U64,
            other => default_of(other),
        };
        Number::real(dtype, true, self.b.cast(value, dtype))
    }

    /// The words by which any number is found, as [`Group::Hashed`](crate::Group::Hashed) has them.
    pub fn hashed_number(&mut self, val: Val<'a>) -> Outcome<Val<'a>> {
        let number = self.number(&val)?;
        let nearest = self.cast(number, DType::C128);
        let low_bits = match number.dtype.part().is_float() {
            true => self.low_bits_if_whole(nearest.real),
            false => self.b.cast(number.real, DType::I64),
        };
        Ok(Val::tuple([Val::Number(nearest), Val::int(low_bits)]))
    }

    fn low_bits_if_whole(&mut self, value: Value) -> Value {
        let b = &mut self.b;
        let [zero, half, span] =
            [0.0, 2f64.powi(63), 2f64.powi(64)].map(|own| b.constant(Const::float(DType::F64, own)));
        let (whole, lowest) = (b.unary(Unary::Trunc, value), b.unary(Unary::Neg, half));
        let tests = [(Compare::Eq, whole, value), (Compare::Le, lowest, value), (Compare::Lt, value, span)];
        let tests = tests.map(|(op, x, y)| b.compare(op, x, y));
        let (fits, is_signed) = (b.all_of(tests), b.compare(Compare::Lt, value, half));
        let wrapped = b.sub(value, span);
        let signed = b.select(is_signed, value, wrapped);
        let signed = b.select(fits, signed, zero);
        b.cast(signed, DType::I64)
    }
}

fn key_of_entry(entry: &Form) -> &Form {
    let Form::Group(_, fields) = entry else { unreachable!("the library makes a tuple of each entry") };
    &fields[0]
}
