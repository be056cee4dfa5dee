//! Makes one sweep of memory out of several array statements, which `fuse` cannot do when an array has
//! more than one reader.
//!
//! A *group* shares its leading axes, and runs where its last *member* stood. In a group of elements those are
//! all the axes. In a group of rows one is left, and some member reduces along it, as in a softmax. A member
//! that nothing outside the group uses is never stored whole: it is a scalar, or one row.

use anyjit_ir::{ArrayType, Block, Exit, Function, GridInfo, Layout, Op, Place, Stmt, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const MAX_MEMBERS: usize = 16;
const MAX_SIZE: usize = 800;
/// More streams of stores than this defeat the caches.
const MAX_STORED: usize = 6;
/// How many array statements back a member is looked for.
const WINDOW: usize = 24;

/// Says whether it changed anything.
pub fn merge(function: &mut Function, context: &mut Context) -> bool {
    let definitions = Definitions::of(function);
    let mut finder =
        Finder { aliases: Aliases::of(&definitions), definitions: &definitions, groups: Vec::new() };
    finder.block(&function.body);
    let groups = finder.groups;
    for member in groups.iter().flat_map(|group| &group.members) {
        context.remark(member.stmt.loc, "shares one sweep of memory with its neighbours".into());
    }
    let membership = groups
        .iter()
        .flat_map(|group| group.members.iter().map(move |member| (std::ptr::from_ref(member.stmt), group)));
    let pass = Merge { groups: membership.collect(), held: FxHashMap::default() };
    let has_groups = !groups.is_empty();
    if has_groups {
        *function = rewrite(function, pass);
    }
    has_groups
}

struct Group<'f> {
    /// Last first.
    members: Vec<Member<'f>>,
    shared: usize,
}

struct Member<'f> {
    stmt: &'f Stmt,
    at: usize,
    is_stored: bool,
}

fn extents(stmt: &Stmt) -> Vec<Value> {
    stmt.index_ranges().into_iter().map(|(_, extent)| extent).collect()
}

fn reads(stmt: &Stmt) -> Vec<&Stmt> {
    let mut reads = Vec::new();
    stmt.walk(&mut |inner| reads.extend((inner.op == Op::Read).then_some(inner)));
    reads
}

fn may_be_member(stmt: &Stmt) -> bool {
    let is_operation = matches!(stmt.op, Op::Generate(_) | Op::Assign(_) | Op::Grid(_));
    is_operation && !extents(stmt).is_empty() && !stmt.blocks[0].any(&|inner| inner.op.has_effect())
}

struct Finder<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases,
    groups: Vec<Group<'f>>,
}

/// For each value, the positions in one block of the statements that use it.
type Users = FxHashMap<Value, Vec<usize>>;

impl<'f> Finder<'_, 'f> {
    fn block(&mut self, block: &'f Block) {
        let (mut users, mut taken) = (Users::default(), FxHashSet::default());
        if block.stmts.iter().filter(|stmt| may_be_member(stmt)).count() > 1 {
            for (at, stmt) in block.stmts.iter().enumerate() {
                stmt.each_use(&mut |value| users.entry(value).or_default().push(at));
            }
            block.exit.values().iter().for_each(|&value| users.entry(value).or_default().push(usize::MAX));
        }
        for (at, last) in block.stmts.iter().enumerate().rev() {
            if !may_be_member(last) {
                last.blocks.iter().for_each(|inner| self.block(inner));
            } else if !taken.contains(&at) && !users.is_empty() {
                let (rank, has_loop) = (extents(last).len(), last.blocks[0].has_loop());
                let by_rows = || self.gather(block, at, rank - usize::from(!has_loop), true, &users, &taken);
                let by_elements = || self.gather(block, at, rank, false, &users, &taken);
                if let Some(group) = by_rows().or_else(by_elements) {
                    taken.extend(group.members.iter().map(|member| member.at));
                    self.groups.push(group);
                }
            }
        }
    }

    fn gather(
        &self,
        block: &'f Block,
        end: usize,
        shared: usize,
        by_rows: bool,
        users: &Users,
        taken: &FxHashSet<usize>,
    ) -> Option<Group<'f>> {
        let last = &block.stmts[end];
        let fits = |stmt: &Stmt| {
            let (rank, has_loop) = (extents(stmt).len(), stmt.blocks[0].has_loop());
            stmt.op.place() == last.op.place()
                && match by_rows {
                    true => {
                        (rank == shared || rank == shared + 1 && !has_loop)
                            && self.goes_along_rows(stmt, shared)
                    }
                    false => rank == shared && !has_loop,
                }
        };
        (shared > 0 && fits(last) && !(by_rows && last.op.place() == Place::Device)).then_some(())?;
        self.is_clear_of_target(last, last, shared).then_some(())?;
        let mut group = Group { members: vec![Member { stmt: last, at: end, is_stored: true }], shared };
        let earlier = block.stmts[..end].iter().enumerate().rev().filter(|(_, stmt)| may_be_member(stmt));
        for (at, stmt) in
            earlier.take(WINDOW).filter(|(at, stmt)| !taken.contains(at) && !stmt.op.writes() && fits(stmt))
        {
            let uses = || stmt.results.iter().filter_map(|result| users.get(result)).flatten();
            let is_inside = |user: &usize| group.members.iter().any(|member| member.at == *user);
            // An earlier group has moved down to its own last member, which is after this one's.
            let is_stored = matches!(stmt.op, Op::Grid(_)) || !uses().all(is_inside);
            let can_wait = uses().all(|user| *user > end || is_inside(user) || taken.contains(user));
            if can_wait
                && self.may_join(&group, stmt, is_stored)
                && !self.is_overwritten(stmt, &block.stmts[at + 1..end])
            {
                group.members.push(Member { stmt, at, is_stored });
            }
        }
        let has = |test: &dyn Fn(&Stmt) -> bool| group.members.iter().any(|member| test(member.stmt));
        let is_of_rows = has(&|stmt| stmt.blocks[0].has_loop()) && has(&|stmt| extents(stmt).len() > shared);
        (group.members.len() > 1 && is_of_rows == by_rows).then_some(group)
    }

    fn may_join(&self, group: &Group, stmt: &Stmt, is_stored: bool) -> bool {
        let (last, own, members) = (group.members[0].stmt, extents(stmt), || group.members.iter());
        let is_small = group.members.len() < MAX_MEMBERS
            && members().filter(|member| member.is_stored).count() + usize::from(is_stored) <= MAX_STORED
            && members().map(|member| member.stmt.blocks[0].size()).sum::<usize>() + stmt.blocks[0].size()
                <= MAX_SIZE;
        let spans = own.iter().zip(extents(last)).take(group.shared).all(|(&own, whole)| {
            self.broadcasts_into(own, whole) && (!is_stored || self.broadcasts_into(whole, own))
        });
        let is_read_in_step = members().all(|member| {
            let mut uses = 0;
            member.stmt.each_use(&mut |value| uses += usize::from(stmt.results.contains(&value)));
            let own_reads = reads(member.stmt).into_iter().filter(|read| read.args[0] == stmt.results[0]);
            own_reads.filter(|read| self.is_in_step(read, member.stmt, &own[..group.shared])).count() == uses
        });
        let inputs: Vec<Value> = reads(stmt)
            .iter()
            .filter(|read| read.args.len() > group.shared)
            .map(|read| read.args[0])
            .collect();
        let shares_data = members()
            .flat_map(|member| reads(member.stmt))
            .any(|read| read.args[0] == stmt.results[0] || inputs.contains(&read.args[0]));
        is_small
            && spans
            && is_read_in_step
            && shares_data
            && self.is_clear_of_target(stmt, last, group.shared)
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
        let own = reader.blocks[0].params.iter().zip(extents(reader));
        read.args[1..].iter().zip(leading).zip(own).all(|((&index, &extent), (&param, whole))| {
            let mut index = index;
            while let Some((Op::Stretch, &[inner, through])) = self.definitions.operation(index)
                && self.broadcasts_into(extent, through)
            {
                index = inner;
            }
            index == param && self.broadcasts_into(extent, whole)
        })
    }

    /// Whether the shared axes never pick an array's fastest axis, where rows would be columns.
    fn goes_along_rows(&self, stmt: &Stmt, shared: usize) -> bool {
        let is_shared = |index: Value| {
            let index = self
                .definitions
                .operation(index)
                .filter(|(op, _)| **op == Op::Stretch)
                .map_or(index, |(_, args)| args[0]);
            stmt.blocks[0].params[..shared].contains(&index)
        };
        reads(stmt).iter().all(|read| {
            let indices = &read.args[1..];
            let is_fortran = self.definitions.function.ty(read.args[0]).array().layout == Layout::F;
            let fastest = if is_fortran { indices.first() } else { indices.last() };
            !fastest.is_some_and(|&index| is_shared(index)) || indices.iter().all(|&index| is_shared(index))
        })
    }

    fn is_overwritten(&self, stmt: &Stmt, between: &[Stmt]) -> bool {
        let is_read = |&array: &Value| {
            self.definitions.function.ty(array).is_array()
                && reads(stmt)
                    .iter()
                    .any(|read| self.aliases.may_overlap(self.definitions, read.args[0], array))
        };
        between
            .iter()
            .any(|other| other.any(&|inner| inner.op == Op::Barrier || inner.written().iter().any(is_read)))
    }

    /// If the group ends in an assignment, whether this member reads of its target only what is about to be stored.
    fn is_clear_of_target(&self, stmt: &Stmt, last: &Stmt, shared: usize) -> bool {
        let is_harmless = |read: &&Stmt| {
            !self.aliases.may_overlap(self.definitions, read.args[0], last.args[0])
                || read.args[0] == last.args[0] && self.is_in_step(read, stmt, &extents(last)[..shared])
        };
        !last.op.writes() || reads(stmt).iter().all(is_harmless)
    }
}

struct Merge<'g, 'f> {
    groups: FxHashMap<*const Stmt, &'g Group<'f>>,
    /// What stands in for each member's array in the group that is being built.
    held: FxHashMap<Value, Held>,
}

#[derive(Clone)]
enum Held {
    Element(Values),
    Row(Value),
}

impl<'f> Pass<'f> for Merge<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if let Some(&group) = r.pass.groups.get(&std::ptr::from_ref(stmt)) {
            if std::ptr::eq(group.members[0].stmt, stmt) {
                r.build(group);
            }
            return Ok(());
        }
        let element = match stmt.args.first().and_then(|array| r.pass.held.get(array)).cloned() {
            Some(Held::Element(element)) => element,
            Some(Held::Row(row)) => {
                let index = r.get(stmt.args[stmt.args.len() - 1]);
                r.b.read(row, &[index])
            }
            None => return r.copy(stmt),
        };
        r.set_all(&stmt.results, &element);
        Ok(())
    }
}

impl<'f> Rewriter<'f, Merge<'_, 'f>> {
    fn build(&mut self, group: &Group<'f>) {
        let (last, members) = (group.members[0].stmt, || group.members.iter().rev());
        let reductions = || members().map(|member| member.stmt).filter(|stmt| stmt.blocks.len() > 1);
        let mut targets = Vec::new();
        for &Member { stmt, is_stored, .. } in members() {
            let args = self.get_all(&stmt.args);
            targets.push(match stmt.op {
                Op::Generate(_) if is_stored => {
                    Some(self.b.alloc(self.old.ty(stmt.results[0]).dtype(), &args))
                }
                Op::Assign(_) => Some(args[0]),
                _ => None,
            });
        }
        let shape = self.get_all(&extents(last)[..group.shared]);
        let identities: Vec<Value> =
            reductions().flat_map(|stmt| self.get_all(&stmt.args[extents(stmt).len()..])).collect();
        let (mark, indices, totals) =
            (self.b.mark_loop(), self.b.grid_indices(&shape), self.b.fresh_like(&identities));
        let (mut next, mut elements) = (Vec::new(), Vec::new());
        for (member, &target) in members().zip(&targets) {
            let stmt = member.stmt;
            self.b.loc = stmt.loc;
            let own = indices.iter().zip(self.get_all(&extents(stmt)));
            let own: Vec<Value> = own
                .map(|(&i, extent)| {
                    if member.is_stored { i } else { self.b.emit_one(Op::Stretch, &[i, extent], Type::INDEX) }
                })
                .collect();
            let carried = &totals[next.len()..][..if stmt.blocks.len() > 1 { stmt.results.len() } else { 0 }];
            let held = match extents(stmt).len() > group.shared {
                true if stmt.blocks.len() > 1 => Held::Element(self.reduce_row(stmt, &own, carried)),
                true => Held::Row(self.make_row(stmt, &own, target)),
                false => {
                    Held::Element(self.apply(&stmt.blocks[0], &[&own, carried].concat()).values().into())
                }
            };
            match &held {
                Held::Element(values) if stmt.blocks.len() > 1 => next.extend(values),
                Held::Element(element) => elements.extend(target.map(|target| (target, element.clone()))),
                Held::Row(_) => {}
            }
            self.pass.held.extend(matches!(stmt.op, Op::Generate(_)).then(|| (stmt.results[0], held)));
        }
        // With the stores last, the members share their loads.
        elements.iter().for_each(|(target, element)| self.b.write(*target, &indices, element));
        self.pass.held.clear();
        let mut blocks = vec![self.b.block(mark, [indices, totals].concat(), Exit::Yield(next))];
        if !identities.is_empty() {
            let ([a, b], mut joined) = ([(); 2].map(|()| self.b.fresh_like(&identities)), Vec::new());
            for stmt in reductions() {
                let own = joined.len()..joined.len() + stmt.results.len();
                joined.extend(self.apply(&stmt.blocks[1], &[&a[own.clone()], &b[own]].concat()).values());
            }
            blocks.push(self.b.block(mark, [a, b].concat(), Exit::Yield(joined)));
        }
        let ordered = reductions().any(|stmt| matches!(stmt.op, Op::Grid(info) if info.ordered));
        let info =
            GridInfo { rank: group.shared as u8, place: last.op.place(), ordered, ..GridInfo::default() };
        let totals = self.b.compound(
            Op::Grid(info),
            &[&shape[..], &identities].concat(),
            blocks,
            &self.b.types_of(&identities),
        );
        self.set_all(&reductions().flat_map(|stmt| stmt.results.to_vec()).collect::<Vec<_>>(), &totals);
        for (member, target) in members().zip(targets) {
            self.set_all(&member.stmt.results, target.as_slice());
        }
    }

    /// The block of a member's last axis, with these leading indices.
    fn row_block(&mut self, stmt: &'f Stmt, leading: &[Value], identities: &[Value]) -> (Value, Block) {
        let extent = self.get(extents(stmt)[leading.len()]);
        let mark = self.b.mark_loop();
        let params = [self.b.grid_indices(&[extent]), self.b.fresh_like(identities)].concat();
        let exit = self.apply(&stmt.blocks[0], &[leading, &params].concat());
        (extent, self.b.block(mark, params, exit))
    }

    fn make_row(&mut self, stmt: &'f Stmt, leading: &[Value], target: Option<Value>) -> Value {
        let (extent, block) = self.row_block(stmt, leading, &[]);
        let Some(target) = target else {
            let ty = Type::Array(ArrayType::dense(self.old.ty(stmt.results[0]).dtype(), 1));
            return self.b.compound(Op::Generate(Place::Serial), &[extent], vec![block], &[ty])[0];
        };
        let row = leading.iter().fold(target, |array, &index| self.b.row(array, index));
        self.b.compound(Op::Assign(Place::Serial), &[row, extent], vec![block], &[]);
        row
    }

    fn reduce_row(&mut self, stmt: &'f Stmt, leading: &[Value], totals: &[Value]) -> Values {
        let Op::Grid(info) = stmt.op else { unreachable!("only a grid has totals") };
        let identities = self.get_all(&stmt.args[leading.len() + 1..]);
        let (extent, block) = self.row_block(stmt, leading, &identities);
        let blocks = vec![block, self.copy_block(&stmt.blocks[1])];
        let op = Op::Grid(GridInfo { rank: 1, place: Place::Serial, ..info });
        let own =
            self.b.compound(op, &[&[extent], &identities[..]].concat(), blocks, &self.b.types_of(totals));
        self.apply(&stmt.blocks[1], &[totals, &own].concat()).values().into()
    }
}
