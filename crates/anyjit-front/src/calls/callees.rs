//! The module's functions after the entry, and how the evaluator moves into one to build it.
//!
//! [Instances](super::instances) and [recursion](super::recursion) both make such callees.

use anyjit_ir::{self as ir, Block, Builder, CallInfo, FunctionId, Op, Role, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

use super::expansions::Expansions;
use super::instances::Instances;
use super::recursion::Recursion;
use crate::evaluator::{Evaluator, Outcome};
use crate::globals::HiddenParameters;
use crate::value::Val;

#[derive(Default)]
pub(crate) struct Callees<'a> {
    functions: Vec<ir::Function>,
    pub(super) current: Current,
    pub(super) expansions: Expansions,
    pub(super) instances: Instances<'a>,
    pub(super) recursion: Recursion,
}

/// The function that is being built.
#[derive(Default)]
pub(super) struct Current {
    is_recursive: bool,
    /// How many frames of a trace belong to its callers, which add themselves when it fails.
    outer_frames: usize,
    /// The values that cross a call and may be products, each with the id of the Python function that is called.
    pub products: FxHashMap<Value, u32>,
}

/// What a callee's body has been built into.
pub(super) struct Built<T> {
    pub outcome: T,
    pub builder: Builder,
    pub hidden: HiddenParameters,
}

impl Callees<'_> {
    pub fn in_recursive_function(&self) -> bool {
        self.current.is_recursive
    }

    pub fn outer_frames(&self) -> usize {
        self.current.outer_frames
    }

    pub fn is_instance(&self, id: FunctionId) -> bool {
        !self.recursion.has(id)
    }

    pub fn into_functions(self) -> Vec<ir::Function> {
        self.functions
    }

    /// Gives a number to a function that is yet to be defined.
    pub(super) fn declare(&mut self) -> FunctionId {
        self.functions.push(ir::Function::default());
        FunctionId(self.functions.len() as u32)
    }

    pub(super) fn define(&mut self, id: FunctionId, builder: Builder, body: Block, results: Vec<Type>) {
        self.functions[id.index() - 1] = builder.finish(Role::Callee { sharing: Vec::new() }, body, results);
    }

    pub(super) fn function(&self, id: FunctionId) -> &ir::Function {
        &self.functions[id.index() - 1]
    }

    /// Drops the functions that were declared after this one.
    pub(super) fn forget_after(&mut self, id: FunctionId) {
        self.functions.truncate(id.index());
        self.instances.forget_after(id);
        self.recursion.forget_after(id);
    }
}

impl<'a> Evaluator<'a> {
    /// Evaluates into a new builder. All that is filed under the old one's values is put aside meanwhile.
    pub(super) fn in_callee<T>(
        &mut self,
        is_recursive: bool,
        evaluate: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<Built<T>> {
        let outer_frames = self.locations.trace(self.b.loc).len();
        let mut other = FunctionState {
            current: Current { is_recursive, outer_frames, products: FxHashMap::default() },
            ..FunctionState::default()
        };
        other.builder.loc = self.b.loc;
        let handling = std::mem::take(&mut self.handling);
        self.swap_state(&mut other);
        let outcome = evaluate(self);
        self.swap_state(&mut other);
        self.handling = handling;
        Ok(Built { outcome: outcome?, builder: other.builder, hidden: other.hidden })
    }

    fn swap_state(&mut self, other: &mut FunctionState) {
        use std::mem::swap;
        swap(&mut self.b, &mut other.builder);
        swap(&mut self.callees.current, &mut other.current);
        swap(&mut self.found.hidden, &mut other.hidden);
        swap(&mut self.narrowed, &mut other.narrowed);
        swap(&mut self.ranges, &mut other.ranges);
        swap(&mut self.identities.guessed_orders, &mut other.guessed_orders);
        swap(&mut self.identities.new_floats, &mut other.new_floats);
    }

    pub(super) fn emit_call(
        &mut self,
        callee: FunctionId,
        args: &[Value],
        types: &[Type],
    ) -> Outcome<Values> {
        let (site, _) = self.site(&Val::None)?;
        Ok(self.b.emit(Op::Call(CallInfo::new(callee, Some(site))), args, types))
    }
}

/// The evaluator's fields that belong to one IR function.
#[derive(Default)]
struct FunctionState {
    builder: Builder,
    current: Current,
    hidden: HiddenParameters,
    narrowed: FxHashSet<Value>,
    ranges: Vec<(Value, Value)>,
    guessed_orders: FxHashSet<Value>,
    new_floats: Vec<Value>,
}
