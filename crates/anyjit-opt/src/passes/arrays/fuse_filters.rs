//! Fuses a filter into the reductions that read it, so that `a[mask].sum()` makes no array. Each reduction sweeps the
//! whole mask instead, and skips what is not chosen.
//!
//! That is legal if the reduction uses its index only to read filters of one mask, and if nothing writes to that or to
//! their sources in between. It runs after `cse`, which gives such filters one length, and before `decompose`.
//!
//! ```text
//! t = filter(mask, a)
//! s = sum(t[k] for k in grid(len(t)))    =>    s = sum(a[i] for i in grid(len(a)) if mask[i])
//! ```

use anyjit_ir::{
    Block, Compare, Composite, Exit, Function, Op, Place, Stmt, StmtId, Structured, Value, Values,
};
use rustc_hash::FxHashMap;

use super::fuse;
use crate::analysis::alias::Aliases;
use crate::analysis::cost::weight;
use crate::analysis::definitions::Definitions;
use crate::analysis::require;
use crate::context::Context;
use crate::passes::clean::dce;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// With more work than this for an element, a sparse mask would make the sweeps cost more than the filter.
const MAX_WEIGHT: u32 = 96;

pub fn fuse_filters(function: &mut Function, context: &mut Context) {
    if !function.body.any(&is_filter) {
        return;
    }
    // The elementwise steps between a filter and its reduction must be in the reduction. If no filter is fused, those
    // are left for `fuse`, which then sees more.
    let remarks = context.remarks.len();
    let mut fused = function.clone();
    fuse(&mut fused, context);
    dce(&mut fused);
    match without_filters(&fused, context) {
        Some(rewritten) => *function = rewritten,
        None => context.remarks.truncate(remarks),
    }
}

fn without_filters(function: &Function, context: &mut Context) -> Option<Function> {
    let definitions = Definitions::of(function);
    let mut finder =
        Finder { aliases: Aliases::of(&definitions), definitions: &definitions, found: Vec::new() };
    finder.block(&function.body);
    let mut found = finder.found;
    // A reduction is fused only if all the filters that it reads are.
    loop {
        let targets: Vec<Value> = found.iter().map(|each| each.filter.args[0]).collect();
        let is_whole =
            |reader: &&Stmt| indexed_reads(reader).iter().all(|read| targets.contains(&read.args[0]));
        found.retain(|each| each.readers.iter().all(is_whole));
        if found.len() == targets.len() {
            break;
        }
    }
    require(!found.is_empty())?;
    let mut pass = FuseFilters::default();
    for Fusable { filter, readers } in found {
        context.remark(filter.loc, "fused: its reductions skip what the mask leaves out, with no array");
        pass.filters.insert(filter.args[0], filter);
        pass.masks.extend(readers.iter().map(|reader| (reader.id(), filter.args[1])));
    }
    let mut rewritten = rewrite(function, pass);
    dce(&mut rewritten);
    Some(rewritten)
}

fn is_filter(stmt: &Stmt) -> bool {
    stmt.op == Op::Composite(Composite::Filter)
}

/// The statements in a reduction that use its index.
fn indexed_reads(reduction: &Stmt) -> Vec<&Stmt> {
    reduction.find_all(|stmt| stmt.args.contains(&reduction.indices()[0]))
}

struct Fusable<'f> {
    filter: &'f Stmt,
    readers: Vec<&'f Stmt>,
}

struct Finder<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    found: Vec<Fusable<'f>>,
}

impl<'f> Finder<'_, 'f> {
    fn block(&mut self, block: &'f Block) {
        for (at, stmt) in block.stmts.iter().enumerate() {
            if is_filter(stmt) {
                self.found.extend(self.fusable(block, at));
            }
            for inner in &stmt.blocks {
                self.block(inner);
            }
        }
    }

    fn fusable(&self, block: &'f Block, at: usize) -> Option<Fusable<'f>> {
        let filter = &block.stmts[at];
        let &[target, mask, source] = &filter.args[..] else { return None };
        require(!block.exit.values().contains(&target))?;
        let alloc =
            block.stmts[..at].iter().rposition(|stmt| stmt.op == Op::Alloc && stmt.results[0] == target)?;
        require(block.stmts[alloc..at].iter().all(|stmt| stmt.count_uses(target) == 0))?;
        let later = &block.stmts[at + 1..];
        let later = &later[..later.iter().rposition(|stmt| stmt.count_uses(target) > 0)? + 1];
        let changes = |stmt: &Stmt| [mask, source].iter().any(|&array| self.aliases.may_write(stmt, array));
        require(!later.iter().any(changes))?;
        let mut readers = Vec::new();
        for stmt in later {
            list_readers(stmt, target, &mut readers)?;
        }
        let mut total = 0;
        for reader in &readers {
            reader.body().walk(&mut |stmt| total += weight(&stmt.op));
            require(self.can_sweep_mask(reader, block, filter))?;
        }
        (total <= MAX_WEIGHT).then_some(Fusable { filter, readers })
    }

    fn can_sweep_mask(&self, reader: &Stmt, block: &Block, filter: &Stmt) -> bool {
        let index = reader.indices()[0];
        let has_same_mask = |read: &&Stmt| {
            let is_source =
                |other: &Stmt| is_filter(other) && other.args[..2] == [read.args[0], filter.args[1]];
            read.op == Op::Read
                && self.definitions.is_extent_of(reader.extents()[0], read.array(), 0)
                && block.stmts.iter().any(is_source)
        };
        let reads = indexed_reads(reader);
        let of_target = |read: &&&Stmt| read.op == Op::Read && read.array() == filter.args[0];
        reader.op.place() != Place::Device
            && !reader.any(&|stmt| stmt.op.has_effect())
            && !reader.body().has_loop()
            && reads.len() == reader.count_uses(index)
            && reads.iter().filter(of_target).count() == reader.count_uses(filter.args[0])
            && reads.iter().all(has_same_mask)
    }
}

/// Gives nothing unless all the uses of an array are in reductions of one axis that run at most once.
fn list_readers<'f>(stmt: &'f Stmt, array: Value, readers: &mut Vec<&'f Stmt>) -> Option<()> {
    if stmt.count_uses(array) == 0 {
        return Some(());
    }
    if stmt.is_reduction() && stmt.rank() == 1 {
        readers.push(stmt);
        return Some(());
    }
    require(matches!(stmt.op, Op::If | Op::Scope(_)))?;
    for block in &stmt.blocks {
        require(!block.exit.values().contains(&array))?;
        block.stmts.iter().try_for_each(|inner| list_readers(inner, array, readers))?;
    }
    Some(())
}

#[derive(Default)]
struct FuseFilters<'f> {
    /// By their targets.
    filters: FxHashMap<Value, &'f Stmt>,
    /// That of each reduction.
    masks: FxHashMap<StmtId, Value>,
    /// For each target, the element that the current reduction is at.
    elements: FxHashMap<Value, Values>,
}

impl<'f> Pass<'f> for FuseFilters<'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let is_fused = stmt.args.first().is_some_and(|array| r.pass.filters.contains_key(array));
        match (&stmt.op, r.pass.masks.get(&stmt.id())) {
            (_, Some(&mask)) => r.sweep_mask(stmt, mask),
            (Op::Composite(_), _) if is_fused => {}
            (Op::Read, _) if is_fused => {
                let element = r.pass.elements[&stmt.array()].clone();
                r.set_all(&stmt.results, &element);
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

impl<'f> Rewriter<'f, FuseFilters<'f>> {
    fn sweep_mask(&mut self, reduction: &'f Stmt, mask: Value) {
        let Op::Grid(info) = reduction.op else { unreachable!("only a grid has accumulators") };
        let mask = self.get(mask);
        let shape = self.b.shape(mask);
        let identities = self.get_all(reduction.initial());
        let step = |r: &mut Self, indices: &[Value], accumulators: &[Value]| {
            // Every element of a source is there to be read, and a plain load is cheaper than one under a mask.
            for read in indexed_reads(reduction) {
                let source = r.get(r.pass.filters[&read.array()].args[2]);
                let element = r.b.read(source, indices);
                r.pass.elements.insert(read.array(), element);
            }
            let mut is_chosen = r.b.bool(false);
            for part in r.b.read(mask, indices) {
                let zero = r.b.zero(r.b.dtype(part));
                let is_set = r.b.compare(Compare::Ne, part, zero);
                is_chosen = r.b.or(is_chosen, is_set);
            }
            let next = r.branch(is_chosen, &r.b.types_of(accumulators), |r, truth| {
                let unused_index = r.b.int(0);
                if truth {
                    r.apply(reduction.body(), &[&[unused_index], accumulators].concat())
                } else {
                    Exit::Yield(accumulators.to_vec())
                }
            });
            Exit::Yield(next.to_vec())
        };
        let results = self.grid(info, &shape, &identities, step, |r, a, b| r.join(reduction, a, b));
        self.set_all(&reduction.results, &results);
    }
}
