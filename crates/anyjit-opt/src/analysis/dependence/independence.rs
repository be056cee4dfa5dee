//! Whether a parallel loop's iterations get in each other's way in memory.
//!
//! Each array that the loop writes is *private* if an axis keeps the iterations apart, and *updated* if
//! all that happens to its elements is one kind of reduction. For the others, each write is set against
//! each access: a proven conflict makes the loop serial, one that depends on sizes is tested on entry, and
//! one that depends on data is the user's promise.

use anyjit_ir::{Binary, ContainerOp, HANDLE, Loc, Op, Stmt, StmtId, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses::{Access, accesses_in, trace};
use super::pairs::Conflict;
use super::relations::{Relation, Relations};
use super::verdicts::Verdict;
use crate::analysis::alias::Aliases;
use crate::analysis::definitions::edges;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::reductions::{Flows, Rule};
use crate::analysis::require;

pub fn analyse<'f>(
    nest: &Nest<'_, 'f>,
    aliases: &Aliases,
    flows: &Flows<'_, 'f>,
    parallel: &'f Stmt,
) -> Result<Independence, Clash> {
    let relations = Relations { nest, index: parallel.indices()[0] };
    let mut trips = Vec::new();
    parallel.walk(&mut |stmt| {
        for (start, stop) in stmt.index_ranges() {
            trips.push(
                relations.trips(start.map_or_else(Polynomial::default, |start| nest.exact(start)), stop),
            );
        }
    });
    let analysis = Analysis { nest, aliases, flows, parallel, relations, trips };
    if let Some(change) = parallel.find_all(|stmt| analysis.changes_shared_container(stmt)).first() {
        let reason = "it changes a list, dict, set or generator from outside the loop";
        return Err(Clash { culprit: change.loc, reason });
    }
    let mut found = Independence {
        is_promised: parallel.any(&|stmt| matches!(stmt.op, Op::Call(_) | Op::Foreign)),
        scatters: Some(FxHashMap::default()),
        ..Default::default()
    };
    let mut accesses = Vec::new();
    for access in accesses_in(nest, parallel.body()) {
        if !nest.varies(access.base) {
            accesses.push(access);
        } else if !access.is_write() {
            accesses.extend(analysis.through_choices(access));
        } else if analysis.may_be_shared(access.base) {
            let reason = "it writes to an array that is chosen inside the loop";
            return Err(Clash { culprit: access.stmt.loc, reason });
        }
    }
    let mut bases: Vec<Value> = accesses.iter().map(|access| access.base).collect();
    bases.sort_unstable();
    bases.dedup();
    for &base in &bases {
        let own: Vec<&Access> = accesses.iter().filter(|access| access.base == base).collect();
        if !own.iter().any(|access| access.is_write()) {
            continue;
        }
        for &other in bases.iter().filter(|&&other| other != base && aliases.may_overlap(base, other)) {
            if nest.varies(other) {
                found.may_read_written = true;
            } else {
                found.disjoint.push((base.min(other), base.max(other)));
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
    /// To be tested in front of the loop: pairs of arrays that must not overlap, and what must not hold.
    pub disjoint: Vec<(Value, Value)>,
    pub conflicts: Vec<Conflict>,
    /// Whether it reads an array that only an iteration can tell from one that it writes, such as a list's item.
    pub may_read_written: bool,
    /// Whether anything rests on the user's word.
    pub is_promised: bool,
}

impl Independence {
    /// Keeps only the conflicts that no other one covers.
    pub fn add_conflicts(&mut self, conflicts: Vec<Conflict>) {
        let covers = |wide: &Conflict, narrow: &Conflict| {
            let follows = |own: &Polynomial| {
                narrow.inequalities.iter().any(|other| own.excess_over(other).is_some_and(|slack| slack >= 0))
            };
            (narrow.is_rare || !wide.is_rare) && wide.inequalities.iter().all(follows)
        };
        for conflict in conflicts {
            if !self.conflicts.iter().any(|known| covers(known, &conflict)) {
                self.conflicts.retain(|known| !covers(&conflict, known));
                self.conflicts.push(conflict);
            }
        }
    }

    /// Whether a test in front of the loop may fail in an ordinary program.
    pub fn may_well_fail(&self) -> bool {
        self.may_read_written
            || !self.disjoint.is_empty()
            || self.conflicts.iter().any(|conflict| !conflict.is_rare)
    }
}

/// What makes iterations depend on each other.
pub struct Clash {
    pub culprit: Loc,
    pub reason: &'static str,
}

pub(super) struct Analysis<'a, 'f> {
    pub nest: &'a Nest<'a, 'f>,
    pub aliases: &'a Aliases<'a>,
    pub flows: &'a Flows<'a, 'f>,
    pub parallel: &'f Stmt,
    pub relations: Relations<'a, 'f>,
    /// How often each loop runs, the parallel one first.
    pub trips: Vec<Polynomial>,
}

impl<'f> Analysis<'_, 'f> {
    /// Takes all the accesses of one array from outside the loop, of which some write.
    fn classify(&self, accesses: &[&Access<'f>], found: &mut Independence) -> Result<(), Clash> {
        if let Some(conflicts) = self.apart_on_some_axis(accesses) {
            found.add_conflicts(conflicts);
            return Ok(());
        }
        if let Some((rule, values)) = update_rule(accesses, self.flows) {
            self.note_scatters(accesses, rule, found);
            found.updated.push((accesses[0].base, rule));
            found.updates.extend(values);
            return Ok(());
        }
        let relations: Vec<Option<Relation>> =
            accesses.iter().map(|access| self.relations.of_access(access)).collect();
        let mut all: Vec<(&Access, Option<&Relation>)> = Vec::new();
        for (&access, relation) in accesses.iter().zip(&relations) {
            // An opaque subscript may hide that two accesses differ.
            let is_repeat = |&(other, known): &(&Access, Option<&Relation>)| {
                other.stmt.op == access.stmt.op
                    && known.is_some_and(Relation::is_exact)
                    && known == relation.as_ref()
            };
            if !all.iter().any(is_repeat) {
                all.push((access, relation.as_ref()));
            }
        }
        for (at, &write) in all.iter().enumerate().filter(|(_, (access, _))| access.is_write()) {
            // An earlier write has been set against this one already.
            let earlier = all[..at].iter().filter(|(access, _)| !access.is_write());
            for &other in earlier.chain(&all[at..]) {
                match self.set_against(write, other) {
                    Verdict::Apart(conflicts) => found.add_conflicts(conflicts),
                    Verdict::Promised(conflicts) => {
                        found.add_conflicts(conflicts);
                        found.is_promised = true;
                    }
                    Verdict::Clash(reason) => return Err(Clash { culprit: write.0.stmt.loc, reason }),
                }
            }
        }
        Ok(())
    }

    /// A read of an array that the loop chooses, as a read of each array that it may be.
    fn through_choices(&self, read: Access<'f>) -> Vec<Access<'f>> {
        if let Some((Op::Alloc, _)) = self.nest.definitions.operation(read.base) {
            return Vec::new();
        }
        let edges = edges(&self.parallel.body().stmts);
        let (mut pending, mut seen, mut reads) = (vec![read], FxHashSet::default(), Vec::new());
        while let Some(read) = pending.pop() {
            if !seen.insert((read.base, read.subscripts.clone())) {
                continue;
            }
            let inputs: Vec<Value> =
                edges.iter().filter(|edge| edge.phi == read.base).map(|edge| edge.input).collect();
            for &input in &inputs {
                let (base, through_view) = trace(self.nest, input, None);
                let subscripts = if base == input { read.subscripts.clone() } else { through_view };
                pending.push(Access { base, subscripts, ..read.clone() });
            }
            if inputs.is_empty() {
                reads.push(read);
            }
        }
        reads
    }

    fn note_scatters(&self, accesses: &[&Access], rule: Rule, found: &mut Independence) {
        let is_picked = |access: &&Access| {
            access
                .subscripts
                .iter()
                .flatten()
                .any(|&subscript| !self.nest.is_affine(&self.nest.ideal(subscript)))
        };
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
}

/// The one way in which all the accesses update elements, if there is one.
fn update_rule<'f>(accesses: &[&Access<'f>], flows: &Flows<'_, 'f>) -> Option<(Rule, Vec<Value>)> {
    let (mut rules, mut values) = (Vec::new(), Vec::new());
    for pair in accesses.chunks(2) {
        let &[read, write] = pair else { return None };
        let is_pair = read.stmt.op == Op::Read && write.is_write() && std::ptr::eq(read.block, write.block);
        require(is_pair && read.is_of_same_element(write, flows))?;
        for (&old, &new) in read.stmt.results.iter().zip(&write.stmt.args[1 + write.subscripts.len()..]) {
            let chain = flows.update(old, new, write.stmt)?;
            rules.push(chain.rule);
            values.extend(chain.values);
        }
    }
    rules.iter().all(|rule| *rule == rules[0]).then(|| (rules[0], values))
}
