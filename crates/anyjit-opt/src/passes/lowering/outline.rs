//! Moves each region into a function of its own. Equal regions share one.
//!
//! What is left around the regions is mostly tests of shapes, which is long but takes no time. LLVM compiles it
//! ten times sooner without optimising, so the loops that do matter there move out too, as *nests*.

use anyjit_ir::{Block, Exit, Function, FunctionId, Heat, Module, Op, Place, Role, Stmt, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rewrite::Rewriter;

/// Code of up to this many statements is optimised along with any loops near it.
const SHORT: usize = 80;
/// A loop of loops of regions may run very often, and is optimised up to this size.
const MAX_BUSY_NEST: usize = 200;
const MAX_GAP: usize = 12;

pub fn outline(module: &mut Module) {
    let mut outliner =
        Outliner { first: module.functions.len(), made: Vec::new(), known: FxHashMap::default() };
    for function in &mut module.functions {
        let mut body = std::mem::take(&mut function.body);
        body.each_block_mut(&mut |block| outliner.regions(block, function));
        if matches!(function.role, Role::Entry { .. }) && is_skeleton(&body) {
            outliner.nests(&mut body, function);
            function.is_cold = true;
        }
        function.body = body;
    }
    module.functions.extend(outliner.made);
}

/// Whether a statement starts regions, other than as the second choice to doing them in line.
fn is_coarse(stmt: &Stmt) -> bool {
    match (&stmt.op, &stmt.blocks[..]) {
        (Op::Spawn(_) | Op::Launch(..), _) => true,
        (Op::If, [first, _]) if !first.stmts.iter().any(is_coarse) && first.any(&is_warm_loop) => false,
        _ => stmt.blocks.iter().flat_map(|block| &block.stmts).any(is_coarse),
    }
}

fn is_warm_loop(stmt: &Stmt) -> bool {
    stmt.op.repeats() && stmt.op.heat() != Heat::Cold
}

/// Whether a loop's own code is worth optimising.
fn is_busy(stmt: &Stmt) -> bool {
    let is_deep = || {
        stmt.blocks[0].size() <= MAX_BUSY_NEST
            && stmt.blocks[0].any(&|inner| inner.op.repeats() && is_coarse(inner))
    };
    is_warm_loop(stmt) && (!is_coarse(stmt) || is_deep())
}

fn is_skeleton(body: &Block) -> bool {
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

/// Whether a busy loop is inside some statement that can become a nest.
fn is_whole(block: &Block, each: &Stmt) -> bool {
    let holds = |stmt: &&Stmt| stmt.any(&|inner| std::ptr::eq(inner, each));
    block
        .stmts
        .iter()
        .find(holds)
        .is_some_and(|stmt| is_nest(stmt) || stmt.blocks.iter().any(|inner| is_whole(inner, each)))
}

fn is_nest(stmt: &Stmt) -> bool {
    let has_busy_loop = matches!(stmt.op, Op::Scope(_) | Op::If) && !is_coarse(stmt) && stmt.any(&is_busy);
    (is_busy(stmt)
        || has_busy_loop
        || matches!(stmt.op, Op::Scope(_)) && stmt.blocks[0].stmts.iter().any(is_busy))
        && !stmt.breaks_out()
}

/// How many statements, from the nest that is first, to put in one function. Each function costs LLVM time.
fn neighbours(stmts: &[Stmt]) -> usize {
    let (mut count, mut gap) = (1, 0);
    for (at, stmt) in stmts.iter().enumerate().take(MAX_BUSY_NEST) {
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

struct Outliner {
    first: usize,
    made: Vec<Function>,
    known: FxHashMap<String, FunctionId>,
}

impl Outliner {
    fn regions(&mut self, block: &mut Block, function: &Function) {
        let binds = block.stmts.extract_if(.., |stmt| matches!(stmt.op, Op::Bind(_)));
        let binds: FxHashMap<Value, Stmt> = binds.map(|bind| (bind.results[0], bind)).collect();
        for stmt in block.stmts.iter_mut() {
            let Op::Region(place) = stmt.op else { continue };
            let body = stmt.blocks.remove(0);
            let (id, captured) =
                self.function(body, function, if place == Place::Device { Role::Kernel } else { Role::Task });
            let mut accesses = Vec::new();
            for value in captured {
                match binds.get(&value) {
                    Some(Stmt { op: Op::Bind(access), args, .. }) => {
                        accesses.push(*access);
                        stmt.args.extend(args.iter().copied());
                    }
                    _ => stmt.args.push(value),
                }
            }
            stmt.op = if place == Place::Device { Op::Launch(id, accesses.into()) } else { Op::Spawn(id) };
        }
    }

    fn nests(&mut self, block: &mut Block, function: &Function) {
        let mut at = 0;
        while let Some(stmt) = block.stmts.get_mut(at) {
            if is_nest(stmt) {
                let (loc, count) = (stmt.loc, neighbours(&block.stmts[at..]));
                let (stmts, mut later): (Vec<Stmt>, _) =
                    (block.stmts.drain(at..at + count).collect(), FxHashSet::default());
                block.stmts[at..].iter().for_each(|user| user.each_use(&mut |value| _ = later.insert(value)));
                later.extend(block.exit.values());
                let results: Vec<Value> = stmts
                    .iter()
                    .flat_map(|stmt| &stmt.results)
                    .copied()
                    .filter(|result| later.contains(result))
                    .collect();
                let body = Block { params: Vec::new(), stmts, exit: Exit::Yield(results.clone()) };
                let (id, captured) = self.function(body, function, Role::Nest);
                block.stmts.insert(at, Stmt::new(Op::Call(id), &captured, &results, loc));
            } else {
                stmt.blocks.iter_mut().for_each(|inner| self.nests(inner, function));
            }
            at += 1;
        }
    }

    /// Gives the function, and the values from outside that it takes after the block's own parameters.
    fn function(&mut self, body: Block, outer: &Function, role: Role) -> (FunctionId, Vec<Value>) {
        let mut captured = captured(&body, outer);
        captured.sort_by_key(|&value| !matches!(outer.ty(value), Type::Pointer(_)));
        let mut r = Rewriter::new(outer, ());
        let mark = r.b.mark();
        let params = r.new_phis(&[&body.params[..], &captured].concat());
        let exit = r.inline(&body, None);
        let results = body.exit.values().iter().map(|&result| outer.ty(result)).collect();
        let own = r.b.block(mark, params, exit);
        let mut function = r.b.finish(role, own, results);
        function.is_cold = function.role == Role::Task && !function.body.any(&is_warm_loop);
        // Nothing asks any more what may alias, and two regions that differ only in that can be one.
        for value in &mut function.values {
            if let Type::Pointer(pointer) = &mut value.ty {
                pointer.class = 0;
            }
        }
        let id = *self.known.entry(format!("{:?}", Unplaced(&function))).or_insert_with(|| {
            self.made.push(function);
            FunctionId((self.first + self.made.len() - 1) as u32)
        });
        (id, captured)
    }
}

/// The values from outside that a block uses, in the order of their first use.
fn captured(block: &Block, function: &Function) -> Vec<Value> {
    let (mut seen, mut values) = (FxHashSet::from_iter(block.params.iter().copied()), Vec::new());
    for stmt in &block.stmts {
        stmt.each_inner_value(&mut |value| _ = seen.insert(value));
        stmt.each_use(&mut |value| {
            values.extend((function.constant(value).is_none() && seen.insert(value)).then_some(value))
        });
        seen.extend(&stmt.results);
    }
    values
}

/// All that decides a function's code, which leaves out where in the source it came from.
struct Unplaced<'f>(&'f Function);

impl std::fmt::Debug for Unplaced<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut sites = Vec::new();
        self.0.body.walk(&mut |stmt| sites.extend(if let Op::Index(site) = stmt.op { site } else { None }));
        let constants: Vec<_> = self.0.values.iter().filter_map(|value| value.constant).collect();
        write!(f, "{}{sites:?}{constants:?}", self.0)
    }
}
