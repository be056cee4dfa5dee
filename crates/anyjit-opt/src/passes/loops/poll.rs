//! Lets Ctrl-C in. Outer loops and `while` loops poll on each iteration. An innermost loop that may be
//! long is cut into blocks with a poll between them, so that it can still be vectorised.

use anyjit_ir::{
    Binary, Block, Compare, Exit, Function, Heat, Interval, LoopInfo, Op, Place, Role, Stmt, Structured,
    Value,
};

use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const BLOCK: i64 = 1 << 20;
/// Inside a loop that polls, one that goes round no more often than this need not.
const FEW: i128 = 64;

pub fn poll(function: &mut Function) {
    *function = rewrite(function, Poll { depth: 0, is_on_device: false });
    if function.role == Role::Callee {
        let loc = function.body.stmts.first().map(|stmt| stmt.loc).unwrap_or_default();
        function.body.stmts.insert(0, Stmt::new(Op::Poll, &[], &[], loc));
    }
    move_inside(&mut function.body);
}

/// A poll was put in front of each loop that needs one, and belongs inside it.
fn move_inside(block: &mut Block) {
    block.stmts.iter_mut().flat_map(|stmt| &mut stmt.blocks).for_each(move_inside);
    for at in (1..block.stmts.len()).rev() {
        if block.stmts[at - 1].op == Op::Poll
            && block.stmts[at].op.repeats()
            && block.stmts[at - 1].loc == block.stmts[at].loc
        {
            let poll = block.stmts.remove(at - 1);
            block.stmts[at - 1].blocks[0].stmts.insert(0, poll);
        }
    }
}

struct Poll {
    depth: u32,
    is_on_device: bool,
}

impl<'f> Pass<'f> for Poll {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if r.pass.is_on_device || !(stmt.op.repeats() || matches!(stmt.op, Op::Region(_))) {
            return r.copy(stmt);
        }
        let (depth, body) = (r.pass.depth, &stmt.blocks[0]);
        let has_loop =
            |block: &Block| block.any(&|inner| inner.op.repeats() || matches!(inner.op, Op::Region(_)));
        let is_deep = body.any(&|inner| {
            inner.blocks.iter().any(has_loop) && inner.op.repeats() || matches!(inner.op, Op::Region(_))
        });
        match stmt.op {
            Op::For(_) if stmt.results.iter().any(|&result| r.old.ty(result).is_array()) => {
                r.b.effect(Op::Poll, &[])
            }
            Op::For(info) if !has_loop(body) && info.heat != Heat::Cold && r.may_be_long(stmt) => {
                return r.in_blocks(stmt, info);
            }
            Op::For(_) if !(is_deep || has_loop(body) && (depth == 0 || r.most_trips(stmt) > FEW)) => {}
            Op::Region(place) => r.pass.is_on_device = place == Place::Device,
            _ => r.b.effect(Op::Poll, &[]),
        }
        r.pass.depth += u32::from(stmt.op.repeats());
        let flow = r.copy(stmt);
        (r.pass.depth, r.pass.is_on_device) = (depth, false);
        flow
    }
}

impl<'f> Rewriter<'f, Poll> {
    fn most_trips(&mut self, each: &Stmt) -> i128 {
        let (start, stop) = (self.get(each.args[0]), self.get(each.args[1]));
        self.b.range(stop).high - self.b.range(start).low
    }

    /// Loops that sweep memory end soon enough.
    fn may_be_long(&mut self, each: &Stmt) -> bool {
        let (trips, stop) = (self.most_trips(each), self.get(each.args[1]));
        let (mut moving, mut sweeps) = (vec![each.blocks[0].params[0]], false);
        each.blocks[0].walk(&mut |stmt| match stmt.op {
            _ if !stmt.args.iter().any(|arg| moving.contains(arg)) => {}
            Op::Read | Op::Write => {
                let indices = &stmt.args[..stmt.args.len() - usize::from(stmt.op == Op::Write)];
                sweeps |= indices.iter().any(|index| moving.contains(index));
            }
            Op::Binary(Binary::Add | Binary::Sub | Binary::Mul, _) | Op::Index(_) => {
                moving.extend(&stmt.results)
            }
            _ => {}
        });
        !sweeps
            && !matches!(each.op, Op::For(LoopInfo { independent: true, .. }) if each.any(&|stmt| stmt.op == Op::Write))
            && trips > BLOCK.into()
            && (trips > 2 * Interval::EXTENT.high || self.b.as_const(stop).is_some())
    }

    fn in_blocks(&mut self, each: &'f Stmt, info: LoopInfo) -> Flow {
        let (body, args) = (&each.blocks[0], self.get_all(&each.args));
        let (label, types, stop) = (self.b.label(), self.b.types_of(&args[2..]), args[1]);
        let (outer, mark) = (self.b.mark(), self.b.mark_loop());
        let initial = [&args[..1], &args[2..]].concat();
        let params = self.b.fresh_like(&initial);
        let (start, carried) = (params[0], &params[1..]);
        let goes_on = self.b.compare(Compare::Lt, start, stop);
        self.branch(goes_on, &[], |_, truth| {
            if truth { Exit::Yield(Vec::new()) } else { Exit::Break(label, carried.to_vec()) }
        });
        self.b.effect(Op::Poll, &[]);
        let last_start = self.b.binary_with(Binary::Min, start, i64::MAX - BLOCK);
        let end = self.b.binary_with(Binary::Add, last_start, BLOCK);
        let end = self.b.binary(Binary::Min, end, stop);
        let carried = self.for_loop(info, (start, end), carried, |r, index, carried| {
            r.apply(body, &[&[index], carried].concat())
        });
        let next: Vec<Value> = [end].into_iter().chain(carried).collect();
        let block = self.b.block(mark, params, Exit::Yield(next));
        self.b.compound(Op::Loop, &initial, vec![block], &[]);
        let scope = self.b.block(outer, Vec::new(), Exit::Unreachable);
        let results = self.b.compound(Op::Scope(label), &[], vec![scope], &types);
        self.set_all(&each.results, &results);
        Ok(())
    }
}
