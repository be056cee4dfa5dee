//! Common subexpression elimination for operations on whole arrays, such as the second `a.mean()` or `a[mask]` in a
//! block. The builder does it for scalars.
//!
//! It is legal if nothing between the two writes what they read, and if no result is written or can be told from the
//! other. Cheap elementwise arrays are left alone, as they fuse better with one reader each. It runs before `decompose`.

use anyjit_ir::{Block, Composite, Function, Loc, Op, Stmt, StmtId, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::{Aliases, targets_of};
use crate::analysis::cost::weight;
use crate::analysis::definitions::{Definitions, edges};
use crate::analysis::uniformity::has_barrier;
use crate::context::Context;
use crate::passes::clean::dce;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// An element that costs this much is better stored than computed again.
const COSTLY: u32 = 24;
/// How many operations are remembered, which bounds how much longer an array may live.
const WINDOW: usize = 16;

pub fn cse(function: &mut Function, context: &mut Context) {
    let mut sweeps = 0;
    function.body.walk(&mut |stmt| sweeps += usize::from(matches!(stmt.op, Op::Generate(_) | Op::Grid(_))));
    if sweeps < 2 {
        return;
    }
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let pass = Cse {
        definitions: &definitions,
        unshareable: unshareable_classes(function, &aliases),
        masks: filter_masks(function),
        first_users: first_users(function),
        aliases,
        available: Vec::new(),
        context,
    };
    *function = rewrite(function, pass);
    dce(function);
}

fn filter_masks(function: &Function) -> FxHashSet<Value> {
    let mut masks = FxHashSet::default();
    function
        .body
        .walk(&mut |stmt| masks.extend((stmt.op == Op::Composite(Composite::Filter)).then(|| stmt.args[1])));
    masks
}

/// For each array, the first statement that has it as an argument.
fn first_users(function: &Function) -> FxHashMap<Value, StmtId> {
    let mut users = FxHashMap::default();
    function.body.walk(&mut |stmt| {
        for &array in stmt.args.iter().filter(|&&arg| function.ty(arg).is_array()) {
            users.entry(array).or_insert(stmt.id());
        }
    });
    users
}

/// Those of the arrays that are written after they are made, or are handed on.
fn unshareable_classes(function: &Function, aliases: &Aliases) -> FxHashSet<u32> {
    fn list(
        function: &Function,
        aliases: &Aliases,
        block: &Block,
        making: &[u32],
        found: &mut FxHashSet<u32>,
    ) {
        for stmt in &block.stmts {
            let only_reads = matches!(
                stmt.op,
                Op::Read
                    | Op::Dim(_)
                    | Op::Stride(_)
                    | Op::View(_)
                    | Op::Restride
                    | Op::Composite(_)
                    | Op::Routine(..)
            );
            let written = targets_of(function, stmt).map(|array| aliases.class(array));
            found.extend(written.filter(|class| !making.contains(class)));
            if !only_reads && !matches!(stmt.op, Op::Write | Op::Assign(_)) {
                found.extend(stmt.args.iter().map(|&arg| aliases.class(arg)));
            }
            let own = is_constructor(stmt).then(|| aliases.class(stmt.args[0]));
            for inner in &stmt.blocks {
                list(function, aliases, inner, &[making, own.as_slice()].concat(), found);
            }
        }
    }
    let handed_on = edges(&function.body.stmts).into_iter().map(|edge| edge.input);
    let returned = function.body.exit.values().iter().copied();
    let mut found = handed_on.chain(returned).map(|value| aliases.class(value)).collect();
    list(function, aliases, &function.body, &[], &mut found);
    found
}

/// Whether it is a named operation that stores all of its target, whatever was there.
fn is_constructor(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Composite(Composite::Filter | Composite::Contract | Composite::Pad(_)))
}

struct Cse<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    unshareable: FxHashSet<u32>,
    /// Two filters must have one mask to be fused together.
    masks: FxHashSet<Value>,
    first_users: FxHashMap<Value, StmtId>,
    /// The operations of the current block that still hold, latest last.
    available: Vec<Available>,
    context: &'d mut Context,
}

/// A new statement with its own values numbered from the top down, and the types of those.
type Key = (Stmt, Vec<Type>);

struct Available {
    key: Key,
    /// The old arrays that it reads.
    sources: Vec<Value>,
    results: Vec<Value>,
}

impl<'f> Pass<'f> for Cse<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.blocks.is_empty() && !stmt.op.writes() {
            return r.copy(stmt);
        }
        let Cse { aliases, available, .. } = &mut r.pass;
        let is_changed = |&array: &Value| has_barrier(stmt) || aliases.may_write(stmt, array);
        available.retain(|known| !known.sources.iter().any(is_changed));
        if r.pass.is_candidate(stmt) {
            return r.share(stmt);
        }
        let outer = std::mem::take(&mut r.pass.available);
        let flow = r.copy(stmt);
        r.pass.available = outer;
        flow
    }
}

impl Cse<'_, '_> {
    fn is_candidate(&self, stmt: &Stmt) -> bool {
        let is_shareable = |array: Value| !self.unshareable.contains(&self.aliases.class(array));
        let has_no_effect =
            || !stmt.any(&|inner| inner.op.has_effect() || matches!(inner.op, Op::Service(_)));
        match stmt.op {
            Op::Grid(_) => stmt.is_reduction() && has_no_effect(),
            Op::Generate(_) => {
                let mut cost = 0;
                stmt.body()
                    .walk(&mut |inner| cost += if inner.op.repeats() { COSTLY } else { weight(&inner.op) });
                (cost >= COSTLY || self.masks.contains(&stmt.results[0]))
                    && is_shareable(stmt.results[0])
                    && has_no_effect()
            }
            _ if is_constructor(stmt) => {
                let target = stmt.args[0];
                matches!(self.definitions.operation(target), Some((Op::Alloc, _)))
                    && is_shareable(target)
                    && self.first_users.get(&target) == Some(&stmt.id())
            }
            _ => false,
        }
    }
}

impl<'f> Rewriter<'f, Cse<'_, 'f>> {
    fn share(&mut self, stmt: &'f Stmt) -> Flow {
        let mark = self.b.mark();
        self.copy_verbatim(stmt)?;
        let made: Vec<Value> = if is_constructor(stmt) { vec![stmt.args[0]] } else { stmt.results.to_vec() };
        let copy = self.b.since(mark).last().expect("it has just been copied").clone();
        let key = self.key_of(copy);
        // What one arm of a branch has made is not at hand in the other.
        let is_at_hand = |known: &Available| known.results.iter().all(|&result| self.b.is_visible(result));
        if let Some(known) = self.pass.available.iter().find(|known| known.key == key && is_at_hand(known)) {
            let results = known.results.clone();
            self.b.take(mark);
            self.set_all(&made, &results);
            self.pass.context.remark(stmt.loc, "reuses the result of an equal operation before it");
            return Ok(());
        }
        let mut sources = Vec::new();
        stmt.each_use(&mut |value| sources.extend(self.old.ty(value).is_array().then_some(value)));
        let results = self.get_all(&made);
        self.pass.available.push(Available { key, sources, results });
        if self.pass.available.len() > WINDOW {
            self.pass.available.remove(0);
        }
        Ok(())
    }

    fn key_of(&mut self, mut stmt: Stmt) -> Key {
        if is_constructor(&stmt) {
            // Its name says what it does, so the lowering is left out.
            let target = stmt.args.remove(0);
            stmt.args.extend(self.b.shape(target));
            stmt.results.push(target);
            stmt.blocks.clear();
        }
        let mut numbers = FxHashMap::default();
        let mut types = Vec::new();
        let mut number = |value: Value| {
            numbers.insert(value, Value(u32::MAX - types.len() as u32));
            types.push(self.b.ty(value));
        };
        stmt.results.iter().copied().for_each(&mut number);
        stmt.each_inner_value(&mut number);
        let mut whole = Block { stmts: vec![stmt], ..Block::default() };
        whole.each_block_mut(&mut |block| {
            let mut values: Vec<&mut Value> = block.params.iter_mut().collect();
            values.extend(block.exit.values_mut().into_iter().flatten());
            for inner in &mut block.stmts {
                inner.loc = Loc::default();
                values.extend(inner.args.iter_mut().chain(&mut inner.results));
            }
            for value in values {
                *value = numbers.get(value).copied().unwrap_or(*value);
            }
        });
        (whole.stmts.remove(0), types)
    }
}
