//! Expands shuffles and ballots into local memory and barriers, on a device that has no subgroups of its own.
//!
//! It needs `linearise` to have run, so that the whole group reaches each.
//!
//! ```text
//! y = shuffle x, lane    =>    words[item] = x; barrier; y = words[first item of the subgroup + lane]; barrier
//! ```

use anyjit_ir::{
    ArrayType, Atomic, Binary, Collective, Const, DType, Function, GroupParams, Op, SUBGROUP_SIZE, Stmt,
    Structured, Type, Value,
};

use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const WORD: Type = Type::Scalar(DType::U32);

pub fn expand_collectives(function: &mut Function, context: &mut Context) {
    if function.body.any(&|stmt| matches!(stmt.op, Op::Collective(_))) {
        *function =
            rewrite(function, ExpandCollectives { is_native: context.device.subgroups, exchange: None });
    }
}

struct ExpandCollectives {
    is_native: bool,
    exchange: Option<Exchange>,
}

/// A local array with a word for each work-item, and this one's place in it.
#[derive(Clone, Copy)]
struct Exchange {
    words: Value,
    item: Value,
    /// That of its subgroup's first lane.
    first: Value,
}

impl<'f> Pass<'f> for ExpandCollectives {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let exchanges =
            |inner: &Stmt| matches!(inner.op, Op::Collective(Collective::Shuffle | Collective::Ballot));
        match (&stmt.op, r.pass.exchange) {
            (Op::Groups, _) if !r.pass.is_native && stmt.any(&exchanges) => r.copy_with_exchange(stmt),
            (Op::Collective(Collective::Barrier), _) => r.b.effect(Op::Barrier, &[]),
            (Op::Collective(Collective::Shuffle), Some(exchange)) => r.shuffle(stmt, exchange),
            (Op::Collective(Collective::Ballot), Some(exchange)) => r.ballot(stmt, exchange),
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

impl<'f> Rewriter<'f, ExpandCollectives> {
    fn copy_with_exchange(&mut self, kernel: &'f Stmt) {
        let args = self.get_all(&kernel.args);
        let mark = self.b.mark_loop();
        let params: Vec<Value> = kernel.body().params.iter().map(|_| self.b.extent_param()).collect();
        self.set_all(&kernel.body().params, &params);
        let GroupParams { local, sizes, .. } = kernel.group_params();
        let (local, sizes) = (self.get_all(&local), self.get_all(&sizes));
        let (zero, count) = (self.b.int(0), self.b.product(&sizes));
        let words =
            self.b.emit_one(Op::Local(None), &[count, zero], Type::Array(ArrayType::dense(DType::U32, 1)));
        let mut item = zero;
        for (&id, &size) in local.iter().zip(&sizes).rev() {
            let before = self.b.mul(item, size);
            item = self.b.add(before, id);
        }
        let first = self.b.binary_with(Binary::And, item, -SUBGROUP_SIZE);
        self.pass.exchange = Some(Exchange { words, item, first });
        let exit = self.inline(kernel.body(), None);
        self.pass.exchange = None;
        let body = self.b.block(mark, params, exit);
        self.b.compound(Op::Groups, &args, vec![body], &[]);
    }

    fn shuffle(&mut self, stmt: &Stmt, Exchange { words, item, first }: Exchange) {
        let (value, lane) = (self.get(stmt.args[0]), self.get(stmt.args[1]));
        self.b.write(words, &[item], &[value]);
        let lane = self.b.cast(lane, DType::I64);
        let source = self.b.add(first, lane);
        self.read_between_barriers(stmt, words, source);
    }

    /// Each lane adds its bit to the first lane's word.
    fn ballot(&mut self, stmt: &Stmt, Exchange { words, item, first }: Exchange) {
        let (vote, none) = (self.get(stmt.args[0]), self.b.zero(DType::U32));
        self.b.write(words, &[item], &[none]);
        self.b.effect(Op::Barrier, &[]);
        self.when(vote, |r| {
            let (one, lane) = (r.b.constant(Const::int(DType::U32, 1)), r.b.cast(item, DType::U32));
            let bit = r.b.binary(Binary::Shl, one, lane);
            r.b.emit_one(Op::Atomic(Atomic::Combine(Binary::Add)), &[words, first, bit], WORD);
        });
        self.read_between_barriers(stmt, words, first);
    }

    fn read_between_barriers(&mut self, stmt: &Stmt, words: Value, at: Value) {
        self.b.effect(Op::Barrier, &[]);
        let word = self.b.read(words, &[at])[0];
        self.b.effect(Op::Barrier, &[]);
        self.set(stmt.results[0], word);
    }
}
