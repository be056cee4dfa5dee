//! Gives kernels a way to fail and to print, which every device shares.
//!
//! Two parameters are appended: the *flags* and the *words* of [`anyjit_ir::kernel_state`]. A work-item
//! that fails tries once to swap its site into the flags; if it is the first, it stores its payload.
//! Either way it then ends, so none waits. One that prints claims room for a whole line with one addition.
//!
//! In a kernel with barriers, ending would strand the others. There a work-item that fails tells its group
//! and skips its statements, up to the next that the group takes together. At that the whole group ends.
//!
//! The host reads the flags after each launch that may fail. In a GPU's program that only launches, it goes on instead,
//! and each kernel begins with a *guard*: it does nothing if the flags before its own show a failure.

use anyjit_ir::kernel_state::{
    EARLIER_FAILURE_FLAG, FAILURE_FLAG, FIRST_PRINTED_WORD, PRINT_CAPACITY, PRINTED_FLAG,
};
use anyjit_ir::{
    Atomic, Binary, Compare, Const, DType, Exit, Function, Label, Module, Op, Role, Service, Site, Space,
    Stmt, Structured, Type, Value,
};

use super::words::to_word;
use crate::analysis::uniformity::{has_barrier, is_shared};
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter};

pub fn lower_device_errors(module: &mut Module, context: &mut Context) {
    let has_guards = context.device.is_gpu && may_defer_failures(module);
    for kernel in module.functions.iter_mut().filter(|function| function.role == Role::Kernel) {
        if has_guards || may_fail(kernel) || kernel.body.any(&|stmt| matches!(stmt.op, Op::Print(_))) {
            lower(kernel, has_guards);
        }
    }
}

fn may_fail(kernel: &Function) -> bool {
    kernel.body.any(&|stmt| stmt.op.is_check())
}

/// Whether a loop launches a kernel that may fail, and nobody could tell that the host had gone on after that.
fn may_defer_failures(module: &Module) -> bool {
    let launches_a_check =
        |stmt: &Stmt| matches!(stmt.op, Op::Launch(id, _) if may_fail(&module.functions[id.index()]));
    let does_in_loop =
        |function: &Function| function.body.any(&|stmt| stmt.op.repeats() && stmt.any(&launches_a_check));
    let is_unseen = |function: &Function| match function.role {
        Role::Kernel => !function.body.any(&|stmt| matches!(stmt.op, Op::Print(_))),
        Role::Entry { .. } | Role::Nest => !function.body.any(&|stmt| !only_drives_device(&stmt.op)),
        _ => false,
    };
    module.functions.iter().any(does_in_loop) && module.functions.iter().all(is_unseen)
}

/// A fetch reads the flags first.
fn only_drives_device(op: &Op) -> bool {
    use Service::{DeviceGroupLimit, DeviceLanes, DeviceLeastWork, DeviceWorkers};
    !op.has_effect()
        || op.is_check()
        || matches!(
            op,
            Op::Launch(..) | Op::Fetch(_) | Op::Call(_) | Op::Retain | Op::Release | Op::Poll | Op::Loop
        )
        || matches!(op, Op::Service(DeviceGroupLimit | DeviceLanes | DeviceLeastWork | DeviceWorkers))
}

fn lower(function: &mut Function, has_guard: bool) {
    let old = &*function;
    let mut r = Rewriter::new(old, LowerDeviceErrors::default());
    let mark = r.b.mark();
    let mut params = r.new_phis(&old.body.params);
    let [flags, words] =
        [DType::U32, DType::I64].map(|element| r.b.fresh(Type::pointer(element, Space::Global)));
    params.extend([flags, words]);
    r.pass = LowerDeviceErrors { flags, words, end: r.b.label(), ..LowerDeviceErrors::default() };
    if has_guard {
        r.guard();
    }
    if may_fail(old) && old.body.stmts.iter().any(has_barrier) {
        r.start_group();
    }
    let exit = r.inline(&old.body, None);
    let mut scope = r.b.block(mark, Vec::new(), exit);
    let end = r.pass.end;
    scope.each_block_mut(&mut |block| {
        if let Exit::Unreachable = block.exit {
            block.exit = Exit::Break(end, Vec::new());
        }
    });
    r.b.compound(Op::Scope(end), &[], vec![scope], &[]);
    let body = r.b.block(mark, params, Exit::Yield(Vec::new()));
    *function = r.b.finish(Role::SignallingKernel, body, Vec::new());
}

#[derive(Default)]
struct LowerDeviceErrors {
    flags: Value,
    words: Value,
    /// The scope around the whole kernel.
    end: Label,
    /// Only in a kernel with barriers.
    failed: Option<Failed>,
    /// Whether one may have failed since the group last looked.
    is_in_doubt: bool,
    /// Inside a statement that a work-item takes alone: where a failure leaves it, and with what.
    escape: Option<(Label, Vec<Value>)>,
}

/// Pointers to two flags.
#[derive(Clone, Copy)]
struct Failed {
    /// Whether this work-item has failed.
    own: Value,
    /// Whether any of its group has.
    shared: Value,
}

impl<'f> Pass<'f> for LowerDeviceErrors {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            _ if r.pass.failed.is_some() && r.pass.escape.is_none() && !stmt.op.is_pure() => {
                return r.in_group(stmt);
            }
            Op::Check(site) => {
                let args = r.get_all(&stmt.args);
                r.fail_unless(args[0], site, &args[1..]);
            }
            Op::Index(Some(site)) => {
                let args = r.get_all(&stmt.args);
                let is_negative = r.b.compare_with(Compare::Lt, args[0], 0);
                let from_end = r.b.add(args[0], args[1]);
                let index = r.b.select(is_negative, from_end, args[0]);
                let [unsigned, extent] = [index, args[1]].map(|value| r.b.cast(value, DType::U64));
                let is_inside = r.b.compare(Compare::Lt, unsigned, extent);
                r.fail_unless(is_inside, site, &args);
                r.set(stmt.results[0], index);
            }
            Op::Print(site) => {
                let line =
                    [vec![r.b.int(site.0.into()), r.b.int(stmt.args.len() as i64)], r.get_all(&stmt.args)]
                        .concat();
                r.print(&line);
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

impl<'f> Rewriter<'f, LowerDeviceErrors> {
    /// A kernel that may fail has flags of its own, and hands an earlier failure on in them.
    fn guard(&mut self) {
        let flags = self.pass.flags;
        let [earlier, own] = [EARLIER_FAILURE_FLAG, FAILURE_FLAG as i64].map(|at| self.b.int(at));
        let site = self.b.emit_one(Op::Load, &[flags, earlier], Type::Scalar(DType::U32));
        let has_failed = self.b.compare_with(Compare::Ne, site, 0);
        if may_fail(self.old) {
            self.when(has_failed, |r| r.b.effect(Op::Store, &[flags, own, site]));
        }
        self.break_if(has_failed, self.pass.end, &[]);
    }

    /// Makes and clears the two flags of a kernel with barriers.
    fn start_group(&mut self) {
        let (zero, clear) = (self.b.int(0), self.b.zero(DType::U32));
        let [own, shared] =
            [(Op::Slot(1), Space::Private), (Op::Local(Some(1)), Space::Local)].map(|(op, space)| {
                let flag = self.b.emit_one(op, &[], Type::pointer(DType::U32, space));
                self.b.effect(Op::Store, &[flag, zero, clear]);
                flag
            });
        self.b.effect(Op::Barrier, &[]);
        self.pass.failed = Some(Failed { own, shared });
    }

    fn is_clear(&mut self, flag: Value) -> Value {
        let zero = self.b.int(0);
        let held = self.b.emit_one(Op::Load, &[flag, zero], Type::Scalar(DType::U32));
        self.b.compare_with(Compare::Eq, held, 0)
    }

    /// Copies a statement of a block that the group takes together.
    fn in_group(&mut self, stmt: &'f Stmt) -> Flow {
        let Failed { own, shared } = self.pass.failed.expect("the kernel has barriers");
        let may_fail = stmt.has_check();
        if is_shared(stmt) {
            let was_in_doubt = std::mem::take(&mut self.pass.is_in_doubt);
            if was_in_doubt {
                self.b.effect(Op::Barrier, &[]);
                let is_clear = self.is_clear(shared);
                // Nobody may fail anew until all have looked.
                self.b.effect(Op::Barrier, &[]);
                let has_failed = self.b.not(is_clear);
                self.break_if(has_failed, self.pass.end, &[]);
            }
            self.pass.is_in_doubt = may_fail && stmt.op.repeats();
            let flow = if was_in_doubt && stmt.op == Op::Barrier { Ok(()) } else { self.copy(stmt) };
            self.pass.is_in_doubt = may_fail;
            return flow;
        }
        if !(may_fail || self.pass.is_in_doubt) || matches!(stmt.op, Op::Slot(_) | Op::Local(_)) {
            return self.alone(stmt, None);
        }
        let types = self.phi_types(&stmt.results);
        let blanks: Vec<Value> = types.iter().map(|&ty| self.b.emit_one(Op::Blank, &[], ty)).collect();
        let runs = if self.pass.is_in_doubt { self.is_clear(own) } else { self.b.bool(true) };
        let results = self.scope(&types, |r, escape| {
            let skips = r.b.not(runs);
            r.break_if(skips, escape, &blanks);
            match r.alone(stmt, Some((escape, blanks.clone()))) {
                Ok(()) => Exit::Yield(r.get_all(&stmt.results)),
                Err(exit) => exit,
            }
        });
        self.set_all(&stmt.results, &results);
        self.pass.is_in_doubt = true;
        Ok(())
    }

    /// Copies a statement that a work-item takes alone. With no escape it cannot fail.
    fn alone(&mut self, stmt: &'f Stmt, escape: Option<(Label, Vec<Value>)>) -> Flow {
        self.pass.escape = escape.or(Some((self.pass.end, Vec::new())));
        let flow = LowerDeviceErrors::stmt(self, stmt);
        self.pass.escape = None;
        flow
    }

    fn atomic(&mut self, op: Atomic, flag: usize, operands: &[u32]) -> Value {
        let mut args = vec![self.pass.flags, self.b.int(flag as i64)];
        args.extend(operands.iter().map(|&operand| self.b.constant(Const::int(DType::U32, operand.into()))));
        self.b.emit_one(Op::Atomic(op), &args, Type::Scalar(DType::U32))
    }

    /// Stores values in the words from `first` on.
    fn store_if(&mut self, condition: Value, first: Value, values: &[Value]) {
        self.when(condition, |r| {
            for (offset, &value) in values.iter().enumerate() {
                let at = r.b.binary_with(Binary::Add, first, offset as i64);
                let word = to_word(&mut r.b, value);
                r.b.effect(Op::Store, &[r.pass.words, at, word]);
            }
        });
    }

    fn fail_unless(&mut self, holds: Value, site: Site, payload: &[Value]) {
        self.branch(holds, &[], |r, truth| {
            if truth {
                return Exit::Yield(Vec::new());
            }
            let earlier = r.atomic(Atomic::CompareExchange, FAILURE_FLAG, &[0, site.0 + 1]);
            let is_first = r.b.compare_with(Compare::Eq, earlier, 0);
            let zero = r.b.int(0);
            r.store_if(is_first, zero, payload);
            let one = r.b.constant(Const::int(DType::U32, 1));
            if let Some(Failed { own, shared }) = r.pass.failed {
                [own, shared].into_iter().for_each(|flag| r.b.effect(Op::Store, &[flag, zero, one]));
            }
            let (label, values) = r.pass.escape.clone().unwrap_or((r.pass.end, Vec::new()));
            Exit::Break(label, values)
        });
    }

    fn print(&mut self, line: &[Value]) {
        let claimed = self.atomic(Atomic::Combine(Binary::Add), PRINTED_FLAG, &[line.len() as u32]);
        let claimed = self.b.cast(claimed, DType::I64);
        let fits = self.b.compare_with(Compare::Le, claimed, (PRINT_CAPACITY - line.len()) as i64);
        let first = self.b.binary_with(Binary::Add, claimed, FIRST_PRINTED_WORD as i64);
        self.store_if(fits, first, line);
    }
}
