//! Chooses the producers to fuse, last first, since fusing a reader moves the instances of what it reads.

use std::hash::{BuildHasher, Hash};

use anyjit_ir::{Block, Function, Op, Place, Stmt, Value};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::analysis::alias::{Aliases, targets_of};
use crate::analysis::cost::weight;
use crate::analysis::definitions::Definitions;
use crate::analysis::dependence::overwrites;
use crate::analysis::short_axes::{short_reduction_steps, short_row_length};

/// The most that an element may cost to be computed in a few places.
const CHEAP: u32 = 8;
/// The most that it may cost to be computed twice.
const MODERATE: u32 = 16;
const FEW_PLACES: usize = 4;
/// The most that an element may cost to be computed over and over, in a loop that its indices do not follow.
const TRIVIAL: u32 = 3;
/// The most that it may cost if all of a short row asks for it. The row is unrolled later, and then computes it once.
const SHARED_BY_ROW: u32 = 100;
/// Fusing is recursive, so a chain of producers is cut at this length.
const MAX_CHAIN: u32 = 200;
/// How many operations deep two indices are compared.
const MAX_INDEX_DEPTH: u32 = 8;

/// In the order that they stand.
pub fn producers_to_fuse<'f>(definitions: &Definitions<'f>) -> Vec<&'f Stmt> {
    let mut survey = Survey::default();
    survey.block(&definitions.function.body, definitions.function, &mut Vec::new());
    survey.choose(definitions)
}

/// A statement's place in the function. Positions count statements in the order that they run.
#[derive(Clone)]
struct Position<'f> {
    stmt: &'f Stmt,
    at: usize,
    /// The compound statements around it, outermost first, by their positions.
    around: Vec<usize>,
}

#[derive(Default)]
struct Survey<'f> {
    /// Each compound statement, and the position at which it ends.
    compounds: FxHashMap<usize, (&'f Stmt, usize)>,
    /// Those with no effects.
    generates: Vec<Position<'f>>,
    reads: FxHashMap<Value, Vec<Position<'f>>>,
    /// Each array that is written, by the position at which its writer ends.
    writes: Vec<(usize, Value)>,
    barriers: Vec<usize>,
    /// The arrays that something does more than read.
    used_otherwise: FxHashSet<Value>,
    count: usize,
}

#[derive(Clone, PartialEq)]
struct Instance {
    at: usize,
    around: Vec<usize>,
    indices: Vec<Index>,
    /// How many fused producers lie between it and a read that stays.
    chain: u32,
}

/// An index expression: a hash of it, and the loop indices that it is made from.
#[derive(Clone, PartialEq)]
struct Index {
    hash: u64,
    atoms: Vec<Value>,
}

impl<'f> Survey<'f> {
    fn block(&mut self, block: &'f Block, function: &Function, around: &mut Vec<usize>) {
        self.used_otherwise.extend(block.exit.values());
        for stmt in &block.stmts {
            self.count += 1;
            let at = self.count;
            let position = || Position { stmt, at, around: around.clone() };
            match stmt.op {
                Op::Read => self.reads.entry(stmt.array()).or_default().push(position()),
                Op::Generate(_) if !stmt.any(&|inner| inner.op.has_effect()) => {
                    self.generates.push(position())
                }
                _ => self.used_otherwise.extend(stmt.args.iter().filter(|&&arg| function.ty(arg).is_array())),
            }
            around.push(at);
            stmt.blocks.iter().for_each(|inner| self.block(inner, function, around));
            around.pop();
            self.count += 1;
            if !stmt.blocks.is_empty() {
                self.compounds.insert(at, (stmt, self.count));
            }
            self.barriers.extend((stmt.op.is_convergent() || stmt.op == Op::Fence).then_some(self.count));
            self.writes.extend(targets_of(function, stmt).map(|array| (self.count, array)));
        }
    }

    fn choose(&self, definitions: &Definitions<'f>) -> Vec<&'f Stmt> {
        let aliases = Aliases::of(definitions);
        let is_only_read = |position: &&Position| !self.used_otherwise.contains(&position.stmt.results[0]);
        let producers: Vec<&Position> = self.generates.iter().filter(is_only_read).collect();
        let costs = element_costs(definitions.function, &producers);
        let mut fused: FxHashMap<usize, Vec<Instance>> = FxHashMap::default();
        for producer in producers.iter().rev() {
            let array = producer.stmt.results[0];
            let reads = self.reads.get(&array).into_iter().flatten();
            let mut instances: Vec<Instance> = Vec::new();
            let mut is_legal = true;
            for instance in reads.flat_map(|read| self.instances_of(read, &fused, producer, definitions)) {
                is_legal &= self.is_legal(producer, &instance, costs[&array], &aliases);
                // The builder computes only once what one block asks for twice.
                let is_twin =
                    |other: &Instance| other.around == instance.around && other.indices == instance.indices;
                if !instances.iter().any(is_twin) {
                    instances.push(instance);
                }
            }
            if is_legal && costs[&array] <= self.cost_limit(definitions.function, producer, &instances) {
                fused.insert(producer.at, instances);
            }
        }
        producers
            .iter()
            .filter(|producer| fused.contains_key(&producer.at))
            .map(|producer| producer.stmt)
            .collect()
    }

    /// The most that an element may cost for these instances to be better than an array.
    fn cost_limit(&self, function: &Function, producer: &Position, instances: &[Instance]) -> u32 {
        let is_repeated = |but_for: &dyn Fn(&Stmt) -> bool| {
            instances.iter().any(|instance| self.is_repeated(producer, instance, but_for))
        };
        match instances.len() {
            _ if is_repeated(&|reader| short_row_length(function, reader).is_some()) => TRIVIAL,
            1 if is_repeated(&|_| false) => SHARED_BY_ROW,
            0 | 1 => u32::MAX,
            2 => MODERATE,
            3..=FEW_PLACES => CHEAP,
            _ => 1,
        }
    }

    /// Where a read happens once the producers around it are fused.
    fn instances_of(
        &self,
        read: &Position,
        fused: &FxHashMap<usize, Vec<Instance>>,
        producer: &Position,
        definitions: &Definitions,
    ) -> Vec<Instance> {
        let indices = |known: &[(Value, Index)]| {
            read.stmt
                .read_indices()
                .iter()
                .map(|&arg| index(arg, known, definitions, MAX_INDEX_DEPTH))
                .collect()
        };
        let inner = &read.around[producer.around.len()..];
        let Some(depth) = inner.iter().rposition(|at| fused.contains_key(at)) else {
            return vec![Instance {
                at: read.at,
                around: read.around.clone(),
                indices: indices(&[]),
                chain: 0,
            }];
        };
        let params = &self.compounds[&inner[depth]].0.body().params;
        let through = |outer: &Instance| {
            let known: Vec<(Value, Index)> =
                params.iter().copied().zip(outer.indices.iter().cloned()).collect();
            let around = [&outer.around[..], &inner[depth + 1..]].concat();
            Instance { at: outer.at, around, indices: indices(&known), chain: outer.chain + 1 }
        };
        fused[&inner[depth]].iter().map(through).collect()
    }

    /// The loops that are around an instance but not around its producer.
    fn loops_between(&self, producer: &Position, instance: &Instance) -> Vec<(&'f Stmt, usize)> {
        let inner = instance.around[producer.around.len()..].iter();
        inner.map(|at| self.compounds[at]).filter(|(stmt, _)| stmt.op.repeats()).collect()
    }

    /// Whether some loop would compute one element more than once. The last axis does not count where it `is_unrolled`.
    fn is_repeated(
        &self,
        producer: &Position,
        instance: &Instance,
        is_unrolled: &dyn Fn(&Stmt) -> bool,
    ) -> bool {
        self.loops_between(producer, instance).iter().any(|(stmt, _)| {
            let is_followed =
                |param: &Value| instance.indices.iter().any(|index| index.atoms.contains(param));
            let indices = stmt.indices();
            let loops = indices.len() - usize::from(is_unrolled(stmt));
            stmt.op == Op::Loop || !indices[..loops].iter().all(is_followed)
        })
    }

    /// Whether an element would be the same at an instance, and be computed in a fitting place.
    fn is_legal(&self, producer: &Position, instance: &Instance, cost: u32, aliases: &Aliases) -> bool {
        let loops = self.loops_between(producer, instance);
        let place = loops.iter().map(|(stmt, _)| stmt.op.place()).find(|&place| place != Place::Serial);
        let stays_in_place = match (producer.stmt.op.place(), place.unwrap_or_default()) {
            (Place::Serial, Place::Threads) => true,
            (Place::Threads, Place::Serial) => cost <= CHEAP,
            (own, there) => own == there,
        };
        // An assignment writes at its very end, after all that it reads.
        let end = loops.first().map_or(instance.at, |(_, end)| *end);
        let first = self.writes.partition_point(|&(at, _)| at <= producer.at);
        let mut writes = self.writes[first..].iter().take_while(|&&(at, _)| at < end);
        let passes_barrier = self.barriers.iter().any(|at| (producer.at..end).contains(at));
        stays_in_place
            && !passes_barrier
            && instance.chain < MAX_CHAIN
            && !writes.any(|&(_, array)| overwrites(aliases, array, producer.stmt))
    }
}

/// What one element of each producer's array costs, with the producers that it reads. A long loop costs the most.
fn element_costs(function: &Function, producers: &[&Position]) -> FxHashMap<Value, u32> {
    let mut costs: FxHashMap<Value, (&Position, u32)> = FxHashMap::default();
    for &producer in producers {
        // One from an outer block, or with fewer axes, would be computed over and over, and so will be stored.
        let is_fused = |&(source, cost): &(&Position, u32)| {
            cost <= TRIVIAL
                || source.around.len() >= producer.around.len() && source.stmt.rank() >= producer.stmt.rank()
        };
        let of_operation = |stmt: &Stmt| {
            let read = stmt.args.first().and_then(|array| costs.get(array)).copied().filter(is_fused);
            read.map_or(weight(&stmt.op), |(_, cost)| cost)
        };
        let cost = block_cost(function, producer.stmt.body(), &of_operation);
        costs.insert(producer.stmt.results[0], (producer, cost));
    }
    costs.into_iter().map(|(array, (_, cost))| (array, cost)).collect()
}

fn block_cost(function: &Function, block: &Block, of_operation: &impl Fn(&Stmt) -> u32) -> u32 {
    let mut cost = 0u32;
    for stmt in &block.stmts {
        let inside = |inner: &Block| block_cost(function, inner, of_operation);
        let own = match short_reduction_steps(function, stmt) {
            Some(steps) => inside(stmt.body()).saturating_mul(steps),
            None if stmt.op.repeats() => u32::MAX,
            None => stmt.blocks.iter().map(inside).fold(of_operation(stmt), u32::saturating_add),
        };
        cost = cost.saturating_add(own);
    }
    cost
}

/// `known` has the indices that the parameters of a fused reader stand for.
fn index(value: Value, known: &[(Value, Index)], definitions: &Definitions, depth: u32) -> Index {
    fn hash(item: impl Hash) -> u64 {
        FxBuildHasher.hash_one(item)
    }
    if let Some((_, index)) = known.iter().find(|(param, _)| *param == value) {
        return index.clone();
    }
    match definitions.operation(value).filter(|_| depth > 0) {
        Some((Op::Stretch | Op::Index(_), &[inner, _])) => index(inner, known, definitions, depth - 1),
        Some((op @ Op::Binary(..), &[a, b])) => {
            let [a, b] = [a, b].map(|operand| index(operand, known, definitions, depth - 1));
            Index { hash: hash((op, a.hash, b.hash)), atoms: [a.atoms, b.atoms].concat() }
        }
        _ => Index { hash: hash(value), atoms: vec![value] },
    }
}
