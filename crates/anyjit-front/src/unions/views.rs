//! A union's value in one dtype, and the dtypes that hold it exactly.

use anyjit_ir::{Builder, Const, DType, Interval, Kind, Value};
use num_traits::ToPrimitive;

use crate::numbers::promotion::{Typed, default_of, promote};
use crate::unions::{Member, MemberType, Union};
use crate::value::Number;
use crate::value::queries::large_constant;

impl<'a> Union<'a> {
    pub fn stored_view(&self, dtype: DType) -> Option<Number> {
        self.views.iter().copied().find(|view| view.dtype == dtype)
    }

    /// Whether it is a Python `int` that is signed or not, each view of which holds only its own member. The signed
    /// one may be the low bits of a number that a mask will trim, and converting it would ask for the whole.
    pub fn has_separate_views(&self, b: &Builder) -> bool {
        let [signed, unsigned] = &self.members[..] else { return false };
        signed.ty.is_python_int(DType::I64)
            && unsigned.ty.is_python_int(DType::U64)
            && self.members.iter().all(|member| member.constant(b).is_none())
    }

    /// For integers of several widths that all vary, the view that holds them all. Its low bits are the others.
    pub fn wide_view(&self, b: &Builder) -> Option<Number> {
        self.stored_view(DType::I64)
            .filter(|_| self.views.len() > 1 && self.are_integers() && self.fits(DType::I64, b))
    }

    /// Whether its last member is an integer whose view orders all the others rightly.
    pub fn has_integer_view(&self, b: &Builder) -> bool {
        let dtype = self.last().ty.dtype;
        let is_bound = |number: Number| {
            number.dtype.is_integer() || b.as_const(number.real).is_some_and(|own| own.as_f64().is_infinite())
        };
        let is_ordered =
            |member: &Member| member.ty.dtype == dtype || member.constant(b).is_some_and(is_bound);
        self.holds_numbers() && dtype.is_integer() && self.members.iter().all(is_ordered)
    }

    /// The view of this dtype, if it takes no code.
    pub fn ready_view(&self, dtype: DType, b: &Builder) -> Option<Number> {
        let own = match &self.members[..] {
            [only] if only.ty.dtype == dtype => only.own_number(),
            _ => None,
        };
        self.stored_view(dtype).filter(|_| !self.has_separate_views(b)).or(own)
    }

    /// Its value as [`convert`] gives it, whichever member it is.
    pub fn view(&self, dtype: DType, b: &mut Builder) -> Number {
        let views = if self.has_separate_views(b) { &[] } else { &self.views[..] };
        if let Some(&view) = views.iter().find(|view| view.dtype == dtype) {
            return Number { python: false, enum_class: None, ..view };
        }
        let is_plain_cast = dtype.kind() >= Kind::Float
            || self.members.iter().all(|member| member.constant(b).is_none() || self.holds(member, dtype, b));
        let source = views.iter().find(|view| converts(view.dtype, dtype) && self.fits(view.dtype, b));
        if let Some(&source) = source.filter(|_| is_plain_cast) {
            return cast(source, dtype, b);
        }
        let mut view = convert(self.number_of(&self.members[0]), dtype, b);
        for member in &self.members[1..] {
            let own = convert(self.number_of(member), dtype, b);
            view = select(member.flag, own, view, b);
        }
        view
    }

    /// The view for a union that knows the values of only some of these members, and takes the rest to have wrapped.
    pub fn view_for(&self, dtype: DType, is_known: impl Fn(MemberType) -> bool, b: &mut Builder) -> Number {
        let mut view = self.view(dtype, b);
        for (at, member) in self.members.iter().enumerate() {
            let Some(constant) = member.constant(b) else { continue };
            if is_known(member.ty) || !converts(constant.dtype, dtype) {
                continue;
            }
            let wrapped = cast(constant, dtype, b);
            if wrapped != convert(constant, dtype, b) {
                view = select(self.is_member(at, b), wrapped, view, b);
            }
        }
        view
    }

    /// The view for a union that [has separate views](Self::has_separate_views).
    pub fn separate_view(&self, dtype: DType, b: &mut Builder) -> Number {
        match self.members.iter().find(|member| member.ty.dtype == dtype) {
            Some(member) => self.number_of(member),
            None => Number::real(dtype, false, b.zero(dtype)),
        }
    }

    pub fn number_of(&self, member: &Member<'a>) -> Number {
        self.value_of(member).as_number().expect("only unions of numbers have views")
    }

    /// Whether a dtype holds every value that the union may have.
    pub fn fits(&self, dtype: DType, b: &Builder) -> bool {
        self.members.iter().all(|member| self.holds(member, dtype, b))
    }

    fn holds(&self, member: &Member<'a>, dtype: DType, b: &Builder) -> bool {
        let Some(number) = member.own_number() else {
            return holds_all(dtype, member.ty.dtype, member.ty.dtype.limits());
        };
        let holds_part = |part: Value| match b.as_const(part) {
            Some(constant) => is_exact(constant, dtype.part()),
            None if large_constant(part, b).is_some() => false,
            None => holds_all(dtype, number.dtype, b.range(part)),
        };
        (number.imag.is_none() || dtype.is_complex()) && number.parts().into_iter().all(holds_part)
    }

    /// The type of the sum of its members.
    pub fn promoted(&self) -> Typed {
        let types = self.members.iter().map(|member| (member.ty.dtype, member.ty.python));
        types.reduce(promote).expect("a union has members")
    }

    /// The type of the sum of its members, widened as far as that saves a value from changing.
    pub fn widest(&self, b: &Builder) -> Typed {
        let (dtype, python) = self.promoted();
        if !self.holds_numbers() {
            return (dtype, python);
        }
        let mut candidates = vec![dtype, default_of(dtype)];
        if dtype.is_integer() {
            candidates.push(DType::U64);
        }
        let exact = candidates.into_iter().find(|&candidate| self.fits(candidate, b));
        (exact.unwrap_or(if dtype == DType::U64 { dtype } else { default_of(dtype) }), python)
    }
}

/// Whether a view of one dtype means anything for a run-time value of another. A float has no integer view.
pub fn converts(from: DType, to: DType) -> bool {
    from.kind() < Kind::Float || !to.is_integer()
}

/// What a view holds for a number. A constant that is out of range saturates, so that `min(inf, n)` is `min(MAX, n)`.
pub fn convert(number: Number, to: DType, b: &mut Builder) -> Number {
    if let Some(nearest) = large_constant(number.real, b).and_then(|large| large.to_f64()) {
        let nearest = b.constant(Const::float(DType::F64, nearest));
        return convert(Number::real(DType::F64, true, nearest), to, b);
    }
    let keeps_bits = number.dtype.is_integer() && number.dtype.bits() == to.bits();
    if let Some(constant) = b.as_const(number.real).filter(|_| to.is_integer() && !keeps_bits) {
        let whole = constant.as_int().unwrap_or(constant.as_f64() as i128);
        let Interval { low, high } = to.limits();
        return Number::real(to, false, b.constant(Const::int(to, whole.clamp(low, high))));
    }
    if converts(number.dtype, to) { cast(number, to, b) } else { Number::real(to, false, b.zero(to)) }
}

fn cast(number: Number, to: DType, b: &mut Builder) -> Number {
    let is_long = |dtype| matches!(dtype, DType::I64 | DType::U64);
    // An `int` may have only its low bits here, and a cast would ask for all of it.
    if is_long(number.dtype) && is_long(to) && !b.is_exact(number.real) {
        return Number::real(to, false, b.bitcast(number.real, to));
    }
    let mut parts = vec![b.cast(number.real, to.part())];
    if to.is_complex() {
        let imag = number.imag.unwrap_or_else(|| b.zero(to.part()));
        parts.push(b.cast(imag, to.part()));
    }
    Number::from_parts(to, false, &parts)
}

fn select(condition: Value, if_true: Number, if_false: Number, b: &mut Builder) -> Number {
    let pairs = if_true.parts().into_iter().zip(if_false.parts());
    let parts: Vec<Value> = pairs.map(|(x, y)| b.select(condition, x, y)).collect();
    Number::from_parts(if_true.dtype, false, &parts)
}

/// Whether a dtype holds every number of another, of which the integers are in this range.
fn holds_all(to: DType, from: DType, range: Interval) -> bool {
    if from.kind() >= Kind::Float {
        return to.kind() >= from.kind() && to.part().bytes() >= from.part().bytes();
    }
    range.within(whole_numbers_of(to))
}

/// The longest run of integers that a dtype holds.
pub fn whole_numbers_of(dtype: DType) -> Interval {
    let digits = match dtype.part() {
        DType::F32 => f32::MANTISSA_DIGITS,
        DType::F64 => f64::MANTISSA_DIGITS,
        _ => return dtype.limits(),
    };
    Interval { low: -(1 << digits), high: 1 << digits }
}

fn is_exact(constant: Const, to: DType) -> bool {
    let converted = constant.cast(to);
    match (constant.as_int(), converted.as_int()) {
        (Some(whole), Some(other)) => whole == other,
        (Some(whole), None) => whole == converted.as_f64() as i128,
        (None, Some(_)) => constant.as_f64().to_bits() == converted.as_f64().to_bits(),
        (None, None) => constant.as_f64().is_nan() || constant.as_f64() == converted.as_f64(),
    }
}
