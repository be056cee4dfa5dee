//! The recursive functions that have been made, and the calls that are running.

use std::sync::Arc;

use anyjit_ir::{FunctionId, Place};

use crate::form::Form;
use crate::world::Options;

#[derive(Clone, PartialEq)]
pub(crate) struct Key {
    pub function: u32,
    pub arguments: Vec<Form>,
    pub options: Arc<Options>,
    pub region: Option<Place>,
}

/// A function that calls itself.
pub(crate) struct Made {
    pub key: Key,
    pub id: FunctionId,
    /// With none it never returns.
    pub result: Option<Form>,
}

#[derive(Default)]
pub(crate) struct Recursion {
    pub made: Vec<Made>,
    /// The Python functions that are being evaluated, by their ids, and the forms of their arguments.
    pub running: Vec<(u32, Vec<Form>)>,
}

impl Recursion {
    pub fn has(&self, id: FunctionId) -> bool {
        self.made.iter().any(|made| made.id == id)
    }

    pub fn forget_after(&mut self, id: FunctionId) {
        self.made.retain(|made| made.id <= id);
    }
}
