//! Lets Ctrl-C in. Outer loops and `while` loops poll on each iteration. An innermost loop that may be
//! long is cut into blocks with a poll between them, so that it can still be vectorised.

use anyjit_ir::{
    Binary, Block, Compare, Exit, Function, Heat, Interval, LoopInfo, Op, Place, Stmt, Structured,
};

use crate::analysis::cost::weight;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// How many iterations of an innermost loop run between polls.
const BLOCK: i64 = 1 << 20;
/// Inside a loop that polls, one that goes round no more often than this need not.
const FEW: i128 = 64;
/// A body of this weight takes much longer than the memory that it sweeps.
const COSTLY: u32 = 32;

pub fn insert_polls(function: &mut Function) {
    *function = rewrite(function, InsertPolls { depth: 0, in_region: false });
    if function.role.is_callee() {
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

struct InsertPolls {
    /// How many loops are around here.
    depth: u32,
    /// The pool polls between the pieces of a region.
    in_region: bool,
}

impl<'f> Pass<'f> for InsertPolls {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Region(Place::Device) => return r.copy_verbatim(stmt),
            Op::Region(_) => {
                let outer = std::mem::replace(&mut r.pass.in_region, true);
                let flow = r.copy(stmt);
                r.pass.in_region = outer;
                return flow;
            }
            _ if !stmt.op.repeats() => return r.copy(stmt),
            // An iteration that makes a new array may take any time.
            Op::For(_) if stmt.results.iter().any(|&result| r.old.ty(result).is_array()) => {
                r.b.effect(Op::Poll, &[])
            }
            Op::For(info) if !has_work(stmt.body()) && info.heat != Heat::Cold && r.may_be_long(stmt) => {
                return r.in_blocks(stmt, info);
            }
            Op::For(_) if !r.is_outer(stmt) => {}
            _ => r.b.effect(Op::Poll, &[]),
        }
        r.pass.depth += 1;
        let flow = r.copy(stmt);
        r.pass.depth -= 1;
        flow
    }
}

/// Whether there is a loop or a region in a block.
fn has_work(block: &Block) -> bool {
    block.any(&|stmt| stmt.op.repeats() || matches!(stmt.op, Op::Region(_)))
}

impl<'f> Rewriter<'f, InsertPolls> {
    /// Whether a loop has enough inside it to poll on each iteration.
    fn is_outer(&mut self, the_loop: &Stmt) -> bool {
        let is_deep =
            |inner: &Stmt| matches!(inner.op, Op::Region(_)) || inner.op.repeats() && has_work(inner.body());
        the_loop.body().any(&is_deep)
            || has_work(the_loop.body()) && (self.pass.depth == 0 || self.most_trips(the_loop) > FEW)
    }

    fn most_trips(&mut self, the_loop: &Stmt) -> i128 {
        let start = self.get(the_loop.start());
        let stop = self.get(the_loop.stop());
        self.b.range(stop).high - self.b.range(start).low
    }

    /// Loops that sweep memory end soon enough, and so do those that count up to the size of some array, unless
    /// each step is costly. Blocks would slow a short inner loop, so that counts only for one that stands alone.
    fn may_be_long(&mut self, the_loop: &Stmt) -> bool {
        let trips = self.most_trips(the_loop);
        let stop = self.get(the_loop.stop());
        let is_size = trips <= 2 * Interval::EXTENT.high && self.b.as_const(stop).is_none();
        let is_alone = self.pass.depth == 0 && !self.pass.in_region;
        trips > BLOCK.into() && (is_alone && is_costly(the_loop) || !is_size && !sweeps_memory(the_loop))
    }

    fn in_blocks(&mut self, the_loop: &'f Stmt, info: LoopInfo) -> Flow {
        let mut initial = self.get_all(&the_loop.args);
        let stop = initial.remove(1);
        let results = self.repeat(&initial, &self.b.types_of(&initial[1..]), |r, done, params| {
            let (start, carried) = (params[0], &params[1..]);
            let goes_on = r.b.compare(Compare::Lt, start, stop);
            r.branch(goes_on, &[], |_, truth| {
                if truth { Exit::Yield(Vec::new()) } else { Exit::Break(done, carried.to_vec()) }
            });
            r.b.effect(Op::Poll, &[]);
            // The end of a block must not wrap around.
            let last_start = r.b.at_most(start, i64::MAX - BLOCK);
            let end = r.b.binary_with(Binary::Add, last_start, BLOCK);
            let end = r.b.min(end, stop);
            let carried = r.for_loop(info, (start, end), carried, |r, index, carried| {
                r.apply(the_loop.body(), &[&[index], carried].concat())
            });
            [end].into_iter().chain(carried).collect()
        });
        self.set_all(&the_loop.results, &results);
        Ok(())
    }
}

fn is_costly(the_loop: &Stmt) -> bool {
    let mut total = 0;
    the_loop.body().walk(&mut |stmt| total += weight(&stmt.op));
    total >= COSTLY || the_loop.any(&|stmt| matches!(stmt.op, Op::Libm(_) | Op::Extern(_)))
}

/// Whether each iteration of a loop goes on to another element.
fn sweeps_memory(the_loop: &Stmt) -> bool {
    let is_independent = matches!(the_loop.op, Op::For(LoopInfo { independent: true, .. }));
    let mut sweeps = is_independent && the_loop.any(&|stmt| stmt.op == Op::Write);
    let mut moving = the_loop.indices().to_vec();
    the_loop.body().walk(&mut |stmt| match stmt.op {
        _ if !stmt.args.iter().any(|arg| moving.contains(arg)) => {}
        Op::Read | Op::Write => {
            let indices = &stmt.args[..stmt.args.len() - usize::from(stmt.op == Op::Write)];
            sweeps |= indices.iter().any(|index| moving.contains(index));
        }
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul, _) | Op::Index(_) => moving.extend(&stmt.results),
        _ => {}
    });
    sweeps
}
