//! Runs an explicit kernel's groups on the host's threads, by loop fission at the barriers. It needs
//! `check_barriers` to have passed.
//!
//! One thread takes a whole group. Each *segment* of statements between barriers becomes a loop over the
//! group's work-items. A value that a later segment needs is computed again there if it is pure, and
//! otherwise waits in its *context array*, which has an element for each work-item. The control around barriers is
//! the same for all of them, so the first work-item's values decide it.
//!
//! ```text
//! x = a[id]                  for id in group: context[id] = a[id]
//! barrier()          =>
//! a[n - id] = x              for id in group: a[n - id] = context[id]
//! ```

use anyjit_ir::{
    ArrayType, Binary, Block, Exit, Function, GridInfo, GroupParams, Label, LoopInfo, Op, Place, Stmt,
    Structured, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::definitions::Definitions;
use crate::analysis::uniformity::{Uniformity, is_shared};
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const ARRAY_PAST_BARRIER: &str = "an array that a work-item makes or chooses cannot last past a barrier";

pub fn work_item_loops(function: &mut Function, context: &mut Context) {
    if context.device.is_host && function.body.any(&|stmt| stmt.op == Op::Groups) {
        let definitions = Definitions::of(function);
        *function =
            rewrite(function, WorkItemLoops { definitions: &definitions, context, group: Group::default() });
    }
}

struct WorkItemLoops<'d, 'f> {
    definitions: &'d Definitions<'f>,
    context: &'d mut Context,
    group: Group,
}

/// The kernel that is being copied.
#[derive(Default)]
struct Group {
    uniformity: Uniformity,
    /// Old values.
    params: GroupParams,
    /// The new values of the group's own ids, and of its sizes.
    ids: [Value; 3],
    sizes: [Value; 3],
    /// The new array for each old value that has one.
    context_arrays: FxHashMap<Value, Value>,
    /// The pure values of the kernel's segments.
    repeatable: FxHashSet<Value>,
    /// For each old scope that the group takes together, its new label and its old results.
    scopes: FxHashMap<Label, (Label, Vec<Value>)>,
}

impl<'f> Pass<'f> for WorkItemLoops<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Groups => r.run_groups(stmt),
            Op::Local(_) => {}
            Op::Slot(_) if r.pass.group.context_arrays.contains_key(&stmt.results[0]) => {}
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

impl<'f> Rewriter<'f, WorkItemLoops<'_, 'f>> {
    fn run_groups(&mut self, kernel: &'f Stmt) {
        let args = self.get_all(&kernel.args);
        let sizes = [args[3], args[4], args[5]];
        // The first dimension varies fastest, so it is the grid's last axis.
        let counts = [2, 1, 0].map(|at| self.b.binary(Binary::Div, args[at], sizes[at]));
        let info = GridInfo { place: Place::Threads, promised: true, coarse: true, ..GridInfo::default() };
        self.plain_grid(info, &counts, |r, indices| {
            let params = kernel.group_params();
            let ids = [2, 1, 0].map(|axis| indices[axis]);
            r.set_all(&params.group, &ids);
            r.set_all(&params.sizes, &sizes);
            r.pass.group =
                Group { uniformity: Uniformity::of(kernel), params, ids, sizes, ..Group::default() };
            r.make_local_arrays(kernel.body());
            r.make_context_arrays(kernel.body());
            r.shared_block(kernel.body(), &[])
        });
    }

    fn make_local_arrays(&mut self, body: &Block) {
        body.walk(&mut |stmt| {
            if let Op::Local(count) = stmt.op {
                let count = match count {
                    Some(count) => self.b.int(count.into()),
                    None => self.get(stmt.args[0]),
                };
                let array = self.b.alloc(self.old.ty(stmt.results[0]).dtype(), &[count]);
                self.set(stmt.results[0], array);
            }
        });
    }

    fn make_context_arrays(&mut self, block: &'f Block) {
        for stmt in &block.stmts {
            if stmt.op.is_pure() {
                self.pass.group.repeatable.insert(stmt.results[0]);
            } else if is_shared(stmt) {
                let phis = if stmt.op.repeats() { stmt.carried() } else { &stmt.results[..] };
                for (at, &phi) in phis.iter().enumerate() {
                    if self.pass.group.uniformity.varies(phi) {
                        let context_array = self.make_context_array(stmt, phi);
                        self.pass
                            .group
                            .context_arrays
                            .extend(stmt.results.get(at).map(|&result| (result, context_array)));
                    }
                }
                stmt.blocks.iter().for_each(|inner| self.make_context_arrays(inner));
            } else if !matches!(stmt.op, Op::Local(_)) {
                for &result in stmt.results.iter().filter(|&&result| is_needed_later(block, stmt, result)) {
                    self.make_context_array(stmt, result);
                }
            }
        }
    }

    fn make_context_array(&mut self, stmt: &Stmt, value: Value) -> Value {
        let mut shape = vec![self.b.product(&self.pass.group.sizes)];
        match stmt.op {
            Op::Slot(count) => shape.push(self.b.int(count.into())),
            _ if self.old.ty(value).is_array() => {
                self.pass.context.refuse(stmt.loc, ARRAY_PAST_BARRIER, "use gpu.private_array")
            }
            _ => {}
        }
        let context_array = self.b.alloc(self.old.ty(value).dtype(), &shape);
        self.pass.group.context_arrays.insert(value, context_array);
        context_array
    }

    /// Runs `body` for each work-item, with its position in the group. `local` has the ids of the loops so
    /// far.
    fn each_item(&mut self, mut local: Vec<Value>, body: &mut dyn FnMut(&mut Self, Value) -> Exit) -> Exit {
        let Some(&size) = self.pass.group.sizes.iter().rev().nth(local.len()) else {
            local.reverse();
            let item = self.enter_item(&local);
            return body(self, item);
        };
        let zero = self.b.int(0);
        self.for_loop(LoopInfo::default(), (zero, size), &[], |r, id, _| {
            r.each_item([local, vec![id]].concat(), body)
        });
        Exit::Yield(Vec::new())
    }

    /// Makes the work-item with these local ids the current one, and gives its position in the group.
    fn enter_item(&mut self, local: &[Value]) -> Value {
        let Group { params, ids, sizes, .. } = self.pass.group;
        let mut item = self.b.int(0);
        for at in (0..3).rev() {
            let first = self.b.mul(ids[at], sizes[at]);
            let before = self.b.mul(item, sizes[at]);
            let global = self.b.add(first, local[at]);
            self.set(params.global[at], global);
            self.set(params.local[at], local[at]);
            item = self.b.add(before, local[at]);
        }
        item
    }

    /// Makes a value of an earlier segment the current work-item's.
    fn recall(&mut self, value: Value, item: Value, recalled: &mut FxHashSet<Value>) {
        if !recalled.insert(value) {
            return;
        }
        if let Some(&context_array) = self.pass.group.context_arrays.get(&value) {
            let own = match self.old.ty(value) {
                // It has been refused, and needs only a stand-in of its type.
                Type::Array(ty) if self.b.ty(context_array) != Type::Array(ArrayType::dense(ty.dtype, 2)) => {
                    let zero = self.b.int(0);
                    self.b.alloc(ty.dtype, &vec![zero; ty.rank()])
                }
                Type::Array(_) => self.b.row(context_array, item),
                _ => self.b.read(context_array, &[item])[0],
            };
            self.set(value, own);
        } else if let Some(stmt) =
            self.pass.definitions.maker(value).filter(|_| self.pass.group.repeatable.contains(&value))
        {
            stmt.args.iter().for_each(|&arg| self.recall(arg, item, recalled));
            let _ = self.copy(stmt);
        }
    }

    /// The new values of some that are the same for the whole group.
    fn as_first_item(&mut self, values: &[Value]) -> Vec<Value> {
        let zero = self.b.int(0);
        let mut recalled = FxHashSet::default();
        self.enter_item(&[zero; 3]);
        values.iter().for_each(|&value| self.recall(value, zero, &mut recalled));
        self.get_all(values)
    }

    /// Sends the varying inputs to their phis' context arrays, and gives the others.
    fn pass_on(&mut self, inputs: &[Value], phis: &[Value]) -> Vec<Value> {
        let (varying, uniform): (Vec<_>, Vec<_>) = inputs
            .iter()
            .copied()
            .zip(phis)
            .partition(|(_, phi)| self.pass.group.context_arrays.contains_key(phi));
        let uniform = self.as_first_item(&uniform.iter().map(|pair| pair.0).collect::<Vec<_>>());
        self.each_item(Vec::new(), &mut |r, item| {
            let mut recalled = FxHashSet::default();
            varying.iter().for_each(|&(input, _)| r.recall(input, item, &mut recalled));
            varying.iter().for_each(|&(input, phi)| r.save(*phi, input, item));
            Exit::Yield(Vec::new())
        });
        uniform
    }

    /// Stores a work-item's value in the context array of `owner`, if that has one.
    fn save(&mut self, owner: Value, value: Value, item: Value) {
        if let Some(&context_array) =
            self.pass.group.context_arrays.get(&owner).filter(|_| !self.old.ty(value).is_array())
        {
            let value = self.get(value);
            self.b.write(context_array, &[item], &[value]);
        }
    }

    /// The phis that have no context arrays, and so stay phis.
    fn uniform(&self, phis: &[Value]) -> Vec<Value> {
        phis.iter().copied().filter(|phi| !self.pass.group.context_arrays.contains_key(phi)).collect()
    }

    /// Copies a block that the group takes together.
    fn shared_block(&mut self, block: &'f Block, phis: &[Value]) -> Exit {
        for stmts in block.stmts.chunk_by(|a, b| !is_shared(a) && !is_shared(b)) {
            match stmts {
                [stmt] if is_shared(stmt) => self.shared(stmt),
                _ => drop(self.each_item(Vec::new(), &mut |r, item| r.segment(stmts, item))),
            }
        }
        match &block.exit {
            Exit::Yield(values) => Exit::Yield(self.pass_on(values, phis)),
            Exit::Break(label, values) => {
                let (label, phis) = self.pass.group.scopes[label].clone();
                Exit::Break(label, self.pass_on(values, &phis))
            }
            other => other.clone(),
        }
    }

    /// Copies a segment for one work-item.
    fn segment(&mut self, stmts: &'f [Stmt], item: Value) -> Exit {
        let is_made_here = |stmt: &&Stmt| !matches!(stmt.op, Op::Slot(_));
        let mut recalled =
            stmts.iter().filter(is_made_here).flat_map(|stmt| stmt.results.iter().copied()).collect();
        for stmt in stmts {
            stmt.each_use(&mut |value| self.recall(value, item, &mut recalled));
            if let Err(exit) = self.statement(stmt) {
                return exit;
            }
            stmt.results.iter().for_each(|&result| self.save(result, result, item));
        }
        Exit::Yield(Vec::new())
    }

    /// Copies a statement that the group takes together. A barrier is no more than the end of a segment.
    fn shared(&mut self, stmt: &'f Stmt) {
        let Some(body) = stmt.blocks.first() else { return };
        let (indices, carried) = (stmt.indices(), stmt.carried());
        let controls = self.as_first_item(stmt.controls());
        let initial = self.pass_on(stmt.initial(), carried);
        let results = self.uniform(&stmt.results);
        let types = self.phi_types(&results);
        let made = match stmt.op {
            Op::If => {
                self.branch(controls[0], &types, |r, truth| r.shared_block(stmt.arm(truth), &stmt.results))
            }
            Op::Scope(old) => self.scope(&types, |r, label| {
                r.pass.group.scopes.insert(old, (label, stmt.results.to_vec()));
                r.shared_block(body, &stmt.results)
            }),
            _ => {
                let mark = self.b.mark_loop();
                let own = [indices, &self.uniform(carried)].concat();
                let params = self.new_phis(&own);
                let exit = self.shared_block(body, carried);
                let block = self.b.block(mark, params, exit);
                self.b.compound(stmt.op.clone(), &[controls, initial].concat(), vec![block], &types)
            }
        };
        self.set_all(&results, &made);
    }
}

/// Whether a value, or a pure one made from it, is used after the end of its segment.
fn is_needed_later(block: &Block, maker: &Stmt, value: Value) -> bool {
    let rest = block.stmts.iter().skip_while(|stmt| !stmt.is(maker));
    let mut derived = vec![value];
    let mut is_later = false;
    let mut is_needed = false;
    for stmt in rest {
        is_later |= is_shared(stmt);
        stmt.each_use(&mut |used| is_needed |= is_later && derived.contains(&used));
        if stmt.op.is_pure() && stmt.args.iter().any(|arg| derived.contains(arg)) {
            derived.push(stmt.results[0]);
        }
    }
    is_needed || block.exit.values().iter().any(|used| derived.contains(used))
}
