//! Decides whether a call is *expanded in place*, or goes to an [instance](super::instances).
//!
//! Expanding gives the callee its caller's constants, and lets its arrays fuse. So a function's first call is expanded,
//! which measures it, and so are small functions. Further copies are made until they have used up a budget.

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{Loc, Op, Stmt};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::evaluator::{Evaluator, Function, Outcome};
use crate::value::Val;

/// A body of up to this size costs little more than a call.
const SMALL: u32 = 40;
/// What a loop adds to a size, for its vector and remainder versions.
const LOOP_SIZE: u32 = 40;

/// Python functions are given by their ids.
#[derive(Default)]
pub(super) struct Expansions {
    /// The size of each function's latest expansion, in statements.
    sizes: FxHashMap<u32, u32>,
    /// The calls that have been expanded. A loop's body is evaluated several times, and only one copy is kept.
    calls: FxHashSet<(Loc, u32)>,
    /// The total size of the expansions that were not a function's first.
    growth: u32,
}

impl<'a> Evaluator<'a> {
    pub(super) fn expand_or_call(
        &mut self,
        function: &Rc<Function<'a>>,
        options: Arc<Options>,
        vals: Vec<Val<'a>>,
    ) -> Outcome<Val<'a>> {
        if !self.can_call_instance(function) {
            return self.inline(function, &function.code, None, options, vals);
        }
        if self.prefers_instance(function)
            && let Some(result) = self.call_instance(function, &options, &vals)?
        {
            return Ok(result);
        }
        let (id, loc, mark) = (function.object.id, self.b.loc, self.b.mark());
        let may_fuse = function.definition.library && vals.iter().any(|val| has_array(val));
        let growth_before = self.callees.expansions.growth;
        let result = self.inline(function, &function.code, None, options, vals)?;

        // The library's whole-array operations are always expanded, or nothing would fuse.
        let stmts = self.b.since(mark);
        let is_exempt = may_fuse && !stmts.iter().any(|stmt| stmt.any(&is_serial_work));
        let size = if is_exempt { 0 } else { size_of(stmts) };
        let Expansions { sizes, calls, growth } = &mut self.callees.expansions;
        let (is_repeat, is_new_call) = (sizes.insert(id, size).is_some(), calls.insert((loc, id)));
        if is_repeat && is_new_call && size > SMALL {
            // The expansions inside this one have counted themselves.
            *growth = (*growth).max(growth_before + size);
        }
        Ok(result)
    }

    /// A device has no calls, a region's analysis must see all its accesses, and `try` must see each failure.
    fn can_call_instance(&self, function: &Function<'a>) -> bool {
        let is_on_host = !self.request.device && !self.request.is_kernel && !self.request.find_leaks;
        let is_serial = self.region.is_none() && !self.sealed;
        let is_in_try = !self.tries.is_empty() || !self.handling.is_empty();
        // Inside an override, the meaning of an operator depends on the overrides that are running.
        let is_in_override = self.overriding.iter().any(|own| own.implementation != function.object.id)
            || !function.definition.library && !self.overriding.is_empty();
        let is_librarys_helper = function.definition.library && self.is_in_library();
        is_on_host && is_serial && !is_in_try && !is_in_override && !is_librarys_helper
    }

    fn prefers_instance(&self, function: &Function<'a>) -> bool {
        let (id, budget) = (function.object.id, self.request.inline_budget);
        if budget == 0 && !function.definition.library {
            return true;
        }
        let Expansions { sizes, calls, growth } = &self.callees.expansions;
        let Some(&size) = sizes.get(&id) else { return false };
        size > SMALL && growth + size > budget && !calls.contains(&(self.b.loc, id))
    }

    /// Notes the size of a function's instance, which is what a further expansion would add.
    pub(super) fn measure_instance(&mut self, function: &Function<'a>, body: &[Stmt]) {
        self.callees.expansions.sizes.insert(function.object.id, size_of(body));
    }
}

fn has_array(val: &Val) -> bool {
    match val {
        Val::Group(_, parts) => parts.iter().any(has_array),
        Val::Maybe(maybe) => has_array(&maybe.value),
        _ => matches!(val, Val::Array(_)),
    }
}

fn is_serial_work(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::For(_) | Op::Loop | Op::Routine(..))
}

fn size_of(stmts: &[Stmt]) -> u32 {
    let mut size = 0;
    for stmt in stmts {
        stmt.walk(&mut |inner| size += if inner.op.repeats() { LOOP_SIZE } else { 1 });
    }
    size
}
