//! Passes that look at more than one function.

mod find_unreduced_results;
mod inline;
mod summarise_calls;

pub use self::find_unreduced_results::find_unreduced_results;
pub use self::inline::inline;
pub use self::summarise_calls::summarise_calls;
