//! NumPy 2's rules for the type of a mixed operation.

use anyjit_ir::{DType, Kind};

/// A dtype, and whether it is only the weak type of a Python number.
pub(crate) type Typed = (DType, bool);

pub(crate) fn promote((a, a_python): Typed, (b, b_python): Typed) -> Typed {
    let weak = |strong: DType, python: DType| match python.kind() {
        _ if category(python) <= category(strong) => strong,
        Kind::Complex if strong == DType::F32 => DType::C64,
        _ => default_of(python),
    };
    match (a_python, b_python) {
        (true, true) if a == b => (a, true),
        (true, true) => (default_of(if category(a) > category(b) { a } else { b }), true),
        (true, false) => (weak(b, a), false),
        (false, true) => (weak(a, b), false),
        (false, false) => (promote_types(a, b), false),
    }
}

/// The dtype that NumPy gives a Python number of this kind.
pub(crate) fn default_of(dtype: DType) -> DType {
    [DType::Bool, DType::I64, DType::F64, DType::C128][category(dtype)]
}

fn category(dtype: DType) -> usize {
    match dtype.kind() {
        Kind::Bool => 0,
        Kind::Signed | Kind::Unsigned => 1,
        Kind::Float => 2,
        Kind::Complex => 3,
    }
}

fn promote_types(a: DType, b: DType) -> DType {
    let (low, high) = if a.kind() <= b.kind() { (a, b) } else { (b, a) };
    // The next kind holds every value of an integer type only at twice the width.
    let low_bytes =
        if low.is_integer() && low.kind() != high.kind() { low.bytes() * 2 } else { low.part().bytes() };
    let part_bytes = low_bytes.max(high.part().bytes());
    let widest = if high.is_complex() { DType::C128 } else { DType::F64 };
    DType::of(high.kind(), part_bytes * high.parts() as u32).unwrap_or(widest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use DType::*;

    #[test]
    fn strong_types_widen_until_both_fit() {
        for (a, b, sum) in
            [(U8, I8, I16), (U64, I8, F64), (I16, F32, F32), (I32, C64, C128), (Bool, U16, U16)]
        {
            assert_eq!(promote((a, false), (b, false)), (sum, false));
        }
    }

    #[test]
    fn python_numbers_count_only_by_kind() {
        for (strong, python, sum) in [(F32, F64, F32), (U8, I64, U8), (I8, F64, F64), (F32, C128, C64)] {
            assert_eq!(promote((strong, false), (python, true)), (sum, false));
        }
    }
}
