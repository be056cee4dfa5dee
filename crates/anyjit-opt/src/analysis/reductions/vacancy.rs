//! A running best that may be vacant, as in `select(found, x < best, true)`.
//!
//! Each chunk starts vacant, and a later chunk beats an earlier one that still is. That is right if every candidate
//! that could beat a best also passes the test for a vacant one.

use anyjit_ir::{DType, Op, Stmt, Value};

use super::{Chain, Flows, Rule};
use crate::analysis::require;

impl<'f> Flows<'_, 'f> {
    /// Whether a select gives this comparison of integers, or else true or a comparison with a fixed bound.
    pub(super) fn is_guard(&self, select: &Stmt, test: &Stmt, candidate: Value) -> bool {
        let is_integer = self.function.ty(candidate).dtype().is_integer();
        if select.op != Op::Select || select.args[1] != test.results[0] || !is_integer {
            return false;
        }
        if self.is_open(select) {
            return true;
        }
        let Some(other) = self.definitions.maker(select.args[2]).filter(|other| other.op == test.op) else {
            return false;
        };
        let side = usize::from(test.args[1] == candidate);
        self.keeps_order(other.args[side], candidate)
            && !self.parallel.inner_values().contains(&other.args[1 - side])
    }

    /// Whether a vacant best takes any candidate.
    fn is_open(&self, guard: &Stmt) -> bool {
        self.function.int(guard.args[2]) == Some(1)
    }

    /// Whether a value is an integer, or a conversion of it that never puts a greater one below a lesser.
    fn keeps_order(&self, value: Value, integer: Value) -> bool {
        let dtype = |value| -> DType { self.function.ty(value).dtype() };
        let is_cast = self.definitions.operation(value) == Some((&Op::Cast, &[integer]));
        value == integer || is_cast && dtype(integer).limits().within(dtype(value).limits())
    }

    /// Finds the flag of each best that has a guard. No other select may be decided by a carried value.
    pub(super) fn pair_guards(&self, chains: &mut [Chain<'f>]) -> Option<()> {
        let mut paired = 0;
        for leader in 0..chains.len() {
            let (Rule::Best(_), [(guard, incumbent)]) = (chains[leader].rule, &chains[leader].guards[..])
            else {
                continue;
            };
            let at = chains.iter().position(|chain| chain.values.contains(&guard.args[0]))?;
            require(chains[at].rule == Rule::Follows(leader) && chains[at].is_only_set)?;
            require(
                chains[leader].replacements.len() == 1
                    && self.are_carried_together(guard.args[0], *incumbent),
            )?;
            require(self.is_open(guard) || self.function.int(self.parallel.initial()[at]) == Some(0))?;
            chains[leader].vacancy = Some(at);
            paired += 2;
        }
        require(chains.iter().map(|chain| chain.guards.len()).sum::<usize>() == paired)
    }

    fn are_carried_together(&self, a: Value, b: Value) -> bool {
        self.parallel.any(&|stmt| stmt.carried().contains(&a) && stmt.carried().contains(&b))
    }
}
