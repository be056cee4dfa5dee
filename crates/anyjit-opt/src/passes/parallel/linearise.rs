//! Control-flow linearisation: takes the whole group to each collective operation that only some of it would reach.
//!
//! A branch, loop or scope that diverges around one gives way to predicated code, as in a warp. A work-item that
//! would be elsewhere is *suspended* until the place where its path joins again, and does nothing but take part in the
//! collective operations. A loop goes on while any work-item is active, and phis become private variables.
//! It needs `check_barriers` to have passed.
//!
//! ```text
//! if c {                   if !c { suspended = 1 }
//!   x = a[i]               x = if active { a[i] }
//!   y = ballot x     =>    y = ballot active & x
//!   a[i] = y               if active { a[i] = y }
//! }                        if suspended == 1 { suspended = 0 }
//! ```

use anyjit_ir::{
    ArrayType, Binary, Block, Collective, Compare, DType, Exit, Function, Label, LoopInfo, Op, Stmt,
    Structured, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::definitions::Definitions;
use crate::analysis::uniformity::{Uniformity, has_barrier, is_shared};
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const CHOSEN_ARRAY: &str =
    "an array is chosen in code where only some work-items reach a collective operation";
/// The state of a work-item that is not suspended.
const ACTIVE: i64 = 0;

pub fn linearise(function: &mut Function, context: &mut Context) {
    if function.body.any(&|stmt| matches!(stmt.op, Op::Collective(_))) {
        let definitions = Definitions::of(function);
        *function = rewrite(function, Linearise { definitions: &definitions, context, uniformity: None });
    }
}

struct Linearise<'d, 'f> {
    definitions: &'d Definitions<'f>,
    context: &'d mut Context,
    /// That of the kernel that is being copied.
    uniformity: Option<Uniformity>,
}

/// What is known inside the outermost statement that diverges.
struct Predication {
    /// A private variable: `ACTIVE`, or the number of the join that the work-item waits for.
    state: Value,
    joins: i64,
    /// The group's flag, for whether any work-item is active.
    vote: Value,
    /// For each old scope, its join and the variables of its results.
    scopes: FxHashMap<Label, (i64, Vec<Value>)>,
    /// The old values that are defined inside, but for the indices of the loops that the group counts together.
    inside: FxHashSet<Value>,
}

impl Predication {
    fn new_join(&mut self) -> i64 {
        self.joins += 1;
        self.joins
    }
}

impl<'f> Pass<'f> for Linearise<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op == Op::Groups {
            r.pass.uniformity = Some(Uniformity::of(stmt));
            let flow = r.copy(stmt);
            r.pass.uniformity = None;
            return flow;
        }
        let diverges = r.pass.uniformity.as_ref().is_some_and(|found| found.splits_group(stmt));
        if !diverges || !has_barrier(stmt) {
            return r.copy(stmt);
        }
        let mut p = Predication {
            state: r.variable(DType::I64),
            joins: ACTIVE,
            vote: r.b.emit_one(Op::Local(Some(1)), &[], Type::Array(ArrayType::dense(DType::U32, 1))),
            scopes: FxHashMap::default(),
            inside: stmt.inner_values(),
        };
        r.flatten(&mut p, stmt);
        Ok(())
    }
}

impl<'f> Rewriter<'f, Linearise<'_, 'f>> {
    fn flatten(&mut self, p: &mut Predication, stmt: &'f Stmt) {
        self.b.loc = stmt.loc;
        let makes_memory = matches!(stmt.op, Op::Slot(_) | Op::Local(_) | Op::Alloc);
        match stmt.op {
            Op::Collective(Collective::Ballot) => {
                let (is_active, own) = (self.is_active(p), self.get(stmt.args[0]));
                let counts = self.b.and(is_active, own);
                let lanes = self.b.emit_one(stmt.op.clone(), &[counts], Type::Scalar(DType::U32));
                self.set(stmt.results[0], lanes);
            }
            _ if stmt.op.is_pure() || stmt.op.is_convergent() || makes_memory => _ = self.copy(stmt),
            _ if stmt.results.iter().chain(stmt.carried()).any(|&phi| self.old.ty(phi).is_array()) => {
                self.refuse(stmt, CHOSEN_ARRAY)
            }
            _ if !is_shared(stmt) => self.predicate(p, stmt),
            Op::If => self.flatten_branch(p, stmt),
            Op::Scope(label) => {
                let (join, results) = (p.new_join(), self.variables_for(&stmt.results));
                p.scopes.insert(label, (join, results.clone()));
                self.flatten_block(p, stmt.body(), &results);
                self.resume(p, join);
                self.load_all(&stmt.results, &results);
            }
            Op::For(_) | Op::Loop => self.flatten_loop(p, stmt),
            _ => self.refuse(stmt, "an array operation has a collective operation in it"),
        }
    }

    /// The copy goes on, with stand-ins for the results.
    fn refuse(&mut self, stmt: &Stmt, reason: &str) {
        self.pass.context.refuse(
            stmt.loc,
            reason,
            "move it out of the branch or loop that depends on the work-item",
        );
        for &result in &stmt.results {
            let stand_in = self.b.fresh(self.old.ty(result));
            self.set(result, stand_in);
        }
    }

    /// Active work-items end with what the block yields in `variables`.
    fn flatten_block(&mut self, p: &mut Predication, block: &'f Block, variables: &[Value]) {
        for stmt in &block.stmts {
            self.flatten(p, stmt);
        }
        let values = self.get_all(block.exit.values());
        match &block.exit {
            Exit::Yield(_) => self.store_if_active(p, variables, &values),
            Exit::Break(label, _) => {
                let (join, results) = p.scopes[label].clone();
                self.store_if_active(p, &results, &values);
                self.suspend(p, join);
            }
            _ => {}
        }
    }

    fn flatten_branch(&mut self, p: &mut Predication, branch: &'f Stmt) {
        let (otherwise, end) = (p.new_join(), p.new_join());
        let results = self.variables_for(&branch.results);
        let condition = self.get(branch.condition());
        self.suspend_unless(p, condition, otherwise);
        self.flatten_block(p, branch.arm(true), &results);
        self.suspend(p, end);
        self.resume(p, otherwise);
        self.flatten_block(p, branch.arm(false), &results);
        self.resume(p, end);
        self.load_all(&branch.results, &results);
    }

    fn flatten_loop(&mut self, p: &mut Predication, the_loop: &'f Stmt) {
        let carried = self.variables_for(the_loop.carried());
        let initial = self.get_all(the_loop.initial());
        self.store_if_active(p, &carried, &initial);
        let bounds = self.get_all(the_loop.controls());
        let is_counted_together =
            !the_loop.breaks_out() && the_loop.controls().iter().all(|&bound| self.stays_uniform(p, bound));
        match bounds[..] {
            [start, stop] if is_counted_together => {
                p.inside.remove(&the_loop.indices()[0]);
                self.plain_loop(LoopInfo::default(), (start, stop), |r, index| {
                    r.set(the_loop.indices()[0], index);
                    r.load_all(the_loop.carried(), &carried);
                    r.flatten_block(p, the_loop.body(), &carried);
                });
            }
            _ => self.loop_while_any_is_active(p, the_loop, &bounds, &carried),
        }
        self.load_all(&the_loop.results, &carried);
    }

    /// An endless loop has no bounds.
    fn loop_while_any_is_active(
        &mut self,
        p: &mut Predication,
        the_loop: &'f Stmt,
        bounds: &[Value],
        carried: &[Value],
    ) {
        let end = p.new_join();
        let turn = self.b.int(0);
        self.repeat(&[turn], &[], |r, done, turn| {
            if let &[start, stop] = bounds {
                let index = r.b.add(start, turn[0]);
                let is_inside = r.b.compare(Compare::Lt, index, stop);
                r.suspend_unless(p, is_inside, end);
                r.set(the_loop.indices()[0], index);
            }
            let are_done = r.is_none_active(p);
            r.break_if(are_done, done, &[]);
            r.load_all(the_loop.carried(), carried);
            r.flatten_block(p, the_loop.body(), carried);
            vec![r.b.binary_with(Binary::Add, turn[0], 1)]
        });
        self.resume(p, end);
    }

    /// Whether suspended work-items have the same value as the others.
    fn stays_uniform(&self, p: &Predication, value: Value) -> bool {
        if self.pass.uniformity.as_ref().is_none_or(|found| found.varies(value)) {
            return false;
        }
        let is_computed_by_all =
            |maker: &Stmt| maker.op.is_pure() && maker.args.iter().all(|&arg| self.stays_uniform(p, arg));
        !p.inside.contains(&value) || self.pass.definitions.maker(value).is_some_and(is_computed_by_all)
    }

    /// Copies a statement for the active work-items. The others get zeros.
    fn predicate(&mut self, p: &Predication, stmt: &'f Stmt) {
        let is_active = self.is_active(p);
        let types = self.phi_types(&stmt.results);
        let results = self.branch(is_active, &types, |r, truth| {
            if !truth {
                return Exit::Yield(types.iter().map(|ty| r.b.zero(ty.dtype())).collect());
            }
            r.copy_verbatim(stmt).err().unwrap_or_else(|| Exit::Yield(r.get_all(&stmt.results)))
        });
        self.set_all(&stmt.results, &results);
    }

    fn is_none_active(&mut self, p: &Predication) -> Value {
        let clear = self.b.zero(DType::U32);
        self.store(p.vote, clear);
        self.b.effect(Op::Barrier, &[]);
        let set = self.b.binary_with(Binary::Add, clear, 1);
        self.store_if_active(p, &[p.vote], &[set]);
        self.b.effect(Op::Barrier, &[]);
        let vote = self.load(p.vote);
        self.b.effect(Op::Barrier, &[]);
        self.b.compare_with(Compare::Eq, vote, 0)
    }

    fn is_active(&mut self, p: &Predication) -> Value {
        let state = self.load(p.state);
        self.b.compare_with(Compare::Eq, state, ACTIVE)
    }

    fn suspend(&mut self, p: &Predication, join: i64) {
        let never = self.b.bool(false);
        self.suspend_unless(p, never, join);
    }

    fn suspend_unless(&mut self, p: &Predication, condition: Value, join: i64) {
        let (is_active, fails) = (self.is_active(p), self.b.not(condition));
        let leaves = self.b.and(is_active, fails);
        self.change_state_if(p, leaves, join);
    }

    fn resume(&mut self, p: &Predication, join: i64) {
        let state = self.load(p.state);
        let waits_here = self.b.compare_with(Compare::Eq, state, join);
        self.change_state_if(p, waits_here, ACTIVE);
    }

    fn change_state_if(&mut self, p: &Predication, condition: Value, new: i64) {
        let (old, new) = (self.load(p.state), self.b.int(new));
        let state = self.b.select(condition, new, old);
        self.store(p.state, state);
    }

    /// It begins as zero.
    fn variable(&mut self, dtype: DType) -> Value {
        let (variable, zero) = (self.b.slot(dtype, 1), self.b.zero(dtype));
        self.store(variable, zero);
        variable
    }

    fn variables_for(&mut self, phis: &[Value]) -> Vec<Value> {
        phis.iter().map(|&phi| self.variable(self.old.ty(phi).dtype())).collect()
    }

    fn load(&mut self, variable: Value) -> Value {
        let zero = self.b.int(0);
        self.b.read(variable, &[zero])[0]
    }

    fn load_all(&mut self, phis: &[Value], variables: &[Value]) {
        for (&phi, &variable) in phis.iter().zip(variables) {
            let value = self.load(variable);
            self.set(phi, value);
        }
    }

    fn store(&mut self, variable: Value, value: Value) {
        let zero = self.b.int(0);
        self.b.write(variable, &[zero], &[value]);
    }

    fn store_if_active(&mut self, p: &Predication, variables: &[Value], values: &[Value]) {
        let is_active = self.is_active(p);
        self.when(is_active, |r| {
            for (&variable, &value) in variables.iter().zip(values) {
                r.store(variable, value);
            }
        });
    }
}
