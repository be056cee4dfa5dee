//! Keeps a serial loop on the host if each of its regions is less work than a launch.
//!
//! The loop gets a second version with serial grids, behind a test of their sizes. If some sizes have no bound in
//! front of the loop, each region gets the two versions instead. A large region then earns *credit* for the small ones
//! after it to be launched too, so that its arrays do not come back and go up again in each iteration.
//!
//! A user's `prange` loop always goes to the device, and so does a region that has a meaning only there, so this runs
//! while those can still be told apart.

use anyjit_ir::{
    Binary, Compare, DType, Exit, Function, GridInfo, LoopInfo, Op, Place, Service, Stmt, Structured, Unary,
    Value,
};
use rustc_hash::FxHashMap;

use super::offload::largest;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const LOOP_STAYS: &str = "stays on the host, when each of its regions is less work than a launch";
const REGION_STAYS: &str = "stays on the host, when it is less work than a launch";
/// Fewer launches than this cost too little to be worth bringing their arrays back for.
const MIN_LAUNCHES: i64 = 16;
/// What is taken for a `while` loop. If it is much longer, the region still has too few elements to fill a device.
const WHILE_TRIPS: i64 = 8;
/// About how many times a region's own work it is to bring its arrays back and send them up again.
const COPIES_PER_WORK: i64 = 4;
/// Each factor of a region's work is cut to this, so that no product wraps.
const MAX_WORK: i64 = 1 << 30;

pub fn keep_small_work(function: &mut Function, context: &mut Context) {
    let device = context.device;
    if !device.is_host && !device.holds_arguments && function.body.any(&is_serial_loop_of_regions) {
        *function = rewrite(
            function,
            KeepSmallWork {
                definitions: &Definitions::of(function),
                context,
                stays: false,
                budget: None,
                checked_extents: FxHashMap::default(),
            },
        );
    }
}

fn is_region(stmt: &Stmt) -> bool {
    stmt.op.place() == Place::Device
}

fn is_serial_loop_of_regions(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::For(_) | Op::Loop) && stmt.op.place() == Place::Serial && stmt.any(&is_region)
}

/// The two sides of a check that they are equal.
fn equated(definitions: &Definitions, check: &Stmt) -> Option<[Value; 2]> {
    let (test, comparison) = match definitions.operation(check.args[0])? {
        (Op::Unary(Unary::Not), &[failure]) => (failure, Compare::Ne),
        _ => (check.args[0], Compare::Eq),
    };
    match definitions.operation(test)? {
        (&Op::Compare(found), &[a, b]) if found == comparison => Some([a, b]),
        _ => None,
    }
}

/// A check under a branch counts too, since only the guess at the work rests on it.
fn checked_extents(nest: &Nest, the_loop: &Stmt) -> FxHashMap<Value, Value> {
    let checks = the_loop.find_all(|stmt| matches!(stmt.op, Op::Check(_)));
    let pairs = checks.into_iter().filter_map(|check| equated(nest.definitions, check));
    pairs
        .flat_map(|[a, b]| [(a, b), (b, a)])
        .filter(|&(own, other)| nest.varies(own) && !nest.varies(other))
        .collect()
}

struct KeepSmallWork<'d, 'f> {
    definitions: &'d Definitions<'f>,
    context: &'d mut Context,
    /// Whether the host's version is being built.
    stays: bool,
    /// In a loop whose regions are tested one by one.
    budget: Option<Budget>,
    /// For an extent that varies in the current loop, a fixed one that a check of shapes holds it to.
    checked_extents: FxHashMap<Value, Value>,
}

#[derive(Clone, Copy)]
struct Budget {
    /// The work under which a region may stay.
    least: Value,
    /// A slot with the work that may still be spent on launching such regions.
    credit: Value,
}

impl<'f> Pass<'f> for KeepSmallWork<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if r.pass.stays {
            let place = Place::Serial;
            return match stmt.op {
                Op::Grid(info) => r.copy_as(stmt, Op::Grid(GridInfo { place, ..info })),
                Op::For(info) => r.copy_as(stmt, Op::For(LoopInfo { place, may_stay: false, ..info })),
                _ => r.copy(stmt),
            };
        }
        match r.pass.budget {
            Some(budget) if is_region(stmt) => r.keep_region(stmt, budget),
            None if is_serial_loop_of_regions(stmt) && r.pass.may_stay(stmt) => r.keep_loop(stmt),
            _ => r.copy(stmt),
        }
    }
}

impl KeepSmallWork<'_, '_> {
    fn may_stay(&self, the_loop: &Stmt) -> bool {
        !the_loop.any(&|stmt| match stmt.op {
            Op::For(info) if stmt.op.is_prange() && !info.may_stay => true,
            Op::Extern(_) => true,
            _ => self.context.pinned.contains(&stmt.loc),
        })
    }
}

impl<'f> Rewriter<'f, KeepSmallWork<'_, 'f>> {
    fn keep_loop(&mut self, the_loop: &'f Stmt) -> Flow {
        let nest = Nest::of(self.pass.definitions, the_loop);
        self.pass.checked_extents = checked_extents(&nest, the_loop);
        // The library's kernels with groups are for large sizes, beside a grid that does the same work for small ones.
        let regions = the_loop.find_all(|stmt| is_region(stmt) && stmt.op != Op::Groups);
        let zero = self.b.int(0);
        let most = regions.into_iter().try_fold(zero, |most, region| {
            let work = self.most_work(&nest, region)?;
            Some(self.b.max(most, work))
        });
        let (least, is_long) = (self.b.service(Service::DeviceLeastWork, &[]), self.launches_often(the_loop));
        let least = self.b.select(is_long, least, zero);
        if let Some(most) = most {
            self.pass.context.remark(the_loop.loc, LOOP_STAYS);
            let stays = self.b.compare(Compare::Lt, most, least);
            return self.in_two_versions(the_loop, stays);
        }
        let credit = self.b.slot(DType::I64, 1);
        self.b.write(credit, &[zero], &[zero]);
        self.pass.budget = Some(Budget { least, credit });
        let flow = self.copy(the_loop);
        self.pass.budget = None;
        flow
    }

    fn keep_region(&mut self, region: &'f Stmt, budget: Budget) -> Flow {
        let Some(work) = self.most_work(&Nest::of(self.pass.definitions, region), region) else {
            return self.copy_verbatim(region);
        };
        let stays = self.spend(budget, work);
        if region.op == Op::Groups {
            return self.copy_verbatim(region);
        }
        self.pass.context.remark(region.loc, REGION_STAYS);
        self.pass.budget = None;
        let flow = self.in_two_versions(region, stays);
        self.pass.budget = Some(budget);
        flow
    }

    /// Whether a region of this much work stays. A small one that goes pays for its launch out of the credit.
    fn spend(&mut self, Budget { least, credit }: Budget, work: Value) -> Value {
        let zero = self.b.int(0);
        let before = self.b.read(credit, &[zero])[0];
        let (is_small, is_spent) =
            (self.b.compare(Compare::Lt, work, least), self.b.compare(Compare::Lt, before, least));
        let (left, earned) =
            (self.b.sub(before, least), self.b.binary_with(Binary::Mul, work, COPIES_PER_WORK));
        let (after_small, after_large) = (self.b.at_least(left, 0), self.b.max(before, earned));
        let after = self.b.select(is_small, after_small, after_large);
        self.b.write(credit, &[zero], &[after]);
        self.b.and(is_small, is_spent)
    }

    fn in_two_versions(&mut self, stmt: &'f Stmt, stays: Value) -> Flow {
        let mut goes_on = false;
        let results = self.branch(stays, &self.phi_types(&stmt.results), |r, truth| {
            r.pass.stays = truth;
            let flow = if truth { r.statement(stmt) } else { r.copy(stmt) };
            goes_on |= flow.is_ok();
            flow.err().unwrap_or_else(|| Exit::Yield(r.get_all(&stmt.results)))
        });
        self.pass.stays = false;
        self.set_all(&stmt.results, &results);
        if goes_on { Ok(()) } else { Err(Exit::Unreachable) }
    }

    fn launches_often(&mut self, the_loop: &Stmt) -> Value {
        if the_loop.op == Op::Loop || the_loop.body().any(&is_serial_loop_of_regions) {
            return self.b.bool(true);
        }
        let (start, stop) = (self.get(the_loop.start()), self.get(the_loop.stop()));
        let trips = self.b.sub(stop, start);
        let enough = self.b.int(MIN_LAUNCHES);
        self.b.compare(Compare::Le, enough, trips)
    }

    fn most_work(&mut self, nest: &Nest, stmt: &Stmt) -> Option<Value> {
        let (plain, compound): (Vec<&Stmt>, Vec<&Stmt>) =
            stmt.blocks.iter().flat_map(|block| &block.stmts).partition(|inner| inner.blocks.is_empty());
        let mut work = self.b.int(plain.iter().map(|inner| i64::from(inner.op.size())).sum());
        for inner in compound {
            let more = self.most_work(nest, inner)?;
            work = self.b.add(work, more);
        }
        if stmt.op == Op::Loop {
            work = self.b.binary_with(Binary::Mul, work, WHILE_TRIPS);
        }
        for (start, stop) in stmt.index_ranges() {
            let fixed = self.pass.checked_extents.get(&stop).filter(|_| nest.varies(stop));
            let stop = fixed.copied().unwrap_or(stop);
            let first = start.filter(|&start| !nest.varies(start)).map(|start| nest.exact(start));
            let trips = self.evaluate(&(largest(nest, stop)? - first.unwrap_or_else(Polynomial::default)));
            let [work_so_far, trips] = [work, trips].map(|factor| {
                let factor = self.b.at_least(factor, 0);
                self.b.at_most(factor, MAX_WORK)
            });
            let product = self.b.binary(Binary::Mul, work_so_far, trips);
            work = self.b.at_most(product, MAX_WORK);
        }
        Some(work)
    }
}
