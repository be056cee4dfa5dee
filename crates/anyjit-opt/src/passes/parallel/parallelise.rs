//! Turns each `prange` loop into a grid, or objects that its iterations depend on each other.
//!
//! `analysis/reductions.rs` says how each carried value can be an accumulator, and `analysis/dependence.rs` what the
//! arrays need. An array that is only updated gets a copy for each of a few chunks, and the copies are folded
//! into it; on a device it gets atomics if it can. Where a test on entry fails, one worker does all the
//! iterations in order.

mod accumulators;
mod chunks;
mod copies;

use anyjit_ir::{
    Atomic, Binary, Function, GridInfo, LoopInfo, Math, Op, Place, Stmt, StmtId, Type, Value, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use self::accumulators::{Flags, is_flagged};
use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::dependence::{Clash, Independence, analyse};
use crate::analysis::nest::Nest;
use crate::analysis::reductions::{Chain, Flows, Rule};
use crate::context::{Context, Remedy};
use crate::passes::clean::tidy;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn parallelise(function: &mut Function, context: &mut Context) {
    if !function.body.any(&|stmt| stmt.op.is_prange()) {
        return;
    }
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let pass = Parallelise { definitions: &definitions, aliases, context, current: Current::default() };
    *function = rewrite(function, pass);
    tidy(function);
}

struct Parallelise<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    context: &'d mut Context,
    current: Current<'f>,
}

/// The `prange` loop that is being copied. Outside any, it is empty.
#[derive(Default)]
struct Current<'f> {
    /// One for each carried value.
    chains: Vec<Chain<'f>>,
    /// The new flags of each old value in a chain that has them.
    flags: FxHashMap<Value, Flags>,
    /// The values on the way from a read of an updated array to its write.
    updates: FxHashSet<Value>,
    /// The reads and writes of the updates that are atomic.
    atomics: FxHashMap<StmtId, Binary>,
    draws: Option<Draws>,
    /// The inner `prange` loops whose iterations are independent too.
    inner_grids: FxHashSet<StmtId>,
}

/// Where an iteration's random numbers come from.
#[derive(Clone, Copy)]
struct Draws {
    key: Value,
    iteration: Value,
    /// An array of one element, which counts the draws so far.
    counter: Value,
}

impl<'f> Current<'f> {
    fn flagged_chain(&self, value: Value) -> Option<&Chain<'f>> {
        self.chains.iter().find(|chain| is_flagged(chain.rule) && chain.values.contains(&value))
    }

    /// Whether a value is a step of some reduction.
    fn is_folded(&self, value: Value) -> bool {
        self.updates.contains(&value) || self.chains.iter().any(|chain| chain.values.contains(&value))
    }
}

impl<'f> Pass<'f> for Parallelise<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let current = &r.pass.current;
        match (&stmt.op, current.draws) {
            _ if stmt.op.is_prange() => return r.parallel_loop(stmt),
            (&Op::Binary(op, Math::Strict), _) if current.is_folded(stmt.results[0]) => {
                return r.copy_as(stmt, Op::Binary(op, Math::Reassociate));
            }
            (Op::Select, _) if current.flagged_chain(stmt.results[0]).is_some() => r.select_with_flags(stmt),
            (Op::Read | Op::Write, _) if current.atomics.contains_key(&stmt.id()) => {
                r.update_atomically(stmt)
            }
            // `expose_parallelism` can give these work-items of their own.
            (&Op::For(info), None) if current.inner_grids.contains(&stmt.id()) => {
                return r.copy_as(stmt, Op::For(LoopInfo { independent: true, ..info }));
            }
            (Op::Draw, Some(Draws { key, iteration, counter })) => {
                let draw = r.b.read(counter, &[])[0];
                let next = r.b.binary_with(Binary::Add, draw, 1);
                r.b.write(counter, &[], &[next]);
                r.set_all(&stmt.results, &[key, iteration, draw]);
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }

    fn phi_types(r: &Rewriter<'f, Self>, phi: Value) -> Vec<Type> {
        match r.pass.current.flagged_chain(phi) {
            Some(_) => vec![r.old.ty(phi), Type::BOOL, Type::BOOL],
            None => vec![r.old.ty(phi)],
        }
    }

    fn phi_inputs(r: &mut Rewriter<'f, Self>, input: Value, phi: Value) -> Values {
        let value = r.get(input);
        match r.flags_on_edge(input, phi) {
            Some(Flags { set, reset }) => smallvec![value, set, reset],
            None => smallvec![value],
        }
    }

    fn bind_phi(r: &mut Rewriter<'f, Self>, phi: Value, parts: &[Value]) {
        r.set(phi, parts[0]);
        if let &[_, set, reset] = parts {
            r.pass.current.flags.insert(phi, Flags { set, reset });
        }
    }
}

impl<'f> Rewriter<'f, Parallelise<'_, 'f>> {
    fn parallel_loop(&mut self, stmt: &'f Stmt) -> Flow {
        let nest = Nest::of(self.pass.definitions, stmt);
        let examined =
            self.examine(&nest, stmt).and_then(|found| Ok((found, self.guard_steered_checks(&nest, stmt)?)));
        let ((chains, mut independence), checks_pass) = match examined {
            Ok(found) => found,
            Err(Clash { culprit, reason }) => {
                self.pass.context.object(Remedy::RunSerially, vec![stmt.loc], culprit, reason);
                return self.copy_as(stmt, Op::For(LoopInfo::default()));
            }
        };
        let place = stmt.op.place();
        let ordered = chains.iter().any(|chain| !matches!(chain.rule, Rule::Fold(_)));
        let info = GridInfo { place, ordered, promised: independence.is_promised, ..GridInfo::default() };
        let atomics = self.take_atomics(place, &mut independence);
        let updates = std::mem::take(&mut independence.updates);
        let mut inner_grids = FxHashSet::default();
        if place == Place::Device {
            inner_grids = self.find_inner_grids(&nest, stmt, &mut independence);
        }
        self.pass.current = Current { chains, updates, atomics, inner_grids, ..Current::default() };
        if independence.may_read_written {
            self.pass
                .context
                .remark(stmt.loc, "runs in order: an array from a container may be one that it writes");
        } else if independence.may_well_fail() {
            self.pass
                .context
                .remark(stmt.loc, "runs in order if a test on entry finds that iterations may meet");
        }

        let accumulators = self.all_iterations(&nest, stmt, info, &independence, checks_pass);
        let initial = self.phi_inputs(stmt.initial(), stmt.carried());
        let results: Vec<Value> =
            self.combine(&initial, &accumulators).iter().map(|accumulator| accumulator.value).collect();
        self.set_all(&stmt.results, &results);
        self.pass.current = Current::default();
        Ok(())
    }

    fn examine(&self, nest: &Nest<'_, 'f>, stmt: &'f Stmt) -> Result<(Vec<Chain<'f>>, Independence), Clash> {
        let clash = |reason| Clash { culprit: stmt.loc, reason };
        if stmt.breaks_out() {
            return Err(clash("a `break`, `return` or caught exception can leave it"));
        }
        let flows = Flows::of(self.pass.definitions, stmt);
        let chains = flows
            .carried(stmt.carried())
            .ok_or(clash("a variable carries a value to the next iteration, and is not a reduction"))?;
        Ok((chains, analyse(nest, &self.pass.aliases, &flows, stmt)?))
    }

    /// A condition in front of the loop, under which it does not matter which arms a reduction takes.
    fn guard_steered_checks(&mut self, nest: &Nest, stmt: &'f Stmt) -> Result<Value, Clash> {
        let mut all_pass = self.b.bool(true);
        for check in Flows::of(self.pass.definitions, stmt).steered_checks() {
            let guard = self.guard_of_index(nest, check);
            let Some(guard) = guard.filter(|guard| self.b.decide(guard.holds) != Some(false)) else {
                let reason =
                    "earlier iterations decide whether this index is checked; subscript before the test";
                return Err(Clash { culprit: check.loc, reason });
            };
            all_pass = self.b.and(all_pass, guard.holds);
        }
        Ok(all_pass)
    }

    /// The inner `prange` loops that need no accumulators or copies. Nothing can be tested in front of them, so their
    /// rare conflicts join those of the outer loop.
    fn find_inner_grids(
        &self,
        nest: &Nest,
        outer: &'f Stmt,
        independence: &mut Independence,
    ) -> FxHashSet<StmtId> {
        let is_candidate =
            |stmt: &Stmt| matches!(stmt.op, Op::For(info) if info.is_inner_prange) && stmt.results.is_empty();
        let mut grids = FxHashSet::default();
        for inner in outer.find_all(is_candidate) {
            let Ok((_, own)) = self.examine(&Nest::of(self.pass.definitions, inner), inner) else { continue };
            let mut inequalities = own.conflicts.iter().flat_map(|conflict| &conflict.inequalities);
            if own.updated.is_empty()
                && !own.may_well_fail()
                && inequalities.all(|test| nest.is_invariant(test))
            {
                grids.insert(inner.id());
                independence.add_conflicts(own.conflicts);
            }
        }
        grids
    }

    /// Copies for enough work-items would cost a device more than the work, so there all the updates are
    /// atomic if they can be. No array then needs copies.
    fn take_atomics(&self, place: Place, independence: &mut Independence) -> FxHashMap<StmtId, Binary> {
        let has_atomics = |&(array, _): &(Value, Rule)| {
            let dtype = self.old.ty(array).dtype();
            !dtype.is_complex()
                && (dtype.bytes() == 4 || dtype.bytes() == 8 && self.pass.context.device.atomics64)
        };
        if place == Place::Device
            && independence.updated.iter().all(has_atomics)
            && let Some(scatters) = independence.scatters.take()
        {
            independence.updated.clear();
            return scatters;
        }
        FxHashMap::default()
    }

    /// The update starts from its identity, so what it would store is what it contributes.
    fn update_atomically(&mut self, access: &Stmt) {
        let op = self.pass.current.atomics[&access.id()];
        let dtype = self.old.ty(access.array()).dtype();
        if let [old] = access.results[..] {
            let start = self.b.constant(Rule::Fold(op).identity(dtype));
            return self.set(old, start);
        }
        let args = self.get_all(&access.args);
        self.b.emit(Op::Atomic(Atomic::Combine(op)), &args, &[Type::Scalar(dtype)]);
    }
}
