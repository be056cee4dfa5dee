//! Lists, dicts, sets and generators.
//!
//! A list or a dict starts as a plain value ([`lists`]), which costs nothing at run time. When one is used as only
//! a shared object can be, [`origins`] has the next attempt make it as a *container* ([`containers`]), and
//! `state/inference.rs` finds the type of its [`items`].

pub(crate) mod cells;
pub(crate) mod closures;
pub(crate) mod columns;
pub(crate) mod comprehensions;
pub(crate) mod containers;
pub(crate) mod generators;
pub(crate) mod items;
pub(crate) mod iterators;
pub(crate) mod keys;
pub(crate) mod lists;
pub(crate) mod origins;
pub(crate) mod records;
pub(crate) mod searches;
