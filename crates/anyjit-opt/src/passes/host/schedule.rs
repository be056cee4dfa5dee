//! Turns grids on the host into loops, and those on threads into regions.
//!
//! A reduction on threads is cut into *chunks* by its size alone. Each chunk leaves its accumulators in a slot,
//! and the slots are combined in order, so the result does not depend on how many threads there are.

mod space;

use anyjit_ir::{
    Binary, Builder, Compare, Exit, Function, GridInfo, Heat, LoopInfo, Op, Place, Stmt, Structured, Value,
    Values,
};

use self::space::IndexSpace;
use crate::analysis::cost::may_be_brief;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::reductions::is_float_sum;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const MAX_CHUNKS: i64 = 512;
/// The least work that is worth a chunk, in the units of `analysis/cost.rs`.
const WORK_PER_CHUNK: i64 = 16384;
/// A long serial sum is done in blocks of this many elements, which keeps its rounding error down.
const SUM_BLOCK: i64 = 8192;

pub fn schedule(function: &mut Function) {
    let definitions = Definitions::of(function);
    *function = rewrite(function, Schedule { definitions: &definitions, depth: 0, is_in_brief_loop: None });
}

struct Schedule<'d, 'f> {
    definitions: &'d Definitions<'f>,
    /// How many grids are around here.
    depth: u32,
    /// Whether the innermost loop around here passes [`may_be_brief`]. None outside any loop.
    is_in_brief_loop: Option<bool>,
}

impl<'f> Pass<'f> for Schedule<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if matches!(stmt.op, Op::For(_) | Op::Loop) {
            let outer = r.pass.is_in_brief_loop;
            r.pass.is_in_brief_loop = match stmt.op.heat() {
                Heat::Cold => outer.map(|_| false),
                _ => Some(may_be_brief(stmt.body(), outer.is_some())),
            };
            let flow = r.copy(stmt);
            r.pass.is_in_brief_loop = outer;
            return flow;
        }
        let Op::Grid(info) = stmt.op else { return r.copy(stmt) };
        let identities = r.get_all(stmt.initial());
        let space = r.space_of(r.pass.definitions, stmt);
        r.pass.depth += 1;
        let accumulators = match info.place {
            Place::Threads if r.b.as_int(space.count) != Some(1) => r.on_threads(&space, info, &identities),
            _ => r.serially(&space, &identities),
        };
        r.pass.depth -= 1;
        r.set_all(&stmt.results, &accumulators);
        Ok(())
    }
}

impl<'f> Rewriter<'f, Schedule<'_, 'f>> {
    fn serially(&mut self, space: &IndexSpace<'f>, identities: &[Value]) -> Values {
        let (zero, count) = (self.b.int(0), space.count);
        let may_be_long =
            self.pass.depth == 1 && space.may_be_flat() && self.b.range(count).high > SUM_BLOCK.into();
        if !(may_be_long && is_float_sum(self.old, space.grid)) {
            return self.walk_space(space, (zero, count), identities);
        }
        let length = self.b.int(SUM_BLOCK);
        let blocks = self.b.div_ceil(count, length);
        let info = LoopInfo { heat: space.grid.op.heat(), ..LoopInfo::default() };
        self.for_loop(info, (zero, blocks), identities, |r, block, accumulators| {
            let range = r.chunk_bounds(block, length, count);
            let own = r.walk_space(space, range, identities);
            r.join(space.grid, accumulators, &own)
        })
    }

    /// In a brief loop, little work gets a copy in line, since even a region that wakes no thread costs a
    /// call.
    fn on_threads(&mut self, space: &IndexSpace<'f>, info: GridInfo, identities: &[Value]) -> Values {
        let work = self.work_of_loop(&Nest::of(self.pass.definitions, space.grid), space.grid);
        let mut is_little = self.b.compare_with(Compare::Lt, work, 2 * WORK_PER_CHUNK);
        if !(self.pass.is_in_brief_loop == Some(true) && info.heat == Heat::Hot) {
            let is_surely_little = self.b.decide(is_little) == Some(true);
            is_little = self.b.bool(is_surely_little);
        }
        self.branch(is_little, &self.b.types_of(identities), |r, truth| {
            let zero = r.b.int(0);
            Exit::Yield(match identities {
                _ if truth => r.walk_space(space, (zero, space.count), identities).to_vec(),
                [] => {
                    r.region(space.count, work, false, |r, range| drop(r.walk_space(space, range, &[])));
                    Vec::new()
                }
                _ => r.in_chunks(space, work, identities).to_vec(),
            })
        })
    }

    fn in_chunks(&mut self, space: &IndexSpace<'f>, work: Value, identities: &[Value]) -> Values {
        let b = &mut self.b;
        let chunks = b.binary_with(Binary::Div, work, WORK_PER_CHUNK);
        let chunks = b.at_most(chunks, MAX_CHUNKS);
        let chunks = b.at_least(chunks, 1);
        let count = b.at_least(space.count, 0);
        let length = chunk_length(b, count, chunks, work);
        let chunks = b.div_ceil(count, length);
        let slots: Vec<Value> =
            identities.iter().map(|&identity| b.slot(b.dtype(identity), MAX_CHUNKS as u32)).collect();
        let info = LoopInfo { heat: space.grid.op.heat().max(Heat::Cool), ..LoopInfo::default() };
        self.region(chunks, work, false, |r, range| {
            r.plain_loop(info, range, |r, chunk| {
                let range = r.chunk_bounds(chunk, length, count);
                let accumulators = r.walk_space(space, range, identities);
                r.store_partials(&slots, &[chunk], &accumulators);
            });
        });
        self.join_few_chunks(space.grid, chunks, &slots)
    }
}

/// The length of about this many chunks. It is rounded up to whole vectors, so that only the last chunk has a
/// remainder, unless that leaves few chunks with much work in each: to 16, and from 4096 iterations on to 64.
fn chunk_length(b: &mut Builder, count: Value, chunks: Value, work: Value) -> Value {
    let length = b.div_ceil(count, chunks);
    let is_few = b.compare_with(Compare::Lt, count, 512);
    let light = b.binary_with(Binary::Mul, count, WORK_PER_CHUNK);
    let is_heavy = b.compare(Compare::Lt, light, work);
    let is_short = b.and(is_few, is_heavy);
    let is_moderate = b.compare_with(Compare::Lt, count, 4096);
    let [none, some, many] = [1, 16, 64].map(|multiple| b.int(multiple - 1));
    let slack = b.select(is_moderate, some, many);
    let slack = b.select(is_short, none, slack);
    let padded = b.add(length, slack);
    let mask = b.not(slack);
    b.and(padded, mask)
}
