//! Whether a parallel loop's iterations get in each other's way in memory.
//!
//! Each array that the loop writes is *private* if an axis keeps the iterations apart, and *updated* if
//! all that happens to its elements is one kind of reduction. For the others, each write is set against
//! each access: a proven clash makes the loop serial, one that depends on sizes is tested on entry, and
//! one that depends on data is the user's promise.

use anyjit_ir::{Binary, Block, ContainerOp, HANDLE, Loc, Op, Stmt, Type, Value, ViewParts};
use rustc_hash::{FxHashMap, FxHashSet};

use super::alias::Aliases;
use super::nest::{Nest, Side, Span};
use super::polynomial::Polynomial;
use super::reductions::{Flows, Rule};

#[derive(Default)]
pub struct Independence {
    pub updated: Vec<(Value, Rule)>,
    /// The values on the way from a read of an updated array to its write.
    pub updates: FxHashSet<Value>,
    /// The accesses of the updates and how each folds, if they could all be atomic without making a result vary
    /// that should not. Floats may, where data picks the elements.
    pub scatters: Option<FxHashMap<*const Stmt, Binary>>,
    pub conditions: Vec<Condition>,
    pub is_promised: bool,
}

pub enum Condition {
    /// The two arrays do not overlap.
    Disjoint(Value, Value),
    /// On at least one of these axes of the array, the two spans are in range and apart.
    Apart(Value, Vec<(usize, [Span; 2])>),
}

/// A statement that makes iterations depend on each other, and how.
pub struct Clash(pub Loc, pub &'static str);

struct Access<'f> {
    stmt: &'f Stmt,
    base: Value,
    /// For each axis. There is none where a window inside the loop hides the index.
    indices: Vec<Option<Polynomial>>,
    block: &'f Block,
    is_conditional: bool,
}

pub fn analyse<'f>(
    nest: &Nest<'_, 'f>,
    aliases: &Aliases,
    flows: &Flows<'_, 'f>,
    parallel: &'f Stmt,
) -> Result<Independence, Clash> {
    let analysis = Analysis { nest, index: parallel.blocks[0].params[0] };
    let mut result = Independence {
        is_promised: parallel.any(&|stmt| matches!(stmt.op, Op::Call(_) | Op::Foreign)),
        scatters: Some(FxHashMap::default()),
        ..Default::default()
    };
    if let Some(change) = analysis.change_to_shared_container(aliases, parallel) {
        return Err(Clash(change, "it changes a list, dict, set or generator from outside the loop"));
    }
    let mut accesses = Vec::new();
    analysis.collect(&parallel.blocks[0], &[], &mut accesses);
    let mut bases: Vec<Value> = accesses.iter().map(|access| access.base).collect();
    bases.sort_unstable();
    bases.dedup();
    for &base in &bases {
        let own: Vec<&Access> = accesses.iter().filter(|access| access.base == base).collect();
        let Some(write) = own.iter().find(|access| access.stmt.op == Op::Write) else { continue };
        if nest.varies(base) {
            if analysis.may_be_shared(base, aliases, parallel) {
                return Err(Clash(write.stmt.loc, "it writes to an array that is chosen inside the loop"));
            }
            continue;
        }
        for &other in
            bases.iter().filter(|&&other| other != base && aliases.may_overlap(nest.definitions, base, other))
        {
            match nest.varies(other) {
                true => result.is_promised = true,
                false => result.conditions.push(Condition::Disjoint(base, other)),
            }
        }
        if (0..own[0].indices.len()).any(|axis| analysis.separates(&own, axis)) {
            continue;
        }
        if let Some((rule, values)) = update_rule(&own, flows) {
            let is_picked =
                |index: &Polynomial| index.atoms().any(|atom| nest.varies(atom) && !nest.is_index(atom));
            let may_vary = !nest.definitions.function.ty(base).dtype().is_float()
                || own.iter().all(|access| access.indices.iter().flatten().any(is_picked));
            match (rule, &mut result.scatters) {
                (Rule::Fold(op), Some(scatters)) if may_vary => {
                    scatters.extend(own.iter().map(|access| (std::ptr::from_ref(access.stmt), op)))
                }
                (_, scatters) => *scatters = None,
            }
            result.updated.push((base, rule));
            result.updates.extend(values);
            continue;
        }
        for write in own.iter().filter(|access| access.stmt.op == Op::Write) {
            own.iter().try_for_each(|other| analysis.set_against(write, other, flows, &mut result))?;
        }
    }
    Ok(result)
}

struct Analysis<'n, 'd, 'f> {
    nest: &'n Nest<'d, 'f>,
    index: Value,
}

impl<'f> Analysis<'_, '_, 'f> {
    /// `others` are the arms that are not taken on the way to this block.
    fn collect(&self, block: &'f Block, others: &[&'f Block], accesses: &mut Vec<Access<'f>>) {
        let (nest, definitions) = (self.nest, self.nest.definitions);
        for stmt in &block.stmts {
            for (at, inner) in stmt.blocks.iter().enumerate() {
                let other = (stmt.op == Op::If).then(|| &stmt.blocks[1 - at]);
                self.collect(inner, &[others, other.as_slice()].concat(), accesses);
            }
            let rank = |array: Value| definitions.function.ty(array).array().rank();
            let used: Vec<(Value, Vec<Option<Polynomial>>)> = match stmt.op {
                Op::Read | Op::Write => {
                    let indices = stmt.args[1..=rank(stmt.args[0])].iter();
                    vec![(stmt.args[0], indices.map(|&index| Some(nest.ideal(index))).collect())]
                }
                // What a routine writes is always new.
                Op::Routine(_, outputs) => (stmt.args[outputs.into()..].iter())
                    .filter(|&&arg| definitions.function.ty(arg).is_array())
                    .map(|&array| (array, vec![None; rank(array)]))
                    .collect(),
                _ => continue,
            };
            for (mut base, mut indices) in used {
                while let Some((op @ (Op::Restride | Op::View(_)), args)) =
                    definitions.operation(base).filter(|_| nest.varies(base))
                {
                    base = args[0];
                    indices = ViewParts::of(op, args).map_or(vec![None; rank(base)], |view| {
                        view.axes
                            .iter()
                            .map(|axis| axis.walker.is_none().then(|| nest.ideal(axis.start)))
                            .collect()
                    });
                }
                let has_twin =
                    |arm: &&Block| arm.any(&|other| other.op == stmt.op && other.args[0] == stmt.args[0]);
                let is_conditional = !others.iter().all(has_twin);
                accesses.push(Access { stmt, base, indices, block, is_conditional });
            }
        }
    }

    fn change_to_shared_container(&self, aliases: &Aliases, parallel: &Stmt) -> Option<Loc> {
        let mut found = None;
        parallel.walk(&mut |stmt| {
            let changed = match stmt.op {
                Op::Container(ContainerOp::Set | ContainerOp::SetState | ContainerOp::Change(_)) => {
                    &stmt.args[..1]
                }
                // A callee may reach a shared container through one that is made here.
                Op::Call(_) => &stmt.args[..],
                _ => &[],
            };
            let is_new = |arg| {
                !matches!(stmt.op, Op::Call(_))
                    && matches!(
                        self.nest.definitions.operation(arg),
                        Some((Op::Container(ContainerOp::New), _))
                    )
            };
            let is_shared = |&arg: &Value| {
                self.nest.definitions.function.ty(arg) == Type::Array(HANDLE)
                    && (!self.nest.varies(arg) || !is_new(arg) && self.may_be_shared(arg, aliases, parallel))
            };
            found = found.or(changed.iter().any(is_shared).then_some(stmt.loc));
        });
        found
    }

    /// Whether an array that is defined in the loop may be one from outside it.
    fn may_be_shared(&self, array: Value, aliases: &Aliases, parallel: &Stmt) -> bool {
        let (definitions, mut is_shared) = (self.nest.definitions, false);
        parallel.each_use(&mut |value| {
            let is_outer = !self.nest.varies(value) && definitions.function.ty(value).is_array();
            is_shared |= is_outer && aliases.may_overlap(definitions, array, value);
        });
        is_shared
    }

    /// Whether each iteration keeps to a stretch of this axis that no other touches.
    fn separates(&self, accesses: &[&Access], axis: usize) -> bool {
        let mut step: Option<Polynomial> = None;
        let mut offsets = [Vec::new(), Vec::new()];
        for access in accesses {
            for (side, offsets) in [Side::Lower, Side::Upper].into_iter().zip(&mut offsets) {
                let bounds = access.indices[axis]
                    .iter()
                    .flat_map(|index| self.nest.bounds_keeping(index.clone(), side, Some(self.index)));
                let mut lines = bounds.filter_map(|bound| bound.value.split(self.index));
                let Some((slope, offset)) = lines.find(|(slope, _)| slope.as_constant() != Some(0)) else {
                    return false;
                };
                if *step.get_or_insert_with(|| slope.clone()) != slope {
                    return false;
                }
                offsets.push(offset);
            }
        }
        let Some(step) = step else { return false };
        let stride = if step.looks_negative() { Polynomial::default() - step } else { step };
        offsets[0].iter().all(|low| {
            offsets[1].iter().map(|high| high.clone() - low.clone()).all(|width| {
                width.as_constant() == Some(0)
                    || (stride.clone() - width).as_constant().is_some_and(|room| room > 0)
            })
        })
    }

    fn set_against(
        &self,
        write: &Access,
        other: &Access,
        flows: &Flows,
        result: &mut Independence,
    ) -> Result<(), Clash> {
        let nest = self.nest;
        let clash = |how| Err(Clash(write.stmt.loc, how));
        let is_affine =
            |index: &Polynomial| index.atoms().all(|atom| !nest.varies(atom) || nest.is_index(atom));
        let mut known = write.indices.iter().chain(&other.indices).flatten();
        if matches!(other.stmt.op, Op::Routine(..)) && known.all(is_affine) {
            return clash("one iteration writes to an array that another multiplies, sorts or transforms");
        }
        let (mut spans, mut is_shifted, mut is_decided, mut moves) = (Vec::new(), false, true, false);
        for (axis, pair) in write.indices.iter().zip(&other.indices).enumerate() {
            let (Some(a), Some(b)) = pair else {
                is_decided = false;
                continue;
            };
            let Some((slope, rest)) = a.split(self.index).filter(|_| is_affine(a) && is_affine(b)) else {
                is_decided = false;
                continue;
            };
            let (distance, slope) = ((a.clone() - b.clone()).as_constant(), slope.as_constant());
            moves |= slope != Some(0) || !self.is_rectangular(&rest);
            match (distance, slope) {
                (Some(0), _) if slope != Some(0) && nest.is_invariant(&rest) => return Ok(()),
                (Some(distance), Some(0)) if distance != 0 && nest.is_invariant(a) => return Ok(()),
                (Some(distance), Some(slope))
                    if slope != 0 && nest.is_invariant(&rest) && distance % slope != 0 =>
                {
                    return Ok(());
                }
                (Some(_), Some(1 | -1)) => is_shifted = true,
                (Some(_), Some(slope)) if slope != 0 && nest.is_invariant(&rest) => is_shifted = true,
                (Some(_), Some(0)) if self.is_rectangular(a) => {}
                (Some(_), _) => is_decided = false,
                _ => match (nest.span(a), nest.span(b)) {
                    (Some(x), Some(y)) if self.is_rectangular(a) && self.is_rectangular(b) => {
                        spans.extend((!x.surely_meets(&y)).then_some((axis, [x, y])));
                    }
                    _ => is_decided = false,
                },
            }
        }
        // Where each iteration loops over a range of its own, as over a chunk, the user has placed the ranges.
        let is_in_own_range = write
            .indices
            .iter()
            .flatten()
            .any(|index| is_affine(index) && index.atoms().any(|atom| nest.has_computed_range(atom)));
        let is_read_back = other.stmt.op == Op::Read && same_element(write, other, flows);
        match () {
            _ if is_decided && !spans.is_empty() && !write.is_conditional && !other.is_conditional => {
                result.conditions.push(Condition::Apart(write.base, spans));
            }
            _ if is_decided && spans.is_empty() && !moves => {
                return clash("every iteration writes to the same elements");
            }
            _ if is_decided
                && spans.is_empty()
                && (is_shifted || !(write.is_conditional || other.is_conditional)) =>
            {
                return clash("one iteration writes an element that another uses");
            }
            _ if is_read_back
                && !is_in_own_range
                && other.stmt.results[0]
                    < write.stmt.args[write.stmt.args.len() - 1].max(write.stmt.args[1]) =>
            {
                return clash("it reads and then writes an element that another iteration may pick too");
            }
            _ => result.is_promised = true,
        }
        Ok(())
    }

    /// Whether the loops that an index follows have bounds that never change.
    fn is_rectangular(&self, index: &Polynomial) -> bool {
        index.atoms().all(|atom| self.nest.has_fixed_range(atom))
    }
}

fn same_element(a: &Access, b: &Access, flows: &Flows) -> bool {
    let mut pairs = a.stmt.args.iter().zip(&b.stmt.args).take(1 + a.indices.len());
    a.stmt.args[0] == a.base && pairs.all(|(&a, &b)| flows.are_equal(a, b, 16))
}

/// The one way in which all the accesses update elements, if there is one.
fn update_rule<'f>(accesses: &[&Access<'f>], flows: &Flows<'_, 'f>) -> Option<(Rule, Vec<Value>)> {
    let (mut rules, mut values) = (Vec::new(), Vec::new());
    for pair in accesses.chunks(2) {
        let &[read, write] = pair else { return None };
        let is_pair =
            read.stmt.op == Op::Read && write.stmt.op == Op::Write && std::ptr::eq(read.block, write.block);
        (is_pair && same_element(read, write, flows)).then_some(())?;
        for (&old, &new) in read.stmt.results.iter().zip(&write.stmt.args[1 + write.indices.len()..]) {
            let chain = flows.update(old, new, write.stmt)?;
            rules.push(chain.rule);
            values.extend(chain.values);
        }
    }
    rules.iter().all(|rule| *rule == rules[0]).then(|| (rules[0], values))
}
