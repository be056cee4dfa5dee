//! Goes through a list of values, and checks the type of each.

use std::fmt::{self, Display, Formatter};

use smallvec::SmallVec;

use super::{Checked, Problem};
use crate::{ArrayType, DType, Function, PointerType, Type, Value};

pub type Types = SmallVec<[Type; 4]>;

/// Which of a statement's or a block's lists a value is in.
#[derive(Clone, Copy, Debug, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Argument,
    Result,
    Parameter,
    #[strum(to_string = "exit value")]
    ExitValue,
}

/// The types that will do in some position.
#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    /// This type, but for an array's layout and a pointer's class.
    Like(Type),
    Scalar,
    Vector,
    /// A scalar or a vector, as are the next two.
    Number,
    Float,
    /// Booleans count as integers here.
    Integer,
    Array,
    Pointer,
    /// Whatever can be passed to the runtime or to C, which is all but a vector.
    Passable,
    Anything,
}

impl Wanted {
    fn admits(self, found: Type) -> bool {
        let is_number = matches!(found, Type::Scalar(dtype) | Type::Vector(dtype, _) if !dtype.is_complex());
        match (self, found) {
            (Self::Like(Type::Array(a)), Type::Array(b)) => (a.dtype, a.rank) == (b.dtype, b.rank),
            (Self::Like(Type::Pointer(a)), Type::Pointer(b)) => (a.element, a.space) == (b.element, b.space),
            (Self::Like(wanted), _) => wanted == found,
            (Self::Scalar, _) => is_number && found.lanes().is_none(),
            (Self::Vector, _) => is_number && found.lanes().is_some(),
            (Self::Number, _) => is_number,
            (Self::Float, _) => is_number && found.dtype().is_float(),
            (Self::Integer, _) => is_number && !found.dtype().is_float(),
            (Self::Array, _) => found.is_array(),
            (Self::Pointer, _) => matches!(found, Type::Pointer(_)),
            (Self::Passable, _) => found.lanes().is_none(),
            (Self::Anything, _) => true,
        }
    }
}

impl Display for Wanted {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Like(ty) => return write!(f, "{ty}"),
            Self::Scalar => "a scalar",
            Self::Vector => "a vector",
            Self::Number => "a scalar or a vector",
            Self::Float => "a float",
            Self::Integer => "an integer or a boolean",
            Self::Array => "an array",
            Self::Pointer => "a pointer",
            Self::Passable => "anything but a vector",
            Self::Anything => "a value",
        })
    }
}

pub struct Operands<'a> {
    function: &'a Function,
    part: Part,
    values: &'a [Value],
    /// How many have been taken.
    position: usize,
}

impl<'a> Operands<'a> {
    pub fn new(function: &'a Function, part: Part, values: &'a [Value]) -> Self {
        Self { function, part, values, position: 0 }
    }

    pub fn remaining(&self) -> usize {
        self.values.len() - self.position
    }

    pub fn peek(&self) -> Option<Type> {
        self.values.get(self.position).map(|&value| self.function.ty(value))
    }

    pub fn take(&mut self, wanted: Wanted) -> Checked<Type> {
        let Self { part, position, .. } = *self;
        let found = self.peek().ok_or(Problem::Missing { part, position, wanted })?;
        if !wanted.admits(found) {
            return Err(Problem::WrongType { part, position, wanted, found });
        }
        self.position += 1;
        Ok(found)
    }

    pub fn like(&mut self, ty: Type) -> Checked {
        self.take(Wanted::Like(ty)).map(drop)
    }

    pub fn several(&mut self, count: usize, wanted: Wanted) -> Checked {
        for _ in 0..count {
            self.take(wanted)?;
        }
        Ok(())
    }

    pub fn indices(&mut self, count: usize) -> Checked {
        self.several(count, Wanted::Like(Type::INDEX))
    }

    pub fn array(&mut self) -> Checked<ArrayType> {
        self.take(Wanted::Array).map(Type::array)
    }

    pub fn pointer(&mut self) -> Checked<PointerType> {
        let Type::Pointer(pointer) = self.take(Wanted::Pointer)? else { unreachable!("it was admitted") };
        Ok(pointer)
    }

    /// The parts of one element.
    pub fn element(&mut self, dtype: DType) -> Checked {
        self.several(dtype.parts(), Wanted::Like(Type::Scalar(dtype.part())))
    }

    pub fn rest(&mut self, wanted: Wanted) -> Checked {
        self.several(self.remaining(), wanted)
    }

    /// Takes all that are left, whatever they are.
    pub fn rest_as_types(&mut self) -> Types {
        let types = self.values[self.position..].iter().map(|&value| self.function.ty(value)).collect();
        self.position = self.values.len();
        types
    }

    pub fn each_like(&mut self, types: impl IntoIterator<Item = Type>) -> Checked {
        types.into_iter().try_for_each(|ty| self.like(ty))
    }

    /// Requires these types, and no more.
    pub fn match_all(mut self, types: &[Type]) -> Checked {
        self.each_like(types.iter().copied())?;
        self.finish()
    }

    pub fn finish(&self) -> Checked {
        match self.remaining() {
            0 => Ok(()),
            _ => Err(Problem::Extra { part: self.part, position: self.position }),
        }
    }
}
