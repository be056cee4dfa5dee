//! One call, from Python's arguments to Python's result.
//!
//! [`dispatcher`] scans the arguments and finds the [`program`] for them. [`run`] packs them into
//! [`words`], runs the code on the host or with a device, and assembles the result. Meanwhile the
//! [`caller`] prints and looks for signals for it. [`callback`] is the way in from C.

pub mod callback;
mod caller;
pub mod dispatcher;
mod flat_records;
mod float_errors;
mod generators;
mod handlers;
pub mod interpreted;
mod list_passing;
mod parameters;
mod passed;
pub mod program;
mod run;
pub mod running;
mod shared_dicts;
mod words;

pub use caller::plain_exception;
