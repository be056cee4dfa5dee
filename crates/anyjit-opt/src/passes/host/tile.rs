//! Tiling and fusion of neighbouring grids, with array contraction. A *group* of grids and products, and of serial
//! loops of those,
//! runs one *tile* of its leading axis at a time, so that data stays in the cache and threads meet only once.
//!
//! An array that only the group uses is *private*: each tile has just the rows that it needs, and computes again the
//! *halo* that it shares with its neighbours. Of any other array that the group writes, each row belongs to one tile,
//! which is why the tiles are independent.
//!
//! The first and the last tile reach to the ends of every axis, so one tile is the code as it was, regions included.
//! That serves where a test on entry fails or there are too few rows, and no second version is needed.
//!
//! It runs after `bufferise` and `offload`, and before `schedule`.
//!
//! ```text
//! t = alloc(n + 1)                        for each tile start..stop:
//! for i in grid(n + 1): t[i] = f(a[i])        t = alloc(stop - start + 1)
//! for i in grid(n):                  =>       for i in start..stop + 1: t[i - start] = f(a[i])
//!     b[i] = t[i + 1] - t[i]                  for i in start..stop: b[i] = t[i + 1 - start] - t[i - start]
//! ```
//!
//! `members.rs` says what each statement touches, `groups.rs` finds the groups, `windows.rs` the rows that each member
//! takes, and `sizes.rs` how many tiles there are. `time.rs` is the pass for loops whose rows do need each other.

mod groups;
mod members;
mod sizes;
mod skew;
mod time;
mod windows;

use anyjit_ir::{
    Compare, Exit, Function, Heat, LoopInfo, Op, Place, Stmt, StmtId, Structured, Value, ViewAxis,
};
use rustc_hash::FxHashMap;

use self::groups::{Group, Role, find_groups};
use self::members::{cut_operands, is_product};
use self::sizes::Tiles;
pub use self::time::tile_time;
use self::windows::Window;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::context::Context;
use crate::passes::clean::tidy;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn tile(function: &mut Function, context: &mut Context) {
    if !function.body.any(&|stmt| matches!(stmt.op, Op::Grid(_))) {
        return;
    }
    let definitions = Definitions::of(function);
    let groups = find_groups(&definitions);
    if groups.is_empty() {
        return;
    }
    let mut owners = FxHashMap::default();
    for group in &groups {
        group.remark(&definitions, context);
        owners.extend(group.steps.iter().map(|(stmt, _)| (stmt.id(), group)));
    }
    *function = rewrite(function, Tile { definitions: &definitions, groups: owners, current: None });
    tidy(function);
}

struct Tile<'g, 'f> {
    definitions: &'g Definitions<'f>,
    /// The group that each statement lies in.
    groups: FxHashMap<StmtId, &'g Group<'f>>,
    current: Option<Current<'g, 'f>>,
}

/// The tile that is being built.
struct Current<'g, 'f> {
    group: &'g Group<'f>,
    tiles: Tiles,
    number: Value,
    /// That of the member that is being copied.
    window: Window,
    /// For each private array, its tiled axis and the row that comes first there.
    origins: FxHashMap<Value, (usize, Value)>,
    /// Whether this is inside a grid.
    is_in_grid: bool,
}

impl<'f> Pass<'f> for Tile<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Some(current) = &r.pass.current else {
            return match r.pass.groups.get(&stmt.id()) {
                Some(&group) if stmt.is(group.last()) => r.build(group),
                Some(_) => Ok(()),
                None => r.copy(stmt),
            };
        };
        match stmt.op {
            Op::Grid(_) if !current.is_in_grid => r.rows_of_tile(stmt),
            _ if is_product(stmt) && !current.is_in_grid => r.rows_of_product(stmt),
            Op::Alloc if current.group.private.contains_key(&stmt.results[0]) => r.allocate_rows(stmt),
            Op::Read | Op::Write if current.origins.contains_key(&stmt.array()) => {
                let (axis, origin) = current.origins[&stmt.array()];
                let mut args = r.get_all(&stmt.args);
                args[1 + axis] = r.b.sub(args[1 + axis], origin);
                let results = r.b.emit(stmt.op.clone(), &args, &r.phi_types(&stmt.results));
                r.set_all(&stmt.results, &results);
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

impl<'g, 'f> Rewriter<'f, Tile<'g, 'f>> {
    fn build(&mut self, group: &'g Group<'f>) -> Flow {
        let may_cut = self.prepare(group)?;
        self.b.loc = group.last().loc;
        let tiles = self.count_tiles(self.pass.definitions, group, may_cut);
        let mut partials = Vec::new();
        for reduction in group.reductions() {
            let alloc = |&result: &Value| self.b.alloc(self.old.ty(result).dtype(), &[tiles.count]);
            partials.push(reduction.results.iter().map(alloc).collect::<Vec<Value>>());
        }
        let each_tile = |r: &mut Self, range| {
            r.for_loop(LoopInfo { heat: Heat::Cold, ..LoopInfo::default() }, range, &[], |r, number, _| {
                r.one_tile(group, tiles, number, &partials).err().unwrap_or(Exit::Yield(Vec::new()))
            });
        };
        let all = (self.b.int(0), tiles.count);
        match group.place {
            Place::Threads => self.region(tiles.count, tiles.work, false, each_tile),
            _ => each_tile(self, all),
        }
        for (reduction, partials) in group.reductions().zip(&partials) {
            let results = self.join_few_chunks(reduction, tiles.count, partials);
            self.set_all(&reduction.results, &results);
        }
        Ok(())
    }

    /// Copies what goes in front of the tiles, and gives whether there may be more than one.
    fn prepare(&mut self, group: &Group<'f>) -> Result<Value, Exit> {
        let mut checks_pass = self.b.bool(true);
        for &(stmt, role) in &group.steps {
            self.b.loc = stmt.loc;
            match (role, &stmt.op) {
                (Role::InFront, _) => self.copy_verbatim(stmt)?,
                (Role::InTile, Op::Check(_) | Op::Index(_)) => {
                    let passes = self.outcome_of(stmt)?;
                    checks_pass = self.b.and(checks_pass, passes);
                }
                _ => {}
            }
        }
        let mut tests = vec![checks_pass];
        for member in group.members().filter(|member| group.is_observable && !member.checks.is_empty()) {
            let nest = Nest::of(self.pass.definitions, member.stmt);
            tests.extend(member.checks.iter().map(|check| self.guard_of_check(&nest, check)));
        }
        for &extent in &group.unstretched {
            let extent = self.get(extent);
            tests.push(self.b.compare_with(Compare::Ne, extent, 1));
        }
        Ok(self.b.all_of(tests))
    }

    /// Whether a check will pass. An index gets the value that it then has.
    fn outcome_of(&mut self, check: &'f Stmt) -> Result<Value, Exit> {
        if let Op::Check(_) = check.op {
            return Ok(self.get(check.condition()));
        }
        self.copy_as(check, Op::Index(None))?;
        let (index, extent) = (self.get(check.index()), self.get(check.extent()));
        let zero = self.b.int(0);
        let lowest = self.b.sub(zero, extent);
        let is_above = self.b.compare(Compare::Le, lowest, index);
        let is_below = self.b.compare(Compare::Lt, index, extent);
        Ok(self.b.and(is_above, is_below))
    }

    fn one_tile(
        &mut self,
        group: &'g Group<'f>,
        tiles: Tiles,
        number: Value,
        partials: &[Vec<Value>],
    ) -> Flow {
        let (window, origins) = Default::default();
        self.pass.current = Some(Current { group, tiles, number, window, origins, is_in_grid: false });
        let mut partials = partials.iter();
        let flow = group.steps.iter().try_for_each(|&(stmt, role)| {
            self.b.loc = stmt.loc;
            match role {
                Role::InFront => {}
                Role::InTile if stmt.op.is_check() => {
                    let args = self.get_all(&stmt.args);
                    self.b.emit(stmt.op.clone(), &args, &self.phi_types(&stmt.results));
                }
                Role::InTile => self.statement(stmt)?,
                Role::Member(at) => {
                    self.current().window = group.members[at].1.clone();
                    self.statement(stmt)?;
                    if stmt.is_reduction() {
                        let own = self.get_all(&stmt.results);
                        self.store_partials(
                            partials.next().expect("each reduction has arrays"),
                            &[number],
                            &own,
                        );
                    }
                }
            }
            Ok(())
        });
        self.pass.current = None;
        flow
    }

    fn current(&mut self) -> &mut Current<'g, 'f> {
        self.pass.current.as_mut().expect("a tile is being built")
    }

    /// The part of a grid whose leading index is in the current member's window.
    fn rows_of_tile(&mut self, grid: &'f Stmt) {
        let Op::Grid(info) = grid.op else { unreachable!("it is a grid") };
        let mut extents = self.get_all(grid.extents());
        let &mut Current { tiles, number, ref window, .. } = self.current();
        let window = window.clone();
        let (start, stop) = self.rows_in(&window, tiles, number, extents[0]);
        let count = self.b.sub(stop, start);
        let count = self.b.at_least(count, 0);
        // This changes nothing, but tells later passes that it is the size of an array.
        extents[0] = self.b.min(count, extents[0]);
        let identities = self.get_all(grid.initial());
        self.current().is_in_grid = true;
        let body = |r: &mut Self, indices: &[Value], accumulators: &[Value]| {
            let row = r.b.add(start, indices[0]);
            r.apply(grid.body(), &[&[row], &indices[1..], accumulators].concat())
        };
        let results = self.grid(info, &extents, &identities, body, |r, a, b| r.join(grid, a, b));
        self.current().is_in_grid = false;
        self.set_all(&grid.results, &results);
    }

    fn rows_of_product(&mut self, product: &Stmt) {
        let (_, shape) = self.pass.definitions.operation(product.args[0]).expect("its result is allocated");
        let rows = self.get(shape[0]);
        let &mut Current { tiles, number, ref window, .. } = self.current();
        let window = window.clone();
        let (start, stop) = self.rows_in(&window, tiles, number, rows);
        let count = self.b.sub(stop, start);
        let count = self.b.at_least(count, 0);
        let mut args = self.get_all(&product.args);
        for (arg, old) in args.iter_mut().zip(&product.args).take(cut_operands(shape.len())) {
            let mut extents = self.b.shape(*arg);
            let mut axes: Vec<ViewAxis> = (0..extents.len()).map(|axis| self.b.whole_axis(axis)).collect();
            extents[0] = count;
            axes[0].start = match self.current().origins.get(old) {
                Some(&(_, origin)) => self.b.sub(start, origin),
                None => start,
            };
            *arg = self.b.view(*arg, &extents, &axes);
        }
        self.b.effect(product.op.clone(), &args);
    }

    fn allocate_rows(&mut self, alloc: &Stmt) {
        let array = alloc.results[0];
        let &mut Current { group, tiles, number, .. } = self.current();
        let (axis, window) = &group.private[&array];
        let mut shape = self.get_all(&alloc.args);
        let (origin, _) = self.rows_in(window, tiles, number, shape[*axis]);
        shape[*axis] = self.most_rows_in(window, tiles, shape[*axis]);
        let rows = self.b.emit_one(Op::Alloc, &shape, self.old.ty(array));
        self.set(array, rows);
        self.current().origins.insert(array, (*axis, origin));
    }
}
