//! How evaluating something ends.

use anyjit_ir::Exit;

use crate::refusal::Refusal;

/// Why evaluation did not reach the next statement.
pub(crate) enum Stop {
    /// Control left, and the current block ends with this exit.
    Left(Exit),
    Refused(Refusal),
}

pub(crate) type Outcome<T> = Result<T, Stop>;
