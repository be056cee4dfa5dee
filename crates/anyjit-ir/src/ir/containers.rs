//! The operations on lists, dicts, sets and generators, which the host's runtime keeps.
//!
//! A container is named by a *handle*: an array of type [`HANDLE`], so that it is counted like any other.
//! It holds items of one size, in words. An item has the buffers of its arrays first, and then its numbers
//! and each array's address, extents and strides. A dict's or a set's key is the first of those.

use strum::{Display, EnumString};

use crate::{ArrayType, DType, Layout, Type};

/// The type of a handle.
pub const HANDLE: ArrayType = ArrayType { dtype: DType::U64, rank: 0, layout: Layout::C };

/// All are ordered effects. At the loop level a handle is its buffer, and an array is moved word by word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ContainerOp {
    /// `() -> handle`
    New,
    /// `() -> handle` of no container, which stands in where a value is absent.
    Null,
    /// `(handle) -> int64`: how many items it has.
    Length,
    /// `(handle) -> int64`: a count of the changes to a dict's or a set's keys, or where a generator has
    /// stopped.
    State,
    /// `(handle, int64)`
    SetState,
    /// `(handle, word) -> int64`, or `(handle, word, the buffer's word) -> array`
    Get,
    /// `(handle, word, int64)`, or `(handle, word, the buffer's word, array)`
    Set,
    /// `Get` and `Set` on a *record*, whose one item never moves. The words are constants. `forward_fields` replaces
    /// these.
    GetField,
    SetField,
    /// `Get`, which gives zeros for a null handle.
    Peek,
    /// `(handle, int64 or array..) -> int64`. An array is passed as its address, extents and strides.
    Method(Method),
}

/// One of the runtime's methods, which `anyjit_runtime` documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Method {
    Find,
    Position,
    LastPosition,
    Identity,
    Insert,
    Claim,
    Suspend,
    Remove,
    Discard,
    Clear,
}

impl ContainerOp {
    /// Whether it may change the container that it is given.
    pub fn changes(self) -> bool {
        use Method::*;
        match self {
            Self::New | Self::Length | Self::State | Self::Get => false,
            Self::Method(Find | Position | LastPosition | Identity) => false,
            Self::Null | Self::GetField | Self::Peek => false,
            Self::SetState | Self::Set | Self::SetField => true,
            Self::Method(Insert | Claim | Suspend | Remove | Discard | Clear) => true,
        }
    }
}

/// How an item is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ItemLayout {
    pub buffers: usize,
    pub words: usize,
}

impl ItemLayout {
    pub fn of(parts: &[Type]) -> Self {
        let buffers = parts.iter().filter(|part| part.is_array()).count();
        Self { buffers, words: buffers + parts.iter().map(|&part| Self::words_of(part)).sum::<usize>() }
    }

    /// How many words a part takes, besides its buffer.
    pub fn words_of(part: Type) -> usize {
        if let Type::Array(array) = part { 1 + 2 * array.rank() } else { 1 }
    }
}
