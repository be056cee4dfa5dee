//! Decides whether an entry is a skeleton, and which of its statements are nests.

use anyjit_ir::{Block, Heat, Op, Stmt};

/// Code of up to this many statements is optimised along with any loops near it.
const SHORT: usize = 80;
/// A loop of loops of regions may run very often, and is optimised up to this size.
const MAX_BUSY_NEST: usize = 200;
/// The most statements between two nests that share a function.
const MAX_GAP: usize = 12;
/// LLVM takes more than linear time in a function's size, so nests share one only up to this many statements.
const MAX_SHARED: usize = 1000;

pub fn is_skeleton(body: &Block) -> bool {
    fn idle_size(block: &Block) -> usize {
        block
            .stmts
            .iter()
            .filter(|stmt| !is_busy(stmt))
            .map(|stmt| 1 + stmt.blocks.iter().map(idle_size).sum::<usize>())
            .sum()
    }
    let is_long = idle_size(body) > SHORT;
    let calls_out = body.any(&|stmt| matches!(stmt.op, Op::Spawn(_) | Op::Launch(..) | Op::Routine(..)));
    if body.any(&is_busy) {
        is_long && !body.any(&|stmt| stmt.op == Op::Loop && is_busy(stmt) && !is_whole(body, stmt))
    } else {
        calls_out
    }
}

pub fn is_nest(stmt: &Stmt) -> bool {
    let has_busy_loop = matches!(stmt.op, Op::Scope(_) | Op::If) && !is_coarse(stmt) && stmt.any(&is_busy);
    (is_busy(stmt)
        || has_busy_loop
        || matches!(stmt.op, Op::Scope(_)) && stmt.body().stmts.iter().any(is_busy))
        && !stmt.breaks_out()
}

/// How many statements, from the nest that is first, to put in one function. Each function costs LLVM time.
pub fn neighbours(stmts: &[Stmt]) -> usize {
    let (mut count, mut gap, mut size) = (1, 0, 0);
    for (at, stmt) in stmts.iter().enumerate().take(MAX_BUSY_NEST) {
        size += stmt.blocks.iter().map(Block::size).sum::<usize>();
        if size > MAX_SHARED {
            break;
        }
        if is_nest(stmt) {
            (count, gap) = (at + 1, 0);
            continue;
        }
        gap += 1;
        if gap > MAX_GAP
            || !stmt.blocks.is_empty()
            || matches!(stmt.op, Op::Slot(_) | Op::Spawn(_) | Op::Launch(..))
        {
            break;
        }
    }
    count
}

/// Whether a statement starts regions, other than as the second choice to doing them in line.
fn is_coarse(stmt: &Stmt) -> bool {
    match (&stmt.op, &stmt.blocks[..]) {
        (Op::Spawn(_) | Op::Launch(..), _) => true,
        (Op::If, [first, _]) if !first.stmts.iter().any(is_coarse) && first.any(&is_warm_loop) => false,
        _ => stmt.blocks.iter().flat_map(|block| &block.stmts).any(is_coarse),
    }
}

pub fn is_warm_loop(stmt: &Stmt) -> bool {
    stmt.op.repeats() && stmt.op.heat() != Heat::Cold
}

/// Whether a loop's own code is worth optimising.
fn is_busy(stmt: &Stmt) -> bool {
    let is_deep = || {
        stmt.body().size() <= MAX_BUSY_NEST
            && stmt.body().any(&|inner| inner.op.repeats() && is_coarse(inner))
    };
    is_warm_loop(stmt) && (!is_coarse(stmt) || is_deep())
}

/// Whether a busy loop is inside some statement that can become a nest.
fn is_whole(block: &Block, the_loop: &Stmt) -> bool {
    let holds = |stmt: &&Stmt| stmt.any(&|inner| inner.is(the_loop));
    block
        .stmts
        .iter()
        .find(holds)
        .is_some_and(|stmt| is_nest(stmt) || stmt.blocks.iter().any(|inner| is_whole(inner, the_loop)))
}
