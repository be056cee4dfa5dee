//! Gives kernels a way to fail and to print, which every device shares.
//!
//! Two parameters are appended: the *flags* and the *words* of [`anyjit_ir::kernel_state`]. A work-item
//! that fails tries once to swap its site into the flags; if it is the first, it stores its payload.
//! Either way it then ends, so none waits. One that prints claims room for a whole line with one addition.
//!
//! In a kernel with barriers, ending would strand the others. There a work-item that fails tells its group
//! and skips its statements, up to the next that the group takes together. At that the whole group ends.

use anyjit_ir::kernel_state::{FAILURE_FLAG, FIRST_PRINTED_WORD, PRINT_CAPACITY, PRINTED_FLAG};
use anyjit_ir::{
    Atomic, Binary, Builder, Compare, Const, DType, Exit, Function, Label, Op, Role, Site, Space, Stmt,
    Structured, Type, Value,
};

use crate::analysis::uniformity::{has_barrier, is_shared};
use crate::rewrite::{Flow, Pass, Rewriter};

pub fn lower_device_errors(function: &mut Function) {
    if function.role != Role::Kernel
        || !function.body.any(&|stmt| stmt.op.is_check() || matches!(stmt.op, Op::Print(_)))
    {
        return;
    }
    let old = &*function;
    let mut r = Rewriter::new(old, LowerDeviceErrors::default());
    let mark = r.b.mark();
    let mut params = r.new_phis(&old.body.params);
    let [flags, words] =
        [DType::U32, DType::I64].map(|element| r.b.fresh(Type::pointer(element, Space::Global)));
    params.extend([flags, words]);
    r.pass = LowerDeviceErrors { flags, words, end: r.b.label(), ..LowerDeviceErrors::default() };
    if old.body.stmts.iter().any(has_barrier) {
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
    /// Makes and clears the two flags of a kernel with barriers.
    fn start_group(&mut self) {
        let (zero, clear) = (self.b.int(0), self.b.zero(DType::U32));
        let [own, shared] =
            [(Op::Slot(1), Space::Private), (Op::Local(1), Space::Local)].map(|(op, space)| {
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

/// A scalar's bits, as they would be in memory, in the low end of a word.
pub(super) fn to_word(b: &mut Builder, value: Value) -> Value {
    let bits = match b.dtype(value) {
        DType::F32 => b.bitcast(value, DType::U32),
        DType::F64 => b.bitcast(value, DType::I64),
        _ => value,
    };
    b.cast(bits, DType::I64)
}
