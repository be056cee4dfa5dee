//! Finds the groups, by looking back from each array statement for earlier ones that can wait for it.

use anyjit_ir::{Block, Op, Place, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::{Aliases, targets_of};
use crate::analysis::definitions::Definitions;
use crate::analysis::dependence::distances::{AccessMap, dependence};
use crate::analysis::dependence::overwrites;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::require;
use crate::analysis::uniformity::has_barrier;

const MAX_MEMBERS: usize = 16;
/// The most statements in the bodies of a group.
const MAX_SIZE: usize = 800;
/// More streams of stores than this defeat the caches.
const MAX_STORED: usize = 6;
/// How many array statements back a member is looked for.
const WINDOW: usize = 24;

pub fn find_groups<'f>(definitions: &Definitions<'f>) -> Vec<Group<'f>> {
    let mut finder = Finder { aliases: Aliases::of(definitions), definitions, groups: Vec::new() };
    finder.block(&definitions.function.body);
    finder.groups
}

pub struct Group<'f> {
    /// Last first.
    pub members: Vec<Member<'f>>,
    /// How many leading axes they share.
    pub shared: usize,
}

impl<'f> Group<'f> {
    pub fn last(&self) -> &'f Stmt {
        self.members[0].stmt
    }

    /// The members in the order that they stood.
    pub fn in_order(&self) -> impl Iterator<Item = &Member<'f>> {
        self.members.iter().rev()
    }

    pub fn reductions(&self) -> impl Iterator<Item = &'f Stmt> {
        self.in_order().map(|member| member.stmt).filter(|stmt| stmt.is_reduction())
    }
}

pub struct Member<'f> {
    pub stmt: &'f Stmt,
    /// Its position in its block.
    at: usize,
    /// Whether its whole result outlasts the group.
    pub is_stored: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Sweep {
    Elements,
    Rows,
}

fn may_be_member(stmt: &Stmt) -> bool {
    let is_operation = matches!(stmt.op, Op::Generate(_) | Op::Assign(_) | Op::Grid(_));
    is_operation && stmt.rank() > 0 && !stmt.body().any(&|inner| inner.op.has_effect())
}

struct Finder<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    groups: Vec<Group<'f>>,
}

/// The block that is being searched.
struct Search<'f> {
    stmts: &'f [Stmt],
    /// For each value, the positions of the statements that use it. The exit comes after them all.
    users: FxHashMap<Value, Vec<usize>>,
    /// The positions of the members of the groups so far.
    taken: FxHashSet<usize>,
}

impl<'f> Finder<'_, 'f> {
    fn block(&mut self, block: &'f Block) {
        let mut search =
            Search { stmts: &block.stmts, users: FxHashMap::default(), taken: FxHashSet::default() };
        let has_several = block.stmts.iter().filter(|stmt| may_be_member(stmt)).count() > 1;
        if has_several {
            for (at, stmt) in block.stmts.iter().enumerate() {
                stmt.each_use(&mut |value| search.users.entry(value).or_default().push(at));
            }
            block
                .exit
                .values()
                .iter()
                .for_each(|&value| search.users.entry(value).or_default().push(usize::MAX));
        }
        for (at, last) in block.stmts.iter().enumerate().rev() {
            if !may_be_member(last) {
                last.blocks.iter().for_each(|inner| self.block(inner));
            } else if has_several
                && !search.taken.contains(&at)
                && let Some(group) = [Sweep::Rows, Sweep::Elements]
                    .into_iter()
                    .find_map(|sweep| self.gather(&search, at, sweep))
            {
                search.taken.extend(group.members.iter().map(|member| member.at));
                self.groups.push(group);
            }
        }
    }

    /// The group that ends with the statement at `end`, if any other joins it.
    fn gather(&self, search: &Search<'f>, end: usize, sweep: Sweep) -> Option<Group<'f>> {
        let (last, taken) = (&search.stmts[end], &search.taken);
        // A member of a group of rows either has one more axis, or has a loop along the row in its body.
        let shared = last.rank() - usize::from(sweep == Sweep::Rows && !last.body().has_loop());
        let fits = |stmt: &Stmt| stmt.op.place() == last.op.place() && self.fits(stmt, shared, sweep);
        require(shared > 0 && fits(last) && self.is_clear_of_target(last, last, shared))?;
        let mut group = Group { members: vec![Member { stmt: last, at: end, is_stored: true }], shared };
        let earlier = search.stmts[..end].iter().enumerate().rev().filter(|(_, stmt)| may_be_member(stmt));
        for (at, stmt) in earlier.take(WINDOW) {
            if taken.contains(&at) || stmt.op.writes() || !fits(stmt) {
                continue;
            }
            let uses = || stmt.results.iter().filter_map(|result| search.users.get(result)).flatten();
            let is_inside = |user: &usize| group.members.iter().any(|member| member.at == *user);
            let is_stored = matches!(stmt.op, Op::Grid(_)) || !uses().all(is_inside);
            // An earlier group has moved down to its own last member, which is after this one's.
            let can_wait = uses().all(|user| *user > end || is_inside(user) || taken.contains(user));
            if can_wait
                && self.may_join(&group, stmt, is_stored)
                && !self.is_overwritten(stmt, &search.stmts[at + 1..end])
            {
                group.members.push(Member { stmt, at, is_stored });
            }
        }
        let has = |test: &dyn Fn(&Stmt) -> bool| group.members.iter().any(|member| test(member.stmt));
        let is_of_rows = has(&|stmt| stmt.body().has_loop()) && has(&|stmt| stmt.rank() > shared);
        (group.members.len() > 1 && is_of_rows == (sweep == Sweep::Rows)).then_some(group)
    }

    /// Whether a statement has the form of a member, in a group that shares this many axes.
    fn fits(&self, stmt: &Stmt, shared: usize, sweep: Sweep) -> bool {
        let (rank, has_loop) = (stmt.rank(), stmt.body().has_loop());
        match sweep {
            Sweep::Elements => rank == shared && !has_loop,
            Sweep::Rows => {
                stmt.op.place() != Place::Device
                    && (rank == shared || rank == shared + 1 && !has_loop)
                    && self.goes_along_rows(stmt, shared)
            }
        }
    }

    fn may_join(&self, group: &Group, stmt: &Stmt, is_stored: bool) -> bool {
        let made = stmt.results.first();
        let leading = &stmt.extents()[..group.shared];
        let members = || group.members.iter().map(|member| member.stmt);
        let stored = group.members.iter().filter(|member| member.is_stored).count() + usize::from(is_stored);
        let size: usize = members().chain([stmt]).map(|member| member.body().size()).sum();
        let is_small = group.members.len() < MAX_MEMBERS && stored <= MAX_STORED && size <= MAX_SIZE;
        let spans = leading.iter().zip(group.last().extents()).all(|(&own, &whole)| {
            self.broadcasts_into(own, whole) && (!is_stored || self.broadcasts_into(whole, own))
        });
        let is_read_in_step = members().all(|member| {
            let uses: usize = stmt.results.iter().map(|&result| member.count_uses(result)).sum();
            let own_reads = member.reads().into_iter().filter(|read| read.args.first() == made);
            own_reads.filter(|read| self.is_in_step(read, member, leading)).count() == uses
        });
        let swept = stmt.reads().into_iter().filter(|read| read.args.len() > group.shared);
        let data: Vec<Value> = swept.map(|read| read.array()).chain(made.copied()).collect();
        let shares_data = members().flat_map(Stmt::reads).any(|read| data.contains(&read.array()));
        is_small
            && spans
            && is_read_in_step
            && shares_data
            && self.is_clear_of_target(stmt, group.last(), group.shared)
    }

    /// The extents that one is broadcast from.
    fn parts(&self, extent: Value) -> FxHashSet<Value> {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![extent]);
        while let Some(extent) = pending.pop() {
            if seen.insert(extent)
                && let Some((Op::Broadcast, operands)) = self.definitions.operation(extent)
            {
                pending.extend(operands);
            }
        }
        seen.retain(|&part| {
            !matches!(self.definitions.operation(part), Some((Op::Broadcast, _)))
                && self.definitions.function.int(part) != Some(1)
        });
        seen
    }

    fn broadcasts_into(&self, part: Value, whole: Value) -> bool {
        part == whole || self.parts(part).is_subset(&self.parts(whole))
    }

    /// Whether a read's leading indices are its reader's own, for an array with these leading extents.
    fn is_in_step(&self, read: &Stmt, reader: &Stmt, leading: &[Value]) -> bool {
        let indices = &reader.indices()[..leading.len()];
        let spans =
            leading.iter().zip(reader.extents()).all(|(&own, &whole)| self.broadcasts_into(own, whole));
        let subscript = |(&index, &extent)| Polynomial::atom(self.unstretched(index, extent));
        let subscripts = read.read_indices().iter().zip(leading).map(subscript).collect();
        let (stored, used) =
            (AccessMap::identity(read.array(), indices), AccessMap { base: read.array(), subscripts });
        spans
            && dependence(&Nest::of(self.definitions, reader), &stored, &used, indices).is_loop_independent()
    }

    /// An index of an axis with this extent, without the broadcasts that cannot change it.
    fn unstretched(&self, mut index: Value, extent: Value) -> Value {
        while let Some((Op::Stretch, &[inner, through])) = self.definitions.operation(index)
            && self.broadcasts_into(extent, through)
        {
            index = inner;
        }
        index
    }

    /// Whether the shared axes never pick an array's fastest axis, where rows would be columns.
    fn goes_along_rows(&self, stmt: &Stmt, shared: usize) -> bool {
        let is_shared = |index: Value| match self.definitions.operation(index) {
            Some((Op::Stretch, &[inner, _])) => stmt.indices()[..shared].contains(&inner),
            _ => stmt.indices()[..shared].contains(&index),
        };
        stmt.reads().iter().all(|read| {
            let indices = read.read_indices();
            let fastest = self.definitions.function.ty(read.array()).array().fastest_axis();
            !fastest.is_some_and(|axis| is_shared(indices[axis]))
                || indices.iter().all(|&index| is_shared(index))
        })
    }

    /// Whether these statements may change what a member reads, so that it cannot move past them.
    fn is_overwritten(&self, stmt: &Stmt, between: &[Stmt]) -> bool {
        let function = self.definitions.function;
        let stores_over =
            |writer: &Stmt| targets_of(function, writer).any(|array| overwrites(&self.aliases, array, stmt));
        between.iter().any(|other| has_barrier(other) || other.any(&stores_over))
    }

    /// If the group ends in an assignment, whether this member reads of its target only what is about to be
    /// stored.
    fn is_clear_of_target(&self, stmt: &Stmt, last: &Stmt, shared: usize) -> bool {
        let is_harmless = |read: &&Stmt| {
            !self.aliases.may_overlap(read.array(), last.array())
                || read.array() == last.array() && self.is_in_step(read, stmt, &last.extents()[..shared])
        };
        !last.op.writes() || stmt.reads().iter().all(is_harmless)
    }
}
