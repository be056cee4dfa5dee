//! Keeping a program true to the globals, cells, attributes and defaults that it reads.
//!
//! A [`source`] is where one such value is. A [`guard`] tests, at each call, that the value still is what the
//! program was compiled for, and adds the parts of it that are hidden arguments to the call's scan.

pub mod guard;
pub mod source;
