//! Computes a generated array's elements where they are read, so that the array is never stored.
//!
//! A *producer* is a `Generate` with no effects whose result is only read. An *instance* is one place
//! where its element would be computed once the producers that read it have been fused. A producer is
//! fused if nothing that it reads changes before any instance, and if that repeats little work.

use std::hash::{BuildHasher, Hash};

use anyjit_ir::{Block, Exit, Function, Op, Place, Stmt, Value, Values};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::cost::weight;
use crate::analysis::definitions::Definitions;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// The most that an element may cost to be computed in a few places, or over and over.
const CHEAP: u32 = 8;
const TRIVIAL: u32 = 3;
const FEW_PLACES: usize = 4;
/// Fusing is recursive, so a chain of producers is cut at this length.
const MAX_CHAIN: u32 = 200;

pub fn fuse(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    let mut survey = Survey::default();
    survey.block(&function.body, function, &mut Vec::new());
    let fused = survey.choose(&definitions);
    for producer in survey.generates.iter().filter(|each| fused.contains_key(&each.stmt.results[0])) {
        context.remark(producer.stmt.loc, "fused: computed where it is read, with no array".into());
    }
    if !fused.is_empty() {
        *function = rewrite(function, Fuse { fused, computed: FxHashMap::default() });
    }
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
    generates: Vec<Position<'f>>,
    reads: FxHashMap<Value, Vec<Position<'f>>>,
    writes: Vec<(usize, Value)>,
    barriers: Vec<usize>,
    used_otherwise: FxHashSet<Value>,
    count: usize,
}

#[derive(Clone, PartialEq)]
struct Instance {
    at: usize,
    around: Vec<usize>,
    indices: Vec<Index>,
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
                Op::Read => self.reads.entry(stmt.args[0]).or_default().push(position()),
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
            let written = stmt.written().iter().filter(|&&arg| function.ty(arg).is_array());
            self.barriers.extend((stmt.op == Op::Barrier).then_some(self.count));
            self.writes.extend(written.map(|&array| (self.count, array)));
        }
    }

    fn choose(&self, definitions: &Definitions<'f>) -> FxHashMap<Value, &'f Block> {
        let aliases = Aliases::of(definitions);
        let producers: Vec<&Position> = self
            .generates
            .iter()
            .filter(|position| !self.used_otherwise.contains(&position.stmt.results[0]))
            .collect();
        let mut costs = FxHashMap::default();
        for producer in &producers {
            let mut cost = 0u32;
            producer.stmt.blocks[0].walk(&mut |stmt| {
                let read = costs.get(stmt.args.first().unwrap_or(&producer.stmt.results[0])).copied();
                cost = cost.saturating_add(if stmt.op.repeats() {
                    u32::MAX
                } else {
                    read.unwrap_or(weight(&stmt.op))
                });
            });
            costs.insert(producer.stmt.results[0], cost);
        }
        let mut instances: FxHashMap<usize, Vec<Instance>> = FxHashMap::default();
        for producer in producers.iter().rev() {
            let array = producer.stmt.results[0];
            let mut own: Vec<Instance> = Vec::new();
            let mut is_legal = true;
            for read in self.reads.get(&array).into_iter().flatten() {
                for instance in self.instances_of(read, &instances, producer, definitions) {
                    is_legal &= self.is_legal(producer, &instance, costs[&array], &aliases, definitions);
                    if !own
                        .iter()
                        .any(|other| (&other.around, &other.indices) == (&instance.around, &instance.indices))
                    {
                        own.push(instance);
                    }
                }
            }
            let limit = match own.len() {
                _ if own.iter().any(|instance| self.is_repeated(producer, instance)) => TRIVIAL,
                0 | 1 => u32::MAX,
                2..=FEW_PLACES => CHEAP,
                _ => 1,
            };
            if is_legal && costs[&array] <= limit {
                instances.insert(producer.at, own);
            }
        }
        instances
            .keys()
            .map(|at| self.compounds[at].0)
            .map(|stmt| (stmt.results[0], &stmt.blocks[0]))
            .collect()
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
            read.stmt.args[1..].iter().map(|&arg| index(arg, known, definitions, 8)).collect()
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
        let params = &self.compounds[&inner[depth]].0.blocks[0].params;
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

    fn is_repeated(&self, producer: &Position, instance: &Instance) -> bool {
        self.loops_between(producer, instance).iter().any(|(stmt, _)| {
            let mut loop_indices = stmt.blocks[0].params.iter().take(stmt.index_ranges().len());
            stmt.op == Op::Loop
                || !loop_indices.all(|param| instance.indices.iter().any(|index| index.atoms.contains(param)))
        })
    }

    fn is_legal(
        &self,
        producer: &Position,
        instance: &Instance,
        cost: u32,
        aliases: &Aliases,
        definitions: &Definitions,
    ) -> bool {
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
        let is_read = |array| {
            producer
                .stmt
                .any(&|stmt| stmt.op == Op::Read && aliases.may_overlap(definitions, stmt.args[0], array))
        };
        let passes_barrier = self.barriers.iter().any(|at| (producer.at..end).contains(at));
        stays_in_place
            && !passes_barrier
            && instance.chain < MAX_CHAIN
            && !writes.any(|&(_, array)| is_read(array))
    }
}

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

struct Fuse<'f> {
    fused: FxHashMap<Value, &'f Block>,
    /// The elements that have been computed in the current block.
    computed: FxHashMap<(Value, Vec<Value>), Values>,
}

impl<'f> Pass<'f> for Fuse<'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Generate(_) if r.pass.fused.contains_key(&stmt.results[0]) => Ok(()),
            Op::Read if r.pass.fused.contains_key(&stmt.args[0]) => {
                let key = (stmt.args[0], r.get_all(&stmt.args[1..]));
                if !r
                    .pass
                    .computed
                    .get(&key)
                    .is_some_and(|element| element.iter().all(|&part| r.b.is_visible(part)))
                {
                    match r.apply(r.pass.fused[&key.0], &key.1) {
                        Exit::Yield(element) => r.pass.computed.insert(key.clone(), element.into()),
                        exit => return Err(exit),
                    };
                }
                let element = r.pass.computed[&key].clone();
                r.set_all(&stmt.results, &element);
                Ok(())
            }
            _ if stmt.blocks.is_empty() => r.copy(stmt),
            _ => {
                // The block may hold another copy of a producer, made from other values.
                let outer = std::mem::take(&mut r.pass.computed);
                let flow = r.copy(stmt);
                r.pass.computed = outer;
                flow
            }
        }
    }
}
