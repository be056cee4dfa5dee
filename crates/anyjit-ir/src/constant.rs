//! Constants, and the meaning of each scalar operation on them.

use crate::{Binary, Compare, DType, Op, Unary};

/// A scalar constant. Integers are extended to 64 bits and floats are held as `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Const {
    pub dtype: DType,
    bits: u64,
}

impl Const {
    /// Converts as `Op::Cast` does, so an integer wraps.
    pub fn int(dtype: DType, number: i128) -> Self {
        let spare = 64 - dtype.bits();
        let bits = match dtype {
            DType::Bool => u64::from(number != 0),
            DType::F32 => f64::from(number as f32).to_bits(),
            DType::F64 => (number as f64).to_bits(),
            _ if dtype.is_signed() => ((number as i64) << spare >> spare) as u64,
            _ => (number as u64) << spare >> spare,
        };
        Self { dtype, bits }
    }

    pub fn float(dtype: DType, number: f64) -> Self {
        match dtype {
            DType::Bool => Self::bool(number != 0.0),
            DType::F32 => Self { dtype, bits: f64::from(number as f32).to_bits() },
            DType::F64 => Self { dtype, bits: number.to_bits() },
            _ => Self::int(dtype, number as i128),
        }
    }

    pub fn bool(truth: bool) -> Self {
        Self { dtype: DType::Bool, bits: truth.into() }
    }

    /// The constant whose memory holds these bits.
    pub fn from_raw(dtype: DType, raw: u64) -> Self {
        match dtype {
            DType::F32 => Self::float(dtype, f32::from_bits(raw as u32).into()),
            DType::F64 => Self { dtype, bits: raw },
            _ => Self::int(dtype, raw.into()),
        }
    }

    pub fn raw(self) -> u64 {
        if self.dtype == DType::F32 { (self.as_f64() as f32).to_bits().into() } else { self.bits }
    }

    /// The value of a boolean or an integer.
    pub fn as_int(self) -> Option<i128> {
        match self.dtype {
            DType::F32 | DType::F64 => None,
            DType::U64 => Some(self.bits.into()),
            _ => Some((self.bits as i64).into()),
        }
    }

    pub fn as_i64(self) -> Option<i64> {
        self.as_int()?.try_into().ok()
    }

    pub fn as_f64(self) -> f64 {
        self.as_int().map_or(f64::from_bits(self.bits), |number| number as f64)
    }

    pub fn is_true(self) -> bool {
        self.as_f64() != 0.0
    }

    pub fn cast(self, to: DType) -> Self {
        self.as_int().map_or_else(|| Self::float(to, self.as_f64()), |number| Self::int(to, number))
    }
}

/// Evaluates an operation whose arguments are all constants.
pub(crate) fn evaluate(op: &Op, args: &[Const], result: DType) -> Option<Const> {
    Some(match (op, args) {
        (Op::Cast, [a]) => a.cast(result),
        (Op::Bitcast, [a]) => Const::from_raw(result, a.raw()),
        (Op::Unary(op), [a]) => unary(*op, *a),
        (Op::Binary(op, _), [a, b]) => match (a.as_int(), b.as_int()) {
            (Some(a), Some(b)) => Const::int(result, integer_binary(*op, a, b, result.bits())),
            // A double holds enough digits that rounding twice to a single is harmless here.
            _ => Const::float(result, float_binary(*op, a.as_f64(), b.as_f64())?),
        },
        (Op::Compare(op), [a, b]) => Const::bool(match (a.as_int(), b.as_int()) {
            (Some(a), Some(b)) => compare(*op, a, b),
            _ => compare(*op, a.as_f64(), b.as_f64()),
        }),
        (Op::Fma, [a, b, c]) => {
            let [a, b, c] = [a, b, c].map(|part| part.as_f64());
            // `mul_add` calls the C library's, and MinGW's rounds more than once.
            let single = || f64::from(libm::fmaf(a as f32, b as f32, c as f32));
            Const::float(result, if result == DType::F32 { single() } else { libm::fma(a, b, c) })
        }
        _ => return None,
    })
}

fn unary(op: Unary, a: Const) -> Const {
    let x = a.as_f64();
    let Some(n) = a.as_int() else {
        let result = match op {
            Unary::Neg => -x,
            Unary::Abs => x.abs(),
            Unary::Sqrt => x.sqrt(),
            Unary::Floor => x.floor(),
            Unary::Ceil => x.ceil(),
            Unary::Trunc => x.trunc(),
            _ => x.round_ties_even(),
        };
        return Const::float(a.dtype, result);
    };
    let spare = 64 - a.dtype.bits();
    let unsigned = (n as u64) << spare >> spare;
    let result = match op {
        Unary::Neg => -n,
        Unary::Not if a.dtype == DType::Bool => 1 - n,
        Unary::Not => !n,
        Unary::Abs => n.abs(),
        Unary::LeadingZeros => (unsigned.leading_zeros() - spare).into(),
        Unary::CountOnes => unsigned.count_ones().into(),
        _ => n,
    };
    Const::int(a.dtype, result)
}

fn integer_binary(op: Binary, a: i128, b: i128, bits: u32) -> i128 {
    let divisor = if b == 0 { 1 } else { b };
    let shift = b as u32 & (bits - 1);
    match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a / divisor,
        Binary::Rem => a % divisor,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << shift,
        Binary::Shr => a >> shift,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::CopySign => a.abs() * if b < 0 { -1 } else { 1 },
    }
}

fn float_binary(op: Binary, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Rem => a % b,
        Binary::Min | Binary::Max if a.is_nan() || b.is_nan() => f64::NAN,
        Binary::Min if a < b => a,
        Binary::Max if a > b => a,
        Binary::Min | Binary::Max => b,
        Binary::CopySign => a.copysign(b),
        _ => return None,
    })
}

fn compare<T: PartialOrd>(op: Compare, a: T, b: T) -> bool {
    match op {
        Compare::Eq => a == b,
        Compare::Ne => a != b,
        Compare::Lt => a < b,
        Compare::Le => a <= b,
    }
}
