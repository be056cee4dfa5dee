//! Numbers: NumPy's promotion, Numba's where it is asked for, conversions and the built-in operators.

pub(crate) mod arithmetic;
pub(crate) mod constants;
pub(crate) mod conversion;
pub(crate) mod dialect;
pub(crate) mod integers;
pub(crate) mod large;
pub(crate) mod promotion;
pub(crate) mod remainders;
