//! Passes that look at more than one function.

mod inline;
mod summarise_calls;

pub use self::inline::inline;
pub use self::summarise_calls::summarise_calls;
