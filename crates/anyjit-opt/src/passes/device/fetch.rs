//! Brings the host's copy of an array up to date before host code uses it, if a device may have it too.
//!
//! A loop that launches nothing fetches once, in front of it, the rows that its indices can reach. Any other
//! access fetches just its own element.

use anyjit_ir::{Access, Binary, Compare, Function, Layout, Module, Op, Place, Role, Stmt, Value, ViewAxis};
use rustc_hash::FxHashSet;

use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn fetch(module: &mut Module, context: &Context) {
    let launches = |function: &Function| function.body.any(&|stmt| stmt.op.place() == Place::Device);
    let callees_launch = module.functions[1..].iter().any(launches);
    for function in &mut module.functions {
        let holds_arguments = context.device.holds_arguments && matches!(function.role, Role::Entry { .. });
        if !(callees_launch || holds_arguments || launches(function)) {
            continue;
        }
        let definitions = Definitions::of(function);
        let (aliases, mut bound) = (Aliases::of(&definitions), FxHashSet::default());
        function.body.walk(&mut |stmt| {
            bound.extend(matches!(stmt.op, Op::Bind(_)).then(|| aliases.class(stmt.args[0])))
        });
        *function = rewrite(
            function,
            Fetch {
                definitions: &definitions,
                aliases,
                bound,
                callees_launch,
                holds_arguments,
                is_current: false,
            },
        );
    }
}

struct Fetch<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases,
    /// The classes of the arrays that go to the device.
    bound: FxHashSet<u32>,
    callees_launch: bool,
    holds_arguments: bool,
    /// Whether the arrays from outside the current statement have been fetched.
    is_current: bool,
}

impl Fetch<'_, '_> {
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

    fn launches(&self, stmt: &Stmt) -> bool {
        stmt.any(&|inner| {
            inner.op.place() == Place::Device || (self.callees_launch && matches!(inner.op, Op::Call(_)))
        })
    }
}

impl<'f> Pass<'f> for Fetch<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let writes = stmt.op.writes();
        match stmt.op {
            // The device has never seen it, so all of it must count as written here.
            Op::Alloc if r.pass.is_current && r.pass.may_be_on_device(stmt.results[0]) => {
                r.copy(stmt)?;
                let array = r.get(stmt.results[0]);
                r.b.effect(Op::Fetch(Access { reads: false, writes: true, replaces: true }), &[array]);
                return Ok(());
            }
            // A loop cannot fetch in advance an array that it takes out of a container.
            Op::Container(_) if r.pass.is_current => {
                r.copy(stmt)?;
                if let Some(&result) = stmt.results.iter().find(|&&result| r.pass.may_be_on_device(result)) {
                    let array = r.get(result);
                    r.b.effect(Op::Fetch(Access { reads: true, writes: true, replaces: false }), &[array]);
                }
                return Ok(());
            }
            // A callee that launches nothing does not say what it writes.
            Op::Call(_) if !r.pass.callees_launch => {
                if !r.pass.is_current {
                    r.fetch_all(stmt);
                }
                r.copy(stmt)?;
                for &result in
                    stmt.results.iter().filter(|&&result| r.pass.may_be_on_device(result)).collect::<Vec<_>>()
                {
                    let array = r.get(result);
                    r.b.effect(Op::Fetch(Access { reads: true, writes: true, replaces: false }), &[array]);
                }
                return Ok(());
            }
            _ if r.pass.is_current => {}
            Op::Region(_) => return r.copy_with_current(stmt),
            Op::Read | Op::Write if r.pass.may_be_on_device(stmt.args[0]) => {
                let args = r.get_all(&stmt.args[..=r.old.ty(stmt.args[0]).array().rank()]);
                let axes: Vec<_> = args[1..].iter().map(|&index| r.b.fixed_axis(index)).collect();
                let element = r.b.view(args[0], &[], &axes);
                r.b.effect(Op::Fetch(Access { reads: !writes, writes, replaces: writes }), &[element]);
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

impl<'f> Rewriter<'f, Fetch<'_, 'f>> {
    fn copy_with_current(&mut self, stmt: &'f Stmt) -> Flow {
        self.pass.is_current = true;
        let flow = self.copy(stmt);
        self.pass.is_current = false;
        flow
    }

    fn fetch_all(&mut self, stmt: &'f Stmt) {
        let (definitions, mut arrays) = (self.pass.definitions, Vec::new());
        let nest = Nest::of(definitions, stmt);
        stmt.each_use(&mut |value| {
            arrays.extend((self.pass.may_be_on_device(value) && !nest.varies(value)).then_some(value))
        });
        arrays.sort_unstable();
        arrays.dedup();
        for array in arrays {
            let reaches = |&arg: &Value| {
                arg == array
                    || (self.old.ty(arg).is_array()
                        && nest.varies(arg)
                        && self.pass.aliases.may_overlap(definitions, arg, array))
            };
            let writes = stmt.any(&|inner| inner.written().iter().any(reaches));
            let part = self.part_used(&nest, stmt, array).unwrap_or_else(|| self.get(array));
            self.b.effect(Op::Fetch(Access { reads: true, writes, replaces: false }), &[part]);
        }
    }

    /// A view that has all the elements of an array that a loop may touch, if only reads and writes use it.
    fn part_used(&mut self, nest: &Nest<'_, 'f>, stmt: &'f Stmt, old: Value) -> Option<Value> {
        let (ty, mut users) = (self.old.ty(old).array(), Vec::new());
        stmt.walk(&mut |inner| users.extend(inner.args.contains(&old).then_some(inner)));
        let mut uses = 0;
        stmt.each_use(&mut |value| uses += usize::from(value == old));
        (uses == users.len()
            && ty.layout == Layout::C
            && users.iter().all(|user| matches!(user.op, Op::Read | Op::Write)))
        .then_some(())?;
        let (array, zero, one) = (self.get(old), self.b.int(0), self.b.int(1));
        let (mut shape, mut axes) = (self.b.shape(array), Vec::new());
        for (axis, extent) in shape.iter_mut().enumerate() {
            let (mut start, mut stop) = (*extent, zero);
            for user in &users {
                let (low, high) = self.reach(nest, user.args[1 + axis], *extent).unwrap_or((zero, *extent));
                (start, stop) =
                    (self.b.binary(Binary::Min, start, low), self.b.binary(Binary::Max, stop, high));
            }
            (start, stop) =
                (self.b.binary(Binary::Max, start, zero), self.b.binary(Binary::Min, stop, *extent));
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
        let (low, high, zero) =
            (self.evaluate(&span.low.value), self.evaluate(&span.high.value), self.b.int(0));
        let tests = [self.holds(&span.low), self.holds(&span.high), self.b.compare(Compare::Le, zero, low)];
        let (holds, stop) = (
            tests.into_iter().reduce(|all, test| self.b.and(all, test))?,
            self.b.binary_with(Binary::Add, high, 1),
        );
        Some((self.b.select(holds, low, zero), self.b.select(holds, stop, extent)))
    }
}
