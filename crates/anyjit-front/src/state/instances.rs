//! The function instances that have been made, and the keys by which calls find them.

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{Const, FunctionId, Value};
use rustc_hash::FxHashMap;

use crate::form::Form;
use crate::state::inference::Hidden;
use crate::value::Val;
use crate::world::Options;

/// How much of a call a function's instances depend on, from the least to the most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    #[default]
    Forms,
    Constants,
    /// It has no instances.
    InPlace,
}

/// What earlier attempts have found out. Python functions are given by their ids.
#[derive(Default)]
pub(crate) struct InstanceLevels {
    levels: FxHashMap<u32, Level>,
    is_used: bool,
    is_off: bool,
}

impl InstanceLevels {
    pub fn of(&self, function: u32) -> Level {
        if self.is_off { Level::InPlace } else { self.levels.get(&function).copied().unwrap_or_default() }
    }

    pub fn raise(&mut self, function: u32, level: Level) {
        self.levels.insert(function, level.max(self.of(function)));
    }

    pub fn note_use(&mut self) {
        self.is_used = true;
    }

    /// Has later attempts expand every call, and says whether that changes anything.
    pub fn turn_off(&mut self) -> bool {
        self.is_off = true;
        std::mem::take(&mut self.is_used)
    }
}

/// What a key says of one of the IR values that make up the arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    /// It is compiled in, and not passed.
    Constant(Const),
    /// An integer that is passed, though the caller has it as a constant.
    KnownInteger,
    /// A Python integer that `%` would take apart.
    Product,
    Unknown,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub function: u32,
    pub forms: Vec<Form>,
    pub operands: Vec<Operand>,
    pub options: Arc<Options>,
    pub is_in_region: bool,
}

pub(crate) struct Instance<'a> {
    pub id: FunctionId,
    /// The globals that it takes after the arguments.
    pub hidden: Vec<Hidden>,
    /// In terms of its own values. With none it never returns.
    pub result: Option<Val<'a>>,
    /// Whether its result has an array or a record, which may be one that it was given.
    pub returns_objects: bool,
    /// The values that it yields and that are products.
    pub products: Vec<Value>,
}

#[derive(Default)]
pub(crate) struct Instances<'a>(FxHashMap<Key, Rc<Instance<'a>>>);

impl<'a> Instances<'a> {
    pub fn get(&self, key: &Key) -> Option<Rc<Instance<'a>>> {
        self.0.get(key).cloned()
    }

    pub fn insert(&mut self, key: Key, instance: Rc<Instance<'a>>) {
        self.0.insert(key, instance);
    }

    pub fn forget_after(&mut self, id: FunctionId) {
        self.0.retain(|_, instance| instance.id <= id);
    }
}
