//! The types of IR values.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// The type of a number. Complex types occur only as elements of arrays; a complex value is two parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    C64,
    C128,
}

/// NumPy's kinds of number, in the order that they promote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    Complex,
}

impl DType {
    pub const ALL: [DType; 13] = {
        use DType::*;
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, C64, C128]
    };

    fn describe(self) -> (&'static str, Kind, u32) {
        match self {
            Self::Bool => ("bool", Kind::Bool, 1),
            Self::I8 => ("int8", Kind::Signed, 1),
            Self::I16 => ("int16", Kind::Signed, 2),
            Self::I32 => ("int32", Kind::Signed, 4),
            Self::I64 => ("int64", Kind::Signed, 8),
            Self::U8 => ("uint8", Kind::Unsigned, 1),
            Self::U16 => ("uint16", Kind::Unsigned, 2),
            Self::U32 => ("uint32", Kind::Unsigned, 4),
            Self::U64 => ("uint64", Kind::Unsigned, 8),
            Self::F32 => ("float32", Kind::Float, 4),
            Self::F64 => ("float64", Kind::Float, 8),
            Self::C64 => ("complex64", Kind::Complex, 8),
            Self::C128 => ("complex128", Kind::Complex, 16),
        }
    }

    pub fn name(self) -> &'static str {
        self.describe().0
    }

    pub fn kind(self) -> Kind {
        self.describe().1
    }

    pub fn bytes(self) -> u32 {
        self.describe().2
    }

    pub fn bits(self) -> u32 {
        if self == Self::Bool { 1 } else { self.bytes() * 8 }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.name() == name)
    }

    pub fn of(kind: Kind, bytes: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.kind() == kind && dtype.bytes() == bytes)
    }

    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    pub fn is_signed(self) -> bool {
        self.kind() == Kind::Signed
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    pub fn is_complex(self) -> bool {
        self.kind() == Kind::Complex
    }

    /// The type of each part: a float for a complex type, and otherwise the type itself.
    pub fn part(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            real => real,
        }
    }

    pub fn parts(self) -> usize {
        if self.is_complex() { 2 } else { 1 }
    }

    /// The values that a boolean or integer type holds. Other types get the widest interval.
    pub fn limits(self) -> Interval {
        let bits = self.bits();
        match self.kind() {
            Kind::Bool | Kind::Unsigned => Interval { low: 0, high: (1 << bits) - 1 },
            Kind::Signed => Interval { low: -(1 << (bits - 1)), high: (1 << (bits - 1)) - 1 },
            Kind::Float | Kind::Complex => Interval { low: i128::MIN, high: i128::MAX },
        }
    }
}

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    /// No address space holds an axis longer than this, so sums of a few extents cannot wrap.
    pub const EXTENT: Self = Self { low: 0, high: 1 << 56 };

    pub fn contains(self, number: i128) -> bool {
        self.low <= number && number <= self.high
    }

    pub fn within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }
}

/// What is known of an array's strides. A contiguous array of rank 0 or 1 is `C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString)]
pub enum Layout {
    C,
    F,
    Strided,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ArrayType {
    pub dtype: DType,
    pub rank: u8,
    pub layout: Layout,
}

impl ArrayType {
    pub fn dense(dtype: DType, rank: usize) -> Self {
        Self { dtype, rank: rank as u8, layout: Layout::C }
    }

    pub fn rank(self) -> usize {
        self.rank.into()
    }

    /// The axis along which neighbours are likeliest to be neighbours in memory. Rank 0 has none.
    pub fn fastest_axis(self) -> Option<usize> {
        let last = self.rank().checked_sub(1)?;
        Some(if self.layout == Layout::F { 0 } else { last })
    }
}

/// A kind of memory. On a device, each has addresses of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Space {
    #[default]
    Global,
    /// Of `Local`.
    Local,
    /// Of `Slot`.
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PointerType {
    pub element: DType,
    pub space: Space,
    /// Pointers of two different classes never reach the same memory. Class 0 may reach any.
    pub class: u32,
}

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(DType),
    /// Array level only.
    Array(ArrayType),
    /// Loop level only.
    Pointer(PointerType),
    /// Loop level only: the counted owner of some memory.
    Buffer,
    /// Loop level only: this many lanes.
    Vector(DType, u8),
}

impl Type {
    pub const BOOL: Self = Self::Scalar(DType::Bool);
    pub const INDEX: Self = Self::Scalar(DType::I64);

    /// A pointer that may reach any memory of its space.
    pub fn pointer(element: DType, space: Space) -> Self {
        Self::Pointer(PointerType { element, space, class: 0 })
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::Array(_))
    }

    /// The type of a scalar, or of the elements behind an array or pointer.
    pub fn dtype(self) -> DType {
        match self {
            Self::Scalar(dtype) | Self::Vector(dtype, _) => dtype,
            Self::Array(array) => array.dtype,
            Self::Pointer(pointer) => pointer.element,
            Self::Buffer => DType::U8,
        }
    }

    pub fn lanes(self) -> Option<u8> {
        if let Self::Vector(_, lanes) = self { Some(lanes) } else { None }
    }

    /// A scalar of another type, or a vector of as many.
    pub fn with_dtype(self, dtype: DType) -> Self {
        self.lanes().map_or(Self::Scalar(dtype), |lanes| Self::Vector(dtype, lanes))
    }

    pub fn with_any_layout(self) -> Self {
        match self {
            Self::Array(array) => Self::Array(ArrayType { layout: Layout::Strided, ..array }),
            other => other,
        }
    }

    /// The type of a value that must be an array.
    pub fn array(self) -> ArrayType {
        match self {
            Self::Array(array) => array,
            other => panic!("expected an array, found {other}"),
        }
    }
}
