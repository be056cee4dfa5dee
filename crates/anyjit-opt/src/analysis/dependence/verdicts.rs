//! What a loop should do about the conflicts between its accesses of one array.
//!
//! A conflict that needs only that the loop and the array be long enough is *proven*. One that depends on other
//! sizes is tested on entry. One that depends on data is the user's promise.

use anyjit_ir::{Op, Stmt, Value};

use super::accesses::Access;
use super::distances::{AccessMap, Dependence, dependence};
use super::independence::Analysis;
use super::origins::Origin;
use super::pairs::{Conflict, Conflicts};
use super::relations::Relation;
use crate::analysis::polynomial::Polynomial;

pub enum Verdict {
    /// Unless one of these holds.
    Apart(Vec<Conflict>),
    /// Besides these, there may be conflicts that cannot be decided.
    Promised(Vec<Conflict>),
    Clash(&'static str),
}

/// The distinct relations of some accesses on one axis, and whether each writes.
type Subscripts = Vec<(Relation, bool)>;

impl Analysis<'_, '_> {
    /// Whether one axis keeps the iterations apart in all these accesses, but for the rare conflicts given.
    pub(super) fn apart_on_some_axis(&self, accesses: &[&Access]) -> Option<Vec<Conflict>> {
        if self.have_no_distance(accesses) {
            return Some(Vec::new());
        }
        let mut best: Option<Vec<Conflict>> = None;
        for axis in 0..accesses[0].subscripts.len() {
            match self.apart_on(accesses, axis) {
                Some(conflicts) if conflicts.is_empty() => return Some(conflicts),
                Some(conflicts) if best.is_none() => best = Some(conflicts),
                _ => {}
            }
        }
        best
    }

    /// The quick test: whether on some axis every access is at a distance of 0 from the first.
    fn have_no_distance(&self, accesses: &[&Access]) -> bool {
        (0..accesses[0].subscripts.len()).any(|axis| {
            let map_of = |access: &Access| {
                Some(AccessMap {
                    base: access.base,
                    subscripts: vec![self.nest.exact(access.subscripts[axis]?)],
                })
            };
            let Some(first) = map_of(accesses[0]) else { return false };
            let is_in_step = |map| {
                dependence(self.nest, &first, &map, &[self.relations.index])
                    == Dependence::Distances(vec![Some(0)])
            };
            accesses.iter().all(|access| map_of(access).is_some_and(is_in_step))
        })
    }

    fn apart_on(&self, accesses: &[&Access], axis: usize) -> Option<Vec<Conflict>> {
        let subscripts = self.distinct_subscripts(accesses, axis)?;
        let mut rare = Vec::new();
        for (at, (first, writes)) in subscripts.iter().enumerate() {
            for (second, _) in subscripts[at..].iter().filter(|(_, also_writes)| *writes || *also_writes) {
                for conflict in self.relations.conflicts(first, second).all() {
                    let conflict = self.without_lengths(conflict, accesses[0].base);
                    if !conflict.is_rare || conflict.inequalities.is_empty() {
                        return None;
                    }
                    rare.push(conflict);
                }
            }
        }
        Some(rare)
    }

    fn distinct_subscripts(&self, accesses: &[&Access], axis: usize) -> Option<Subscripts> {
        let mut values: Vec<_> =
            accesses.iter().map(|access| (access.subscripts[axis], !access.is_write())).collect();
        values.sort_unstable();
        values.dedup_by_key(|(subscript, _)| *subscript);
        let mut distinct = Subscripts::new();
        for (subscript, only_reads) in values {
            let relation = self.relations.of_subscript(subscript)?;
            match distinct.iter_mut().find(|(other, _)| *other == relation) {
                Some((_, writes)) => *writes |= !only_reads,
                None => distinct.push((relation, !only_reads)),
            }
        }
        Some(distinct)
    }

    /// Sets a write against an access of the same array, on all its axes together.
    pub(super) fn set_against(
        &self,
        (write, written): (&Access, Option<&Relation>),
        (other, used): (&Access, Option<&Relation>),
    ) -> Verdict {
        let (Some(written), Some(used)) = (written, used) else {
            return self.undecided(write, other, Vec::new());
        };
        let Conflicts { exact, conditional, opaque } = self.relations.conflicts(written, used);
        let shorten = |found: Vec<Conflict>| -> Vec<Conflict> {
            found.into_iter().map(|conflict| self.without_lengths(conflict, write.base)).collect()
        };
        let is_certain = |conflict: &Conflict| conflict.inequalities.is_empty();
        let mut tested = shorten(exact);
        let mut is_proven = tested.iter().any(is_certain);
        if !conditional.is_empty() {
            let [written, used] =
                [written, used].map(|relation| self.relations.at_start_of_inner_loops(relation));
            is_proven |=
                shorten(self.relations.conflicts(&written, &used).conditional).iter().any(is_certain);
        }
        if is_proven {
            return Verdict::Clash(self.reason_for_clash(written, other));
        }
        let doubtful = shorten([conditional, opaque].concat());
        if doubtful.iter().any(|conflict| !conflict.is_rare || is_certain(conflict)) {
            return self.undecided(write, other, tested);
        }
        tested.extend(doubtful);
        Verdict::Apart(tested)
    }

    fn reason_for_clash(&self, written: &Relation, other: &Access) -> &'static str {
        let counter = self.relations.counter_of(self.relations.index);
        let mut subscripts = written.pieces.iter().flat_map(|piece| &piece.subscripts);
        if let Op::Routine(..) = other.stmt.op {
            "one iteration writes to an array that another multiplies, sorts or transforms"
        } else if subscripts.any(|subscript| subscript.mentions(counter)) {
            "one iteration writes an element that another uses"
        } else {
            "every iteration writes to the same elements"
        }
    }

    /// Stores that race are the user's to avoid, but an update must never be lost.
    fn undecided(&self, write: &Access, other: &Access, tested: Vec<Conflict>) -> Verdict {
        if let Some(conflicts) = self.apart_on_some_axis(&[write, other]) {
            Verdict::Apart(conflicts)
        } else if self.is_read_first(write, other) && !self.is_in_own_range(write) {
            Verdict::Clash("it reads and then writes an element that another iteration may pick too")
        } else if self.may_read_stores_of_others(write, other) {
            Verdict::Clash("it reads an array that it writes, at places that cannot be told apart")
        } else {
            Verdict::Promised(tested)
        }
    }

    /// Leaves out the inequalities that only ask for long loops and arrays. The conflict can then only hold more
    /// often.
    fn without_lengths(&self, mut conflict: Conflict, array: Value) -> Conflict {
        conflict.inequalities.retain(|inequality| !self.is_about_length(inequality, array));
        conflict
    }

    fn is_about_length(&self, inequality: &Polynomial, array: Value) -> bool {
        let definitions = self.nest.definitions;
        let rank = definitions.function.ty(array).array().rank();
        let is_extent = |atom: Value| (0..rank).any(|axis| definitions.is_extent_of(atom, array, axis));
        let grows_with_array = |polynomial: &Polynomial| {
            polynomial.terms().all(|(monomial, factor)| match monomial[..] {
                [] => true,
                [atom] => factor > 0 && is_extent(atom),
                _ => false,
            })
        };
        // The parallel loop is taken to be as long as need be, and any other to run twice.
        let grows_with_loop = |(times, rest): (Polynomial, Polynomial)| {
            times.as_constant().is_some_and(|times| times > 0) && grows_with_array(&rest)
        };
        let holds_twice_round =
            |trips: &Polynomial| inequality.excess_over(trips).is_some_and(|slack| slack >= -2);
        grows_with_array(inequality)
            || inequality.div_rem(&self.trips[0]).is_some_and(grows_with_loop)
            || self.trips[1..].iter().any(holds_twice_round)
    }

    /// Whether `other` reads the element before `write` stores to it.
    fn is_read_first(&self, write: &Access, other: &Access) -> bool {
        let is_either = |stmt: &Stmt| stmt.is(write.stmt) || stmt.is(other.stmt);
        other.stmt.op == Op::Read
            && write.has_same_operands(other, self.flows)
            && self.parallel.find_all(is_either)[0].is(other.stmt)
    }

    /// Whether it is only the spelling of a read and a write that keeps their conflict from being decided.
    fn may_read_stores_of_others(&self, write: &Access, other: &Access) -> bool {
        other.stmt.op == Op::Read
            && !write.has_same_operands(other, self.flows)
            && self.origin_of(write).max(self.origin_of(other)) == Origin::HiddenIndices
    }

    /// Where each iteration loops over a range of its own, as over a chunk, the user has placed the ranges.
    fn is_in_own_range(&self, access: &Access) -> bool {
        let nest = self.nest;
        let is_placed = |index: Polynomial| {
            nest.is_affine(&index) && index.atoms().any(|atom| nest.has_computed_range(atom))
        };
        access.subscripts.iter().flatten().any(|&subscript| is_placed(nest.ideal(subscript)))
    }
}
