//! Named operations, which keep their meaning until they are scheduled.
//!
//! The passes cannot call the front end, so each carries its *lowering*: code that does the same, specialised through
//! the method tables. A pass may take the lowering, or build something else from the name and the arguments alone.

use strum::{Display, EnumString};

use crate::Binary;

/// A function of one float, as NumPy has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Elementary {
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Cbrt,
    Sin,
    Cos,
    Tan,
    Arcsin,
    Arccos,
    Arctan,
    Sinh,
    Cosh,
    Tanh,
    Arcsinh,
    Arccosh,
    Arctanh,
}

impl Elementary {
    /// About how many statements a lowering has.
    pub const SIZE: u32 = 40;
}

/// An operation on whole arrays. Its first argument is its *target*, which it stores to and no other argument overlaps.
/// The others are converted to the target's dtype, unless they are indices or a mask. An operator is NumPy's ufunc.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Composite {
    /// `(target, source)`: the running results of the operator along this axis, taken in order.
    Scan(Binary, u8),
    /// `(target, values, indices for each axis of the target)`, all but the target broadcast together. The operator
    /// combines each value into its element. A negative index counts from the end, and one out of range is skipped.
    Scatter(Binary),
    /// `(target, mask, source)`: the elements where the mask is not zero, in C order. The target has just that many.
    Filter,
    /// `(target, sources..)`: the sources one after another along this axis.
    Concat(u8),
    /// `(target, source, the border's width in front of each axis)`, and then the element for a constant border.
    Pad(Border),
    /// `(target, a, b)`: the matrix product over the last two axes. The axes before them are a broadcast batch.
    Contract,
}

/// What lies outside a padded array, by the names of `np.pad`'s modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Border {
    Constant,
    Edge,
    Wrap,
    Reflect,
    Symmetric,
}
