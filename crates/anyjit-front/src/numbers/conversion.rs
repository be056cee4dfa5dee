//! Converting numbers from one type to another, with the checks that NumPy makes.

use anyjit_ir::{Binary, Compare, Const, DType, Exit, Interval, Unary, Value};

use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::value::{Number, Val};

impl<'a> Evaluator<'a> {
    pub fn number(&mut self, val: &Val<'a>) -> Outcome<Number> {
        match self.unwrap(val.clone())? {
            Val::Number(number) => Ok(number),
            Val::Union(union) => self.widened(&union),
            Val::Array(array) if self.b.ty(array.value).array().rank == 0 => Ok(self.read(array.value, &[])),
            other => {
                self.refuse(format!("expected a number, found {}", self.describe(&other)), "pass a number")
            }
        }
    }

    pub fn read(&mut self, array: Value, indices: &[Value]) -> Number {
        Number::from_parts(self.b.dtype(array), false, &self.b.read(array, indices))
    }

    /// An integer as an `int64`.
    pub fn index_value(&mut self, val: &Val<'a>) -> Outcome<Value> {
        if let Val::Union(union) = self.unwrap(val.clone())? {
            return self.index_of_union(&union);
        }
        let number = self.number(val)?;
        match number.dtype {
            // Wrapped, it would count from the end.
            DType::U64 => {
                let clamped = self.b.binary_with(Binary::Min, number.real, i64::MAX);
                Ok(self.b.cast(clamped, DType::I64))
            }
            dtype if dtype.is_integer() || dtype == DType::Bool => Ok(self.b.cast(number.real, DType::I64)),
            _ => self.refuse(
                format!("expected an integer, found {}", self.describe(val)),
                "convert it with int(), or use //",
            ),
        }
    }

    /// An integer as an `int64`. Unlike an index, one that is too large is not clamped.
    pub fn signed_value(&mut self, val: &Val<'a>) -> Outcome<Value> {
        let number = self.number(val)?;
        if number.dtype == DType::U64 && !self.options().wraps {
            return self.exact_cast(number.real, DType::I64);
        }
        self.index_value(&Val::Number(number))
    }

    /// Python's `int` of a float.
    pub fn whole_part(&mut self, number: Number) -> Outcome<Val<'a>> {
        if self.options().wraps {
            return self.stored(number, DType::I64).map(|number| Val::int(number.real));
        }
        match self.whole_part_of_constant(number)? {
            Some(constant) => Ok(constant),
            None => self.truncate(number.real, DType::I64, Self::fail_to_fit).map(Val::int),
        }
    }

    /// Converts as `astype` does: integers wrap, and a real type drops the imaginary part.
    pub fn cast(&mut self, number: Number, to: DType) -> Number {
        let mut real = match self.large_as_floats(number) {
            Some([nearest, _]) if to.part().is_float() => self.b.constant(Const::float(to.part(), nearest)),
            _ => self.b.cast(number.real, to.part()),
        };
        if let (Some(imag), DType::Bool) = (number.imag, to) {
            let imag = self.b.cast(imag, to);
            real = self.b.or(real, imag);
        }
        let imag = to.is_complex().then(|| match number.imag {
            Some(imag) => self.b.cast(imag, to.part()),
            None => self.b.zero(to.part()),
        });
        Number { dtype: to, python: false, real, imag, enum_class: None }
    }

    /// Converts an operand to the type of its operation. A Python number must fit.
    pub fn adapt(&mut self, number: Number, to: DType) -> Outcome<Number> {
        if number.python { self.convert_checked(number, to) } else { Ok(self.cast(number, to)) }
    }

    /// Converts as storing into an array does, which for signed integers checks NumPy's scalars too.
    pub fn stored(&mut self, number: Number, to: DType) -> Outcome<Number> {
        if number.python || to.is_signed() {
            self.convert_checked(number, to)
        } else {
            Ok(self.cast(number, to))
        }
    }

    fn convert_checked(&mut self, mut number: Number, to: DType) -> Outcome<Number> {
        if number.python && number.imag.is_some() && !to.is_complex() && to != DType::Bool {
            return self
                .refuse(format!("a complex number cannot become {}", to.name()), "take its .real, or abs()");
        }
        // Numba converts as C does.
        if !to.is_integer() || !self.stack.is_empty() && self.options().widens {
            return Ok(self.cast(number, to));
        }
        if number.dtype.part().is_float() {
            let whole = if to == DType::U64 { to } else { DType::I64 };
            number = Number::real(whole, true, self.truncate(number.real, whole, Self::fail_to_convert)?);
        }
        let (value, limits) = (number.real, to.limits());
        if !self.b.range(value).within(limits) {
            let own = number.dtype.limits();
            let fits = self.within_bounds(
                value,
                Interval { low: limits.low.max(own.low), high: limits.high.min(own.high) },
            );
            if to == DType::I64 {
                self.check(fits, "OverflowError", TOO_LARGE, &[])?;
            } else {
                let message = format!("Python integer {{}} out of bounds for {}", to.name());
                self.check(fits, "OverflowError", &message, &[Val::Number(number)])?;
            }
        }
        Ok(self.cast(number, to))
    }

    fn within_bounds(&mut self, value: Value, bounds: Interval) -> Value {
        let dtype = self.b.dtype(value);
        let [low, high] = [bounds.low, bounds.high].map(|bound| self.b.constant(Const::int(dtype, bound)));
        let (above, below) =
            (self.b.compare(Compare::Le, low, value), self.b.compare(Compare::Le, value, high));
        self.b.and(above, below)
    }

    fn fail_to_convert(&mut self) -> Outcome<()> {
        self.exception("OverflowError", TOO_LARGE, &[]).and_then(|error| self.fail(error))
    }

    fn fail_to_fit(&mut self) -> Outcome<()> {
        let never = self.b.bool(false);
        self.require_to_fit(never)?;
        Err(Stop::Left(Exit::Unreachable))
    }

    /// The whole part of a float, which must fit in `to`, a 64-bit type.
    fn truncate(&mut self, value: Value, to: DType, fail: fn(&mut Self) -> Outcome<()>) -> Outcome<Value> {
        let dtype = self.b.dtype(value);
        let [infinity, low, high] = match to {
            DType::U64 => [f64::INFINITY, -0.999_999_9, 2f64.powi(64)],
            _ => [f64::INFINITY, -(2f64.powi(63)), 2f64.powi(63)],
        }
        .map(|bound| self.b.constant(Const::float(dtype, bound)));
        let (above, below) =
            (self.b.compare(Compare::Le, low, value), self.b.compare(Compare::Lt, value, high));
        let fits = self.b.and(above, below);
        // One test on the usual path; the reason is worked out only after it fails.
        self.fork(fits, &mut |this, truth| {
            if truth {
                return Ok(Vec::new());
            }
            let is_number = this.b.compare(Compare::Eq, value, value);
            this.check(is_number, "ValueError", "cannot convert float NaN to integer", &[])?;
            let size = this.b.unary(Unary::Abs, value);
            let is_finite = this.b.compare(Compare::Lt, size, infinity);
            this.check(is_finite, "OverflowError", "cannot convert float infinity to integer", &[])?;
            fail(this).map(|()| Vec::new())
        })?;
        Ok(self.b.cast(value, to))
    }

    /// The dtype that a class, a name or a dtype stands for.
    pub fn as_dtype(&self, val: &Val<'a>) -> Option<DType> {
        let name = match val {
            Val::DType(dtype) => return Some(*dtype),
            Val::Str(name) => name.trim_start_matches(['<', '=', '|']),
            Val::Object(class) => {
                class.name.strip_prefix("numpy.").or(class.name.strip_prefix("builtins."))?
            }
            _ => return None,
        };
        DType::from_name(match name {
            "?" | "b1" => "bool",
            "b" | "i1" | "byte" => "int8",
            "h" | "i2" | "short" => "int16",
            "i" | "i4" | "intc" => "int32",
            "l" | "q" | "i8" | "int" | "intp" | "longlong" => "int64",
            "B" | "u1" | "ubyte" => "uint8",
            "H" | "u2" => "uint16",
            "I" | "u4" => "uint32",
            "L" | "Q" | "u8" | "uint" | "ulonglong" => "uint64",
            "f" | "f4" | "single" => "float32",
            "d" | "f8" | "float" | "double" => "float64",
            "F" | "c8" => "complex64",
            "D" | "c16" | "complex" => "complex128",
            other => other,
        })
    }
}

const TOO_LARGE: &str = "Python int too large to convert to C long";
