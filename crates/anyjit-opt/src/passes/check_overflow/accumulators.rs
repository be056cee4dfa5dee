//! Finds the sums and products of Python's integers that a loop does not look at.
//!
//! A check of each step would read the accumulator, which then is no reduction for threads or vector lanes.

use anyjit_ir::{Binary, DType, DeviceTraits, Exact, Op, Place, Site, Stmt, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::definitions::{Definitions, edges};
use crate::analysis::demanded_bits::{Demand, Demands, UNUSED};
use crate::analysis::intervals::{Intervals, Phis};
use crate::analysis::require;

#[derive(Default)]
pub struct Accumulators {
    /// For each value that one of them takes, the type of its shadow.
    pub shadow_types: FxHashMap<Value, DType>,
    /// Their values after their loops, each with the site of a step that may overflow.
    pub results: FxHashMap<Value, Site>,
}

pub fn find_accumulators(
    definitions: &Definitions,
    phis: &Phis,
    demands: &Demands,
    intervals: &mut Intervals,
    device: DeviceTraits,
) -> Accumulators {
    let body = &definitions.function.body;
    let mut users: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for edge in edges(&body.stmts) {
        users.entry(edge.input).or_default().push(edge.phi);
    }
    body.walk(&mut |stmt| {
        if matches!(stmt.op, Op::Exact(..) | Op::Select | Op::Bitcast) {
            stmt.args.iter().for_each(|&arg| users.entry(arg).or_default().extend(&stmt.results));
        }
    });
    let search = Search { definitions, phis, demands, users };
    let mut found = Accumulators::default();
    body.walk(&mut |stmt| {
        let Op::For(info) = stmt.op else { return };
        let is_parallel = info.place != Place::Serial || info.is_inner_prange;
        if !is_parallel && stmt.body().has_loop() || stmt.breaks_out() {
            return;
        }
        let is_on_device = info.place == Place::Device || info.is_inner_prange;
        let float = if is_on_device && !device.float64 { DType::F32 } else { DType::F64 };
        for (at, &result) in stmt.results.iter().enumerate() {
            if !found.shadow_types.contains_key(&result)
                && let Some((chain, site)) = search.accumulator(stmt, at, intervals)
            {
                found.shadow_types.extend(chain.into_iter().map(|value| (value, float)));
                found.results.insert(result, site);
            }
        }
    });
    found
}

struct Search<'a> {
    definitions: &'a Definitions<'a>,
    phis: &'a Phis,
    demands: &'a Demands,
    /// The results of the exact operations, selects, bitcasts and phis that take each value.
    users: FxHashMap<Value, Vec<Value>>,
}

impl Search<'_> {
    /// The values that a loop's carried value takes, and a site, if it is an accumulator that may overflow.
    fn accumulator(
        &self,
        the_loop: &Stmt,
        at: usize,
        intervals: &mut Intervals,
    ) -> Option<(FxHashSet<Value>, Site)> {
        let (param, result) = (the_loop.carried()[at], the_loop.results[at]);
        require(
            self.definitions.function.ty(param) == Type::INDEX && self.demands.on(param) == Demand::Whole,
        )?;
        let chain = self.chain_from(param, result)?;
        require(chain.contains(the_loop.body().exit.values().get(at)?))?;
        let mut multiplies = None;
        let mut overflow = None;
        for &value in chain.iter().filter(|&&value| value != param && value != result) {
            let (op, site, a, b) = match self.definitions.operation(value) {
                Some((&Op::Exact(Exact::Binary(op), site), &[a, b])) => (op, site, a, b),
                Some((Op::Exact(..) | Op::Bitcast, _)) => return None,
                Some((Op::Select, [_, arms @ ..])) => {
                    require(arms.iter().all(|arm| chain.contains(arm)))?;
                    continue;
                }
                _ => {
                    require(self.phis.inputs(value).iter().all(|input| chain.contains(input)))?;
                    continue;
                }
            };
            require(match op {
                Binary::Add | Binary::Mul => chain.contains(&a) != chain.contains(&b),
                Binary::Sub => !chain.contains(&b),
                _ => false,
            })?;
            require(*multiplies.get_or_insert(op == Binary::Mul) == (op == Binary::Mul))?;
            if !intervals.fits(op, a, b) {
                overflow = overflow.max(Some(site));
            }
        }
        Some((chain, overflow?))
    }

    /// All that is computed from a loop's parameter, up to its result, unless something looks at one of those.
    fn chain_from(&self, param: Value, result: Value) -> Option<FxHashSet<Value>> {
        let mut chain = FxHashSet::from_iter([result]);
        let mut pending = vec![param];
        while let Some(value) = pending.pop() {
            if self.demands.on(value) != UNUSED && chain.insert(value) {
                require(self.demands.on(value) == Demand::Whole && !self.demands.roots.contains(&value))?;
                pending.extend(self.users.get(&value).into_iter().flatten());
            }
        }
        Some(chain)
    }
}
