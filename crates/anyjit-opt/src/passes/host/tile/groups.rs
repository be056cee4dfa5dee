//! Finds the groups: from each member back, the longest run of statements that can share tiles.

use std::rc::Rc;

use anyjit_ir::{Block, Exit, Heat, Layout, Op, Place, Role as FunctionRole, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::members::{Access, Member};
use super::windows::{Window, infer_windows};
use crate::analysis::alias::Aliases;
use crate::analysis::cost::may_be_brief;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::require;
use crate::context::Context;

const MAX_MEMBERS: usize = 16;

pub struct Group<'f> {
    pub place: Place,
    /// All its statements, in order. The last is a member.
    pub steps: Vec<(&'f Stmt, Role)>,
    pub members: Vec<(Rc<Member<'f>>, Window)>,
    /// For each private array, its tiled axis and the rows that a tile needs.
    pub private: FxHashMap<Value, (usize, Window)>,
    /// The extents that must not be 1.
    pub unstretched: Vec<Value>,
    /// Whether it stores to older arrays, where a failure would show how far each tile had come.
    pub is_observable: bool,
}

#[derive(Clone, Copy)]
pub enum Role {
    InFront,
    /// The allocation of a private array, or a check that must come after some member's stores.
    InTile,
    Member(usize),
}

impl<'f> Group<'f> {
    pub fn last(&self) -> &'f Stmt {
        self.steps[self.steps.len() - 1].0
    }

    pub fn members(&self) -> impl Iterator<Item = &Member<'f>> {
        self.members.iter().map(|(member, _)| &**member)
    }

    pub fn reductions(&self) -> impl Iterator<Item = &'f Stmt> {
        self.members().map(|member| member.stmt).filter(|stmt| stmt.is_reduction())
    }

    pub fn remark(&self, definitions: &Definitions, context: &mut Context) {
        for (member, window) in &self.members {
            let text = match window.halo() {
                _ if member.is_loop() => {
                    "tiled: each run of rows takes all the loop's steps, as no row needs another"
                }
                0 => "tiled with the statements around it, so that what they share stays in the cache",
                _ => "tiled with the statements that read it; the rows between two tiles are computed twice",
            };
            context.remark(member.stmt.loc, text);
        }
        for alloc in self.private.keys().filter_map(|&array| definitions.maker(array)) {
            context.replace_remark(alloc.loc, "makes an array", "makes only a tile of an array");
        }
    }
}

pub fn find_groups<'f>(definitions: &Definitions<'f>) -> Vec<Group<'f>> {
    let function = definitions.function;
    let mut uses = vec![0; function.values.len()];
    for stmt in &function.body.stmts {
        stmt.each_use(&mut |value| uses[value.index()] += 1);
    }
    for value in function.body.exit.values() {
        uses[value.index()] += 1;
    }
    let aliases = Aliases::of(definitions);
    let self_overlapping = aliases.self_overlapping_classes();
    let mut finder = Finder { definitions, aliases, self_overlapping, uses, groups: Vec::new() };
    let is_entry = matches!(function.role, FunctionRole::Entry { .. });
    finder.block(&function.body, Around { has_loop: false, is_brief: false, is_once: is_entry });
    finder.groups
}

/// What is known of the loops around a block.
#[derive(Clone, Copy)]
struct Around {
    has_loop: bool,
    /// The innermost may take only nanoseconds for an iteration.
    is_brief: bool,
    /// The block runs once in a call.
    is_once: bool,
}

struct Finder<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    self_overlapping: FxHashSet<u32>,
    /// How often each value is used.
    uses: Vec<usize>,
    groups: Vec<Group<'f>>,
}

/// A statement, as a member if it can be one.
type Candidate<'f> = (&'f Stmt, Option<Rc<Member<'f>>>);

impl<'f> Finder<'_, 'f> {
    fn block(&mut self, block: &'f Block, around: Around) {
        // Counting tiles costs as much as a few tiny sweeps, but little beside a region.
        let is_worth_it = |member: &Member| match member.place {
            Place::Threads => !around.is_brief,
            _ => around.is_once,
        };
        let member = |stmt| Member::of(self.definitions, stmt).filter(is_worth_it).map(Rc::new);
        let candidates: Vec<Candidate> = block.stmts.iter().map(|stmt| (stmt, member(stmt))).collect();
        let mut left = &candidates[..];
        while let [before @ .., (last, _)] = left {
            if let Some(group) = self.longest_group(left) {
                left = &left[..left.len() - group.steps.len()];
                self.groups.push(group);
                continue;
            }
            left = before;
            let inside = match last.op {
                Op::Grid(_) | Op::Groups | Op::Region(Place::Device) => continue,
                Op::For(info) if info.heat == Heat::Cold => continue,
                Op::For(_) | Op::Loop => Around {
                    has_loop: true,
                    is_brief: may_be_brief(last.body(), around.has_loop),
                    is_once: false,
                },
                _ => around,
            };
            for inner in &last.blocks {
                self.block(inner, inside);
            }
        }
    }

    /// The group that ends with the last of these.
    fn longest_group(&self, candidates: &[Candidate<'f>]) -> Option<Group<'f>> {
        let place = candidates.last()?.1.as_ref()?.place;
        let is_scalar_code = |(stmt, member): &Candidate| member.is_none() && may_go_in_front(stmt);
        let mut first = candidates.len();
        let mut starts = Vec::new();
        while starts.len() < MAX_MEMBERS
            && first > 0
            && candidates[first - 1].1.as_ref().is_some_and(|member| member.place == place)
        {
            // The scalar code in front of a member has the allocation of its result.
            first -= 1 + candidates[..first - 1].iter().rev().take_while(|each| is_scalar_code(each)).count();
            starts.push(first);
        }
        starts.into_iter().rev().find_map(|first| self.group(&candidates[first..], place))
    }

    fn group(&self, run: &[Candidate<'f>], place: Place) -> Option<Group<'f>> {
        let shared: Vec<Rc<Member<'f>>> = run.iter().filter_map(|(_, member)| member.clone()).collect();
        let members: Vec<&Member> = shared.iter().map(|member| &**member).collect();
        require(reuses_data(&members))?;
        let accesses: Vec<&Access> = members.iter().flat_map(|member| &member.accesses).collect();
        let mut counts: FxHashMap<Value, usize> = FxHashMap::default();
        for access in &accesses {
            *counts.entry(access.array).or_default() += usize::from(access.row.is_some());
        }
        let written: FxHashSet<Value> =
            accesses.iter().filter(|access| access.writes).map(|access| access.array).collect();
        let has_alias = |&array: &Value| {
            counts.keys().any(|&other| other != array && self.aliases.may_overlap(array, other))
        };
        require(!written.iter().any(has_alias))?;
        let may_overlap_itself = |&array: &Value| {
            self.self_overlapping.contains(&self.aliases.class(array))
                && self.definitions.function.ty(array).array().layout == Layout::Strided
        };
        require(!written.iter().any(may_overlap_itself))?;

        let made_inside = members.iter().flat_map(|member| member.allocated.iter().copied());
        let made_here = run.iter().filter(|(stmt, _)| stmt.op == Op::Alloc).map(|(stmt, _)| stmt.results[0]);
        let made: FxHashSet<Value> = made_here.chain(made_inside.clone()).collect();
        let is_private = |array: &Value| written.contains(array) && counts[array] == self.uses[array.index()];
        let private: FxHashSet<Value> = made.iter().copied().filter(is_private).collect();
        require(made_inside.clone().all(|array| private.contains(&array)))?;
        let is_observable = !written.is_subset(&made);
        require(!is_observable || members.iter().all(|member| self.can_guard(member)))?;
        let mut windows = infer_windows(&members, &written, &private)?;
        windows.of_arrays.retain(|array, _| private.contains(array));

        let rows =
            accesses.iter().filter(|access| written.contains(&access.array)).flat_map(|access| &access.row);
        let mut unstretched: Vec<Value> = rows.flat_map(|row| row.stretches.iter().copied()).collect();
        unstretched.sort_unstable();
        unstretched.dedup();
        Some(Group {
            place,
            steps: self.roles(run, &written, &made, &private)?,
            members: shared.into_iter().zip(windows.of_members).collect(),
            private: windows.of_arrays,
            unstretched,
            is_observable,
        })
    }

    fn can_guard(&self, member: &Member) -> bool {
        if member.checks.is_empty() {
            return true;
        }
        let nest = Nest::of(self.definitions, member.stmt);
        member.checks.iter().all(|check| nest.can_guard(check))
    }

    /// Scalar code goes in front. Once a member has done something that a failure would not hide, checks stay in place,
    /// and an allocation ends the group.
    fn roles(
        &self,
        run: &[Candidate<'f>],
        written: &FxHashSet<Value>,
        made: &FxHashSet<Value>,
        private: &FxHashSet<Value>,
    ) -> Option<Vec<(&'f Stmt, Role)>> {
        let mut steps = Vec::new();
        let mut reduced: Vec<Value> = Vec::new();
        let (mut count, mut is_late) = (0, false);
        let reads_written = |stmt: &Stmt| {
            stmt.op == Op::Read && written.iter().any(|&array| self.aliases.may_overlap(array, stmt.array()))
        };
        for (stmt, member) in run {
            require(reduced.iter().all(|&result| stmt.count_uses(result) == 0))?;
            let role = match member {
                Some(member) => {
                    is_late |= !member.checks.is_empty()
                        || member
                            .accesses
                            .iter()
                            .any(|access| access.writes && !made.contains(&access.array));
                    reduced.extend(&stmt.results);
                    count += 1;
                    Role::Member(count - 1)
                }
                None if stmt.op == Op::Alloc && private.contains(&stmt.results[0]) => Role::InTile,
                None if stmt.op.is_pure() || count == 0 => Role::InFront,
                None if is_late => stmt.op.is_check().then_some(Role::InTile)?,
                None => (!stmt.any(&reads_written)).then_some(Role::InFront)?,
            };
            steps.push((*stmt, role));
        }
        Some(steps)
    }
}

/// Whether a statement does no more than read, allocate and fail, and takes no time.
fn may_go_in_front(stmt: &Stmt) -> bool {
    let is_simple = |inner: &Stmt| {
        let goes_on = inner.blocks.iter().all(|block| !matches!(block.exit, Exit::Break(..)));
        inner.op.is_pure() || inner.op.is_check() || inner.op == Op::Read || inner.op == Op::If && goes_on
    };
    stmt.op == Op::Alloc || !stmt.any(&|inner| !is_simple(inner))
}

/// Whether the first and the last member each come back to rows that have been touched, or leave some for another.
fn reuses_data(members: &[&Member]) -> bool {
    let follows = |member: &Member, array: Value| {
        member.accesses.iter().any(|access| access.array == array && access.row.is_some())
    };
    [0, members.len() - 1].into_iter().all(|at| {
        let others = || members[..at].iter().chain(&members[at + 1..]);
        let mut swept = members[at].accesses.iter().filter(|access| access.row.is_some());
        members[at].is_loop() || swept.any(|access| others().any(|other| follows(other, access.array)))
    })
}
