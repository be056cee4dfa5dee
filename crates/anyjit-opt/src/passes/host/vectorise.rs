//! Loop vectorisation: neighbouring iterations of a loop run in the lanes of vectors. It runs at the loop
//! level.
//!
//! Any loop of a nest may be chosen, by its cost. Branches and `while` loops inside it get masks. The
//! vector loop never does anything rare: before its first store it may *bail out*, and
//! the scalar loop, which also takes what is left at the end, then does those iterations. So checks, wrapped
//! indices and running maxima keep their exact meaning. It fails by itself only where nothing is promised of
//! the other iterations: in a region, and at an overflow.
//!
//! This file chooses the loops. The rest, in the order that it is used:
//!
//! - `plan.rs` decides whether one loop can be done, from its `recurrences.rs`, `shapes.rs` and `hazards.rs`.
//! - `lanes.rs` and `packing.rs` decide how, and `cost_model.rs` whether it pays.
//! - `loops.rs` builds the guard and the loops, and `widen.rs` the vector loop's body.

mod cost_model;
mod hazards;
mod lanes;
mod loops;
mod packing;
mod paths;
mod plan;
mod recurrences;
mod shapes;
mod widen;

use anyjit_ir::{Block, Exit, Function, Heat, Op, Place, Stmt, StmtId, Structured};
use rustc_hash::FxHashMap;

pub use self::paths::VectorPath;
use self::plan::Plan;
use crate::analysis::definitions::Definitions;
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn vectorise(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    let mut chooser = Chooser {
        definitions: &definitions,
        context,
        plans: FxHashMap::default(),
        depth: 0,
        is_in_region: false,
    };
    chooser.block(&function.body);
    let plans = chooser.plans;
    context.vector_paths.extend(plans.values().flat_map(Plan::paths));
    *function = rewrite(function, Vectorise { plans: &plans, stays_scalar: false });
}

struct Chooser<'c, 'd, 'f> {
    definitions: &'d Definitions<'f>,
    context: &'c mut Context,
    plans: FxHashMap<StmtId, Plan<'d, 'f>>,
    /// How many hot loops are around here.
    depth: u32,
    is_in_region: bool,
}

impl<'f> Chooser<'_, '_, 'f> {
    /// Plans the loops in a block, and gives its cost with those plans.
    fn block(&mut self, block: &'f Block) -> f32 {
        let function = self.definitions.function;
        cost_model::of_block(function, block, &mut |stmt| match stmt.op {
            Op::Region(Place::Device) => 0.0,
            Op::Region(_) => {
                let outer = std::mem::replace(&mut self.is_in_region, true);
                let body = self.block(stmt.body());
                self.is_in_region = outer;
                cost_model::of_loop(function, stmt, body)
            }
            Op::For(info) if info.heat == Heat::Hot => self.choose(stmt),
            _ => cost_model::of_loop(function, stmt, self.block(stmt.body())),
        })
    }

    /// Chooses between a plan for this loop and the plans of those inside it, and gives the cost.
    fn choose(&mut self, the_loop: &'f Stmt) -> f32 {
        let (function, body) = (self.definitions.function, the_loop.body());
        let first_remark = self.context.remarks.len();
        self.depth += 1;
        let within = cost_model::of_loop(function, the_loop, self.block(body));
        self.depth -= 1;
        let is_unordered = self.is_in_region && matches!(the_loop.op, Op::For(info) if info.independent);
        let mut plan = match Plan::of(self.definitions, the_loop, self.context.host, self.depth, is_unordered)
        {
            Ok(plan) => plan,
            Err(why) => {
                if !body.has_loop() {
                    self.context.remark(the_loop.loc, format!("not vectorised: {why}"));
                }
                return within;
            }
        };
        let across = cost_model::of_plan(&plan, self.context.host);
        if across < cost_model::WORTH_IT * within {
            self.context.remarks.truncate(first_remark);
            body.walk(&mut |inner| drop(self.plans.remove(&inner.id())));
            self.context.remark(the_loop.loc, plan.describe());
            self.plans.insert(the_loop.id(), plan);
            return across;
        }
        if plan.limit_to_short_loops(|inner| self.plans.contains_key(&inner.id())) {
            self.context.remark(the_loop.loc, format!("{}, where the inner loop is short", plan.describe()));
            self.plans.insert(the_loop.id(), plan);
        } else if !body.has_loop() {
            self.context.remark(the_loop.loc, "not vectorised: it would be no faster");
        }
        within
    }
}

struct Vectorise<'p, 'd, 'f> {
    plans: &'p FxHashMap<StmtId, Plan<'d, 'f>>,
    /// Whether this is inside a scalar loop that only backs up a vector one.
    stays_scalar: bool,
}

impl<'f> Pass<'f> for Vectorise<'_, '_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let plans = r.pass.plans;
        match (&stmt.op, plans.get(&stmt.id())) {
            (Op::LikelyOne, _) => r.forward(stmt, 0),
            // The threads' shares had best be whole vectors, so the region's grain grows.
            (Op::Region(Place::Threads), _) => {
                let shared = stmt
                    .body()
                    .stmts
                    .iter()
                    .filter(|the_loop| the_loop.args.starts_with(&stmt.body().params));
                let planned = shared.filter_map(|the_loop| plans.get(&the_loop.id()));
                let lanes = planned.filter(|plan| plan.short.is_empty()).map(|plan| plan.lanes).max();
                let mut args = r.get_all(&stmt.args);
                args[2] = r.b.at_least(args[2], lanes.unwrap_or(1).into());
                r.b.mark_loop();
                let block = r.copy_block(stmt.body());
                r.b.compound(stmt.op.clone(), &args, vec![block], &[]);
            }
            (_, Some(plan)) if !r.pass.stays_scalar => {
                // The scope keeps its vectors to itself, so that it can become a function.
                let carried =
                    r.scope(&r.phi_types(&stmt.results), |r, _| Exit::Yield(r.vector_and_scalar_loops(plan)));
                r.set_all(&stmt.results, &carried);
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}
