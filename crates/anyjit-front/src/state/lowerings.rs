//! The lowerings of elementary functions that have been made.

use std::sync::Arc;

use anyjit_ir::{DType, FunctionId, Place};
use rustc_hash::FxHashMap;

use crate::world::Options;

/// All that the library's code for a function of one number depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub function: u32,
    pub dtype: DType,
    pub options: Arc<Options>,
    pub region: Option<Place>,
    pub uses_device_tables: bool,
}

/// A key has no function if its code must be expanded at each use.
pub(crate) type Lowerings = FxHashMap<Key, Option<FunctionId>>;
