//! What a call says of itself, so that a pass need not look at the function that it calls.

use crate::{FunctionId, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallInfo {
    pub callee: FunctionId,
    /// Where the call is, for the traceback of a failure inside it. A call that the passes make has none.
    pub site: Option<Site>,
    pub summary: Summary,
}

impl CallInfo {
    /// One that may do anything.
    pub fn new(callee: FunctionId, site: Option<Site>) -> Self {
        Self { callee, site, summary: Summary::UNKNOWN }
    }
}

/// What a function may do with its arguments. It holds at the array level. Any function may read them, and may fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Summary {
    /// A bit for each argument that it may write. The last bit stands for all the later arguments too.
    pub written: u64,
    /// Whether a result may share memory with an argument.
    pub returns_argument: bool,
    /// Whether it may call C, which can have its own way to any argument of the entry.
    pub calls_c: bool,
}

impl Summary {
    pub const UNKNOWN: Self = Self { written: u64::MAX, returns_argument: true, calls_c: true };

    /// The bit of `written` for the argument at this position.
    pub fn bit_of(position: usize) -> u64 {
        1 << position.min(u64::BITS as usize - 1)
    }

    pub fn writes(&self, position: usize) -> bool {
        self.written & Self::bit_of(position) != 0
    }
}
