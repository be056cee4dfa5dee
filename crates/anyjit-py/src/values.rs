//! Python's values, taken apart for compiled code and put together from what it gives.
//!
//! A value is a tree. Its *leaves* are the numbers, arrays and containers that are passed at run time, and
//! all the rest of it is its *form*, which the code is compiled for.

pub mod arrays;
pub mod by_reference;
pub mod collections;
pub mod derived;
pub mod exchange;
pub mod generators;
pub mod layers;
pub mod numbers;
pub mod objects;
pub mod originals;
pub mod ownership;
pub mod places;
mod records;
pub mod results;
pub mod scan;
mod text;
pub mod watches;
mod write_back;
