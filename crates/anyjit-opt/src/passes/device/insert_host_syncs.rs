//! Brings the host's copy of an array up to date before host code uses it, if a device may have it too.
//!
//! A loop that launches nothing fetches once, in front of it, the rows that its indices can reach. Any other
//! access fetches just its own element. A C function may look at any argument, so all are synced before it.

use anyjit_ir::{Access, Binary, Compare, Function, Layout, Module, Op, Place, Role, Stmt, Value, ViewAxis};
use rustc_hash::FxHashSet;

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::require;
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn insert_host_syncs(module: &mut Module, context: &Context) {
    let launches = |function: &Function| function.body.any(&|stmt| stmt.op.place() == Place::Device);
    let callees_launch = module.functions[1..].iter().any(launches);
    let callees_call_c =
        module.functions[1..].iter().any(|callee| callee.body.any(&|stmt| stmt.op == Op::Foreign));
    for function in &mut module.functions {
        let is_entry = matches!(function.role, Role::Entry { .. });
        let holds_arguments = is_entry && (context.device.holds_arguments || context.resumes_on_device);
        if !(callees_launch || holds_arguments || launches(function)) {
            continue;
        }
        let definitions = Definitions::of(function);
        let aliases = Aliases::of(&definitions);
        let mut bound = FxHashSet::default();
        function.body.walk(&mut |stmt| {
            bound.extend(matches!(stmt.op, Op::Bind(_)).then(|| aliases.class(stmt.array())))
        });
        let pass = InsertHostSyncs {
            definitions: &definitions,
            aliases,
            bound,
            callees_launch,
            callees_call_c,
            holds_arguments,
            is_current: false,
        };
        *function = rewrite(function, pass);
    }
}

struct InsertHostSyncs<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    /// The classes of the arrays that go to the device.
    bound: FxHashSet<u32>,
    /// Whether any function but the entry uses the device. Any array may then be there.
    callees_launch: bool,
    callees_call_c: bool,
    /// Whether the arguments may begin on the device.
    holds_arguments: bool,
    /// Whether the arrays from outside the current statement have been fetched.
    is_current: bool,
}

impl InsertHostSyncs<'_, '_> {
    fn may_be_on_device(&self, value: Value) -> bool {
        let is_handle = matches!(self.definitions.operation(value), Some((Op::Container(_), [])));
        let is_slot = matches!(self.definitions.operation(value), Some((Op::Slot(_), _)));
        self.definitions.function.ty(value).is_array()
            && !is_slot
            && !is_handle
            && (self.callees_launch
                || self.holds_arguments
                || self.bound.contains(&self.aliases.class(value)))
    }

    fn calls_c(&self, stmt: &Stmt) -> bool {
        stmt.any(&|inner| inner.op == Op::Foreign || (self.callees_call_c && matches!(inner.op, Op::Call(_))))
    }

    /// Whether the device may be used while a statement runs. A callback can use an argument that lives there.
    fn launches(&self, stmt: &Stmt) -> bool {
        if self.holds_arguments && matches!(stmt.op, Op::For(_) | Op::Loop) && self.calls_c(stmt) {
            return true;
        }
        stmt.any(&|inner| {
            inner.op.place() == Place::Device || (self.callees_launch && matches!(inner.op, Op::Call(_)))
        })
    }
}

impl<'f> Pass<'f> for InsertHostSyncs<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            // The device has never seen it, so all of it must count as written here.
            Op::Alloc if r.pass.is_current => return r.copy_and_fetch(stmt, Access::REPLACES),
            // A loop cannot fetch in advance an array that it takes out of a container.
            Op::Container(_) if r.pass.is_current => return r.copy_and_fetch(stmt, Access::UPDATES),
            // A callee that launches nothing does not say what it writes.
            Op::Call(_) if !r.pass.callees_launch => {
                if !r.pass.is_current {
                    r.fetch_all(stmt);
                }
                return r.copy_and_fetch(stmt, Access::UPDATES);
            }
            _ if r.pass.is_current => {}
            Op::Region(_) => return r.copy_with_current(stmt),
            Op::Read | Op::Write if r.pass.may_be_on_device(stmt.array()) => {
                let args = r.get_all(&stmt.args[..=r.old.ty(stmt.array()).array().rank()]);
                let axes: Vec<_> = args[1..].iter().map(|&index| r.b.fixed_axis(index)).collect();
                let element = r.b.view(args[0], &[], &axes);
                let access = if stmt.op == Op::Write { Access::REPLACES } else { Access::READS };
                r.b.effect(Op::Fetch(access), &[element]);
            }
            _ if (stmt.op.repeats() || matches!(stmt.op, Op::Print(_) | Op::Routine(..) | Op::Foreign))
                && !r.pass.launches(stmt) =>
            {
                r.fetch_all(stmt);
                return r.copy_with_current(stmt);
            }
            _ => {}
        }
        r.copy(stmt)
    }
}

impl<'f> Rewriter<'f, InsertHostSyncs<'_, 'f>> {
    fn copy_with_current(&mut self, stmt: &'f Stmt) -> Flow {
        self.pass.is_current = true;
        let flow = self.copy(stmt);
        self.pass.is_current = false;
        flow
    }

    /// Copies a statement, and fetches the arrays that it gives.
    fn copy_and_fetch(&mut self, stmt: &'f Stmt, access: Access) -> Flow {
        self.copy(stmt)?;
        for &result in &stmt.results {
            if self.pass.may_be_on_device(result) {
                let array = self.get(result);
                self.b.effect(Op::Fetch(access), &[array]);
            }
        }
        Ok(())
    }

    /// Fetches, in front of a statement, what it may use of the arrays from outside it.
    fn fetch_all(&mut self, stmt: &'f Stmt) {
        if self.pass.calls_c(stmt) {
            self.b.effect(Op::SyncArguments, &[]);
        }
        let nest = Nest::of(self.pass.definitions, stmt);
        let mut arrays = nest.outer_arrays(stmt);
        arrays.retain(|&array| self.pass.may_be_on_device(array));
        for array in arrays {
            let reaches =
                |&arg: &Value| arg == array || nest.varies(arg) && self.pass.aliases.may_overlap(arg, array);
            let writes = stmt.any(&|inner| inner.written().any(|arg| reaches(&arg)));
            let part = self.part_used(&nest, stmt, array).unwrap_or_else(|| self.get(array));
            self.b.effect(Op::Fetch(if writes { Access::UPDATES } else { Access::READS }), &[part]);
        }
    }

    /// A view that has all the elements of an array that a loop may touch, if only reads and writes use it.
    fn part_used(&mut self, nest: &Nest<'_, 'f>, stmt: &'f Stmt, old: Value) -> Option<Value> {
        let users = stmt.find_all(|inner| inner.args.contains(&old));
        require(
            stmt.count_uses(old) == users.len()
                && users.iter().all(|user| matches!(user.op, Op::Read | Op::Write)),
        )?;
        require(self.old.ty(old).array().layout == Layout::C)?;
        let (array, zero, one) = (self.get(old), self.b.int(0), self.b.int(1));
        let (mut shape, mut axes) = (self.b.shape(array), Vec::new());
        for (axis, extent) in shape.iter_mut().enumerate() {
            let (mut start, mut stop) = (*extent, zero);
            for user in &users {
                let (low, high) = self.reach(nest, user.args[1 + axis], *extent).unwrap_or((zero, *extent));
                (start, stop) = (self.b.min(start, low), self.b.max(stop, high));
            }
            (start, stop) = (self.b.max(start, zero), self.b.min(stop, *extent));
            *extent = self.b.sub(stop, start);
            axes.push(ViewAxis { start, step: one, walker: Some(axis as u8) });
        }
        Some(self.b.view(array, &shape, &axes))
    }

    /// The least that an index can be, and one more than the greatest.
    fn reach(&mut self, nest: &Nest<'_, 'f>, index: Value, extent: Value) -> Option<(Value, Value)> {
        // A checked index is itself, as long as it is never negative.
        let unchecked = match nest.definitions.operation(index) {
            Some((Op::Index(_), &[own, _])) if nest.varies(index) => own,
            _ => index,
        };
        let span = nest.span(&nest.exact(unchecked))?;
        let low = self.evaluate(&span.low.value);
        let high = self.evaluate(&span.high.value);
        let zero = self.b.int(0);
        let tests = [self.holds(&span.low), self.holds(&span.high), self.b.compare(Compare::Le, zero, low)];
        let holds = self.b.all_of(tests);
        let stop = self.b.binary_with(Binary::Add, high, 1);
        Some((self.b.select(holds, low, zero), self.b.select(holds, stop, extent)))
    }
}
