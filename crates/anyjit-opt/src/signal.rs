//! Gives kernels a way to fail and to print, which every device shares.
//!
//! Two parameters are appended: the *flags* and the *words* of [`anyjit_ir::kernel_state`]. A work-item
//! that fails tries once to swap its site into the flags; if it is the first, it stores its payload.
//! Either way it then ends, so none waits. One that prints claims room for a whole line with one addition.

use anyjit_ir::kernel_state::{FAILURE_FLAG, FIRST_PRINTED_WORD, PRINT_CAPACITY, PRINTED_FLAG};
use anyjit_ir::{
    Atomic, Binary, Builder, Compare, Const, DType, Exit, Function, Label, Op, PointerType, Role, Site, Stmt,
    Structured, Type, Value,
};

use crate::rewrite::{Flow, Pass, Rewriter};

pub fn signal(function: &mut Function) {
    if function.role != Role::Kernel
        || !function.body.any(&|stmt| matches!(stmt.op, Op::Check(_) | Op::Index(Some(_)) | Op::Print(_)))
    {
        return;
    }
    let old = &*function;
    let mut r = Rewriter::new(old, Signal::default());
    let mark = r.b.mark();
    let mut params = r.new_phis(&old.body.params);
    let [flags, words] = [DType::U32, DType::I64]
        .map(|element| r.b.fresh(Type::Pointer(PointerType { element, private: false, class: 0 })));
    params.extend([flags, words]);
    r.pass = Signal { flags, words, end: r.b.label() };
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
struct Signal {
    flags: Value,
    words: Value,
    end: Label,
}

impl<'f> Pass<'f> for Signal {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Check(site) => {
                let args = r.get_all(&stmt.args);
                r.fail_unless(args[0], site, &args[1..]);
            }
            Op::Index(Some(site)) => {
                let args = r.get_all(&stmt.args);
                let (is_negative, from_end) =
                    (r.b.compare_with(Compare::Lt, args[0], 0), r.b.add(args[0], args[1]));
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

impl Rewriter<'_, Signal> {
    fn atomic(&mut self, op: Atomic, flag: usize, operands: &[u32]) -> Value {
        let mut args = vec![self.pass.flags, self.b.int(flag as i64)];
        args.extend(operands.iter().map(|&operand| self.b.constant(Const::int(DType::U32, operand.into()))));
        self.b.emit_one(Op::Atomic(op), &args, Type::Scalar(DType::U32))
    }

    fn store_if(&mut self, condition: Value, first: Value, values: &[Value]) {
        self.branch(condition, &[], |r, truth| {
            for (at, &value) in values.iter().enumerate().filter(|_| truth) {
                let (at, word) = (r.b.binary_with(Binary::Add, first, at as i64), word(&mut r.b, value));
                r.b.effect(Op::Store, &[r.pass.words, at, word]);
            }
            Exit::Yield(Vec::new())
        });
    }

    fn fail_unless(&mut self, holds: Value, site: Site, payload: &[Value]) {
        self.branch(holds, &[], |r, truth| {
            if truth {
                return Exit::Yield(Vec::new());
            }
            let earlier = r.atomic(Atomic::CompareExchange, FAILURE_FLAG, &[0, site.0 + 1]);
            let (is_first, zero) = (r.b.compare_with(Compare::Eq, earlier, 0), r.b.int(0));
            r.store_if(is_first, zero, payload);
            Exit::Break(r.pass.end, Vec::new())
        });
    }

    fn print(&mut self, line: &[Value]) {
        let claimed = self.atomic(Atomic::Add, PRINTED_FLAG, &[line.len() as u32]);
        let claimed = self.b.cast(claimed, DType::I64);
        let fits = self.b.compare_with(Compare::Le, claimed, (PRINT_CAPACITY - line.len()) as i64);
        let first = self.b.binary_with(Binary::Add, claimed, FIRST_PRINTED_WORD as i64);
        self.store_if(fits, first, line);
    }
}

/// A scalar's bits, as they would be in memory, in the low end of a word.
fn word(b: &mut Builder, value: Value) -> Value {
    let bits = match b.dtype(value) {
        DType::F32 => b.emit_one(Op::Bitcast, &[value], Type::Scalar(DType::U32)),
        DType::F64 => b.emit_one(Op::Bitcast, &[value], Type::INDEX),
        _ => value,
    };
    b.cast(bits, DType::I64)
}
