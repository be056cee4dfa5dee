//! Whether a parallel loop's iterations get in each other's way in memory.
//!
//! Each array that the loop writes is *private* if an axis keeps the iterations apart, and *updated* if
//! all that happens to its elements is one kind of reduction. For the others, each write is set against
//! each access: a proven clash makes the loop serial, one that depends on sizes is tested on entry, and
//! one that depends on data is the user's promise.

mod accesses;
mod pairs;
mod wrapping;

use anyjit_ir::{Binary, ContainerOp, HANDLE, Loc, Op, Stmt, StmtId, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use self::accesses::{Access, accesses_in};
use self::pairs::Verdict;
use super::alias::Aliases;
use super::bounds::{Side, Span};
use super::nest::Nest;
use super::polynomial::Polynomial;
use super::reductions::{Flows, Rule};
use super::require;

pub use self::wrapping::Ends;

pub fn analyse<'f>(
    nest: &Nest<'_, 'f>,
    aliases: &Aliases,
    flows: &Flows<'_, 'f>,
    parallel: &'f Stmt,
) -> Result<Independence, Clash> {
    let analysis = Analysis { nest, aliases, flows, parallel, index: parallel.indices()[0] };
    if let Some(change) = parallel.find_all(|stmt| analysis.changes_shared_container(stmt)).first() {
        let reason = "it changes a list, dict, set or generator from outside the loop";
        return Err(Clash { culprit: change.loc, reason });
    }
    let mut found = Independence {
        is_promised: parallel.any(&|stmt| matches!(stmt.op, Op::Call(_) | Op::Foreign)),
        scatters: Some(FxHashMap::default()),
        ..Default::default()
    };
    let accesses = accesses_in(nest, parallel.body());
    let mut bases: Vec<Value> = accesses.iter().map(|access| access.base).collect();
    bases.sort_unstable();
    bases.dedup();
    for &base in &bases {
        let own: Vec<&Access> = accesses.iter().filter(|access| access.base == base).collect();
        let Some(write) = own.iter().find(|access| access.is_write()) else { continue };
        if nest.varies(base) {
            if analysis.may_be_shared(base) {
                let reason = "it writes to an array that is chosen inside the loop";
                return Err(Clash { culprit: write.stmt.loc, reason });
            }
            continue;
        }
        for &other in bases.iter().filter(|&&other| other != base && aliases.may_overlap(base, other)) {
            match nest.varies(other) {
                true => found.is_promised = true,
                false => found.conditions.push(Condition::Disjoint(base, other)),
            }
        }
        analysis.classify(&own, &mut found)?;
    }
    Ok(found)
}

/// What must be done or assumed for a loop's iterations to run apart.
#[derive(Default)]
pub struct Independence {
    /// The updated arrays, and the rule of each.
    pub updated: Vec<(Value, Rule)>,
    /// The values on the way from a read of an updated array to its write.
    pub updates: FxHashSet<Value>,
    /// The accesses of the updates and how each folds, if they could all be atomic without making a result
    /// vary that should not. Floats may, where data picks the elements.
    pub scatters: Option<FxHashMap<StmtId, Binary>>,
    /// What is to be tested in front of the loop.
    pub conditions: Vec<Condition>,
    /// Whether anything rests on the user's word.
    pub is_promised: bool,
}

pub enum Condition {
    /// The two arrays do not overlap.
    Disjoint(Value, Value),
    /// On at least one of these axes of the array, the two spans are in range and apart.
    Apart(Value, Vec<(usize, [Span; 2])>),
    /// The step of an index, such as `k` in `a[i * k]`, is not 0.
    Moves(Polynomial),
    /// On at least one of these axes of the array, no negative index names an element that another index does.
    Unfolded(Value, Vec<Ends>),
}

/// What makes iterations depend on each other.
pub struct Clash {
    pub culprit: Loc,
    pub reason: &'static str,
}

struct Separation {
    /// How far each iteration's stretch is from the last one's.
    step: Polynomial,
    /// Whether the step may turn out to be 0, with every iteration on the same elements.
    may_stand_still: bool,
}

struct Analysis<'a, 'f> {
    nest: &'a Nest<'a, 'f>,
    aliases: &'a Aliases<'a>,
    flows: &'a Flows<'a, 'f>,
    parallel: &'f Stmt,
    /// The parallel loop's own index.
    index: Value,
}

impl<'f> Analysis<'_, 'f> {
    /// Takes all the accesses of one array from outside the loop, of which some write.
    fn classify(&self, accesses: &[&Access<'f>], found: &mut Independence) -> Result<(), Clash> {
        let separations: Vec<Separation> =
            (0..accesses[0].indices.len()).filter_map(|axis| self.separation(accesses, axis)).collect();
        if let Some(first) = separations.first() {
            // Stores that race are the user's to avoid, but an update must never be lost.
            let is_read = accesses.iter().any(|access| !access.is_write());
            if is_read && separations.iter().all(|separation| separation.may_stand_still) {
                found.conditions.push(Condition::Moves(first.step.clone()));
            }
            found.conditions.extend(self.unfolded(accesses));
            return Ok(());
        }
        if let Some((rule, values)) = update_rule(accesses, self.flows) {
            self.note_scatters(accesses, rule, found);
            found.updated.push((accesses[0].base, rule));
            found.updates.extend(values);
            return Ok(());
        }
        found.conditions.extend(self.unfolded(accesses));
        for write in accesses.iter().filter(|access| access.is_write()) {
            for other in accesses {
                match self.set_against(write, other) {
                    Verdict::Apart => {}
                    Verdict::ApartIf(condition) => found.conditions.push(condition),
                    Verdict::Promised => found.is_promised = true,
                    Verdict::Clash(reason) => return Err(Clash { culprit: write.stmt.loc, reason }),
                }
            }
        }
        Ok(())
    }

    fn note_scatters(&self, accesses: &[&Access], rule: Rule, found: &mut Independence) {
        let is_picked =
            |access: &&Access| access.indices.iter().flatten().any(|index| !self.nest.is_affine(index));
        let is_float = self.nest.definitions.function.ty(accesses[0].base).dtype().is_float();
        match (rule, &mut found.scatters) {
            (Rule::Fold(op), Some(scatters)) if !is_float || accesses.iter().all(is_picked) => {
                scatters.extend(accesses.iter().map(|access| (access.stmt.id(), op)))
            }
            (_, scatters) => *scatters = None,
        }
    }

    fn changes_shared_container(&self, stmt: &Stmt) -> bool {
        let definitions = self.nest.definitions;
        let is_shared = |handle: Value| !self.nest.varies(handle) || self.may_be_shared(handle);
        match stmt.op {
            Op::Container(op) if op.changes() => {
                let handle = stmt.args[0];
                let is_new =
                    matches!(definitions.operation(handle), Some((Op::Container(ContainerOp::New), _)));
                !(is_new && self.nest.varies(handle)) && is_shared(handle)
            }
            // A callee may reach a shared container through one that is made here.
            Op::Call(_) => stmt
                .args
                .iter()
                .any(|&arg| definitions.function.ty(arg) == Type::Array(HANDLE) && is_shared(arg)),
            _ => false,
        }
    }

    /// Whether an array that is defined in the loop may be one from outside it.
    fn may_be_shared(&self, array: Value) -> bool {
        self.nest.outer_arrays(self.parallel).into_iter().any(|outer| self.aliases.may_overlap(array, outer))
    }

    /// How each iteration keeps to a stretch of this axis that no other touches, if it does.
    fn separation(&self, accesses: &[&Access], axis: usize) -> Option<Separation> {
        let mut step: Option<Polynomial> = None;
        // Each access reaches from `step * index + low` to `step * index + high`.
        let mut offset = |access: &Access, side: Side| {
            let bounds = self.nest.bounds_keeping(access.indices[axis].clone()?, side, Some(self.index));
            let mut lines = bounds.into_iter().filter_map(|bound| bound.value.split(self.index));
            let (slope, offset) = lines.find(|(slope, _)| slope.as_constant() != Some(0))?;
            (*step.get_or_insert_with(|| slope.clone()) == slope).then_some(offset)
        };
        let reach = |access: &&Access| Some((offset(access, Side::Lower)?, offset(access, Side::Upper)?));
        let reaches: Vec<(Polynomial, Polynomial)> = accesses.iter().map(reach).collect::<Option<_>>()?;
        let step = step?;
        let stride = if step.looks_negative() { -step.clone() } else { step.clone() };
        let fits = |width: Polynomial| {
            width.as_constant() == Some(0)
                || (stride.clone() - width).as_constant().is_some_and(|room| room > 0)
        };
        require(
            reaches.iter().all(|(low, _)| reaches.iter().all(|(_, high)| fits(high.clone() - low.clone()))),
        )?;
        // A range that fits in a step of 0 is empty, but a single element is not.
        let may_stand_still = step.as_constant().is_none() && reaches.iter().any(|(low, high)| low == high);
        Some(Separation { step, may_stand_still })
    }
}

/// The one way in which all the accesses update elements, if there is one.
fn update_rule<'f>(accesses: &[&Access<'f>], flows: &Flows<'_, 'f>) -> Option<(Rule, Vec<Value>)> {
    let (mut rules, mut values) = (Vec::new(), Vec::new());
    for pair in accesses.chunks(2) {
        let &[read, write] = pair else { return None };
        let is_pair = read.stmt.op == Op::Read && write.is_write() && std::ptr::eq(read.block, write.block);
        require(is_pair && read.is_of_same_element(write, flows))?;
        for (&old, &new) in read.stmt.results.iter().zip(&write.stmt.args[1 + write.indices.len()..]) {
            let chain = flows.update(old, new, write.stmt)?;
            rules.push(chain.rule);
            values.extend(chain.values);
        }
    }
    rules.iter().all(|rule| *rule == rules[0]).then(|| (rules[0], values))
}
