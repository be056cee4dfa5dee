//! Whether one loop can run across lanes, and how.
//!
//! A *rare arm* is one that the vector loop never takes, such as that which finds a new best: it bails out if
//! any lane would.

use anyjit_ir::{Binary, Block, Compare, Exit, HostTraits, Op, Stmt, StmtId, Type, Value};

use super::hazards::{Hazard, find_hazards};
use super::lanes::Tail;
use super::packing::{Packing, find_packings};
use super::recurrences::{RareArms, Recurrence, classify_recurrences, depends_on, sources};
use super::shapes::{Shape, Shapes};
use crate::analysis::definitions::Definitions;
use crate::analysis::dependence::addresses::{class_of, may_alias};
use crate::analysis::nest::Nest;

/// The most statements in a loop.
const MAX_STEPS: usize = 2000;

pub struct Plan<'d, 'f> {
    /// The `For` that it is for.
    pub the_loop: &'f Stmt,
    pub nest: Nest<'d, 'f>,
    pub host: HostTraits,
    /// The statements in the loop, in order and at any depth, but for those in rare arms.
    pub steps: Vec<Step<'f>>,
    pub recurrences: Vec<Recurrence>,
    pub rare: RareArms,
    pub shapes: Shapes,
    pub hazards: Vec<Hazard>,
    pub packings: Vec<Packing<'f>>,
    /// The first step that comes after a store, and so cannot bail out.
    pub bails_before: usize,
    /// The checks that fail for the whole vector, and do not bail out.
    pub fails_at_once: Vec<StmtId>,
    /// The stores wait for the end of the iteration.
    pub defers_stores: bool,
    /// Whether anything in it can bail out.
    pub may_bail: bool,
    /// The inner loops that must be short for the plan to be used, if it is only for that case.
    pub short: Vec<&'f Stmt>,
    /// The size of the widest element that it computes with.
    pub widest: u32,
    pub lanes: u8,
    /// The lanes of a second vector loop, for what the first leaves.
    pub narrow_lanes: Option<u8>,
    pub tail: Tail,
}

/// A statement in the loop. Other steps are named by their positions.
#[derive(Clone, Copy)]
pub struct Step<'f> {
    pub stmt: &'f Stmt,
    pub parent: Option<usize>,
    /// The outermost inner loop around it.
    pub inner_loop: Option<usize>,
}

impl<'d, 'f> Plan<'d, 'f> {
    /// An error says why not, for `explain`. `depth` is how many hot loops are around this one. It `is_unordered`
    /// if it is a region's, which does not say which iterations run before a failure.
    pub fn of(
        definitions: &'d Definitions<'f>,
        the_loop: &'f Stmt,
        host: HostTraits,
        depth: u32,
        is_unordered: bool,
    ) -> Result<Self, &'static str> {
        let body = the_loop.body();
        if the_loop.breaks_out() || !matches!(body.exit, Exit::Yield(_)) {
            return Err("an iteration may leave the loop");
        }
        if body.size() > MAX_STEPS {
            return Err("its body is too long");
        }
        let nest = Nest::of(definitions, the_loop);
        let mut rare = RareArms::default();
        let recurrences = classify_recurrences(&nest, the_loop, &mut rare)?;
        let mut plan = Self {
            the_loop,
            nest,
            host,
            steps: Vec::new(),
            recurrences,
            rare,
            shapes: Shapes::default(),
            hazards: Vec::new(),
            packings: Vec::new(),
            bails_before: usize::MAX,
            fails_at_once: Vec::new(),
            defers_stores: false,
            may_bail: false,
            short: Vec::new(),
            widest: 1,
            lanes: 1,
            narrow_lanes: None,
            tail: Tail::Scalar,
        };
        plan.list_steps(body, None, None)?;
        plan.place_stores();
        plan.find_shapes();
        plan.check_steps(is_unordered)?;
        plan.choose_lanes(host, depth);
        plan.hazards = find_hazards(&plan)?;
        plan.may_bail |= plan.hazards.iter().any(Hazard::is_tested_inside);
        plan.packings = find_packings(&plan);
        Ok(plan)
    }

    /// The position of a branch's or a select's rare arm, where 0 is the arm for true.
    pub fn rare_arm(&self, stmt: &Stmt) -> Option<usize> {
        self.rare.get(&stmt.id()).copied()
    }

    /// The carried value that this one equals, as long as no rare arm is taken.
    pub fn kept_as(&self, value: Value) -> Option<Value> {
        let keeps = |recurrence: &Recurrence| matches!(recurrence, Recurrence::Kept(equals) if equals.contains(&value));
        self.recurrences.iter().position(keeps).map(|at| self.the_loop.body().params[1 + at])
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Step<'f>> {
        self.steps.iter().filter(|step| matches!(step.stmt.op, Op::Load | Op::Store))
    }

    pub fn stores(&self) -> impl Iterator<Item = &Step<'f>> {
        self.steps.iter().filter(|step| step.stmt.op == Op::Store)
    }

    pub fn may_alias(&self, a: &Step, b: &Step) -> bool {
        may_alias(self.nest.definitions.function, a.stmt, b.stmt)
    }

    /// The compound statements around a step, innermost first.
    pub fn around(&self, step: &Step) -> impl Iterator<Item = &'f Stmt> {
        std::iter::successors(step.parent, |&at| self.steps[at].parent).map(|at| self.steps[at].stmt)
    }

    /// Whether lanes may part ways in this statement.
    pub fn diverges(&self, stmt: &Stmt) -> bool {
        let is_masked =
            stmt.op == Op::If && self.rare_arm(stmt).is_none() && self.is_varying(stmt.condition());
        is_masked || matches!(stmt.op, Op::Scope(_))
    }

    /// Whether a statement is a division of integers, or a remainder, that is done in floats. No processor has one
    /// for vectors, and LLVM has its own way for a constant divisor.
    pub fn divides_in_floats(&self, stmt: &Stmt) -> bool {
        let function = self.nest.definitions.function;
        matches!(stmt.op, Op::Binary(Binary::Div | Binary::Rem, _))
            && self.host.multiplies_longs
            && self.host.converts_longs
            && function.ty(stmt.left()).dtype().is_integer()
            && function.constant(stmt.right()).is_none()
    }

    pub fn reorders_floats(&self) -> bool {
        let is_float = |&result: &Value| self.nest.definitions.function.ty(result).dtype().is_float();
        self.recurrences
            .iter()
            .zip(&self.the_loop.results)
            .any(|(recurrence, result)| recurrence.is_reduction() && is_float(result))
    }

    /// Whether some index wraps, is clamped or is tested, as at the edges of a stencil.
    pub fn has_edges(&self) -> bool {
        self.shapes
            .speculated
            .iter()
            .any(|&value| !matches!(self.nest.definitions.operation(value), Some((Op::Index(Some(_)), _))))
    }

    pub fn describe(&self) -> String {
        let across = if self.the_loop.body().has_loop() { " across its inner loops" } else { "" };
        let rare = if self.rare.is_empty() { "" } else { "; an iteration that finds a new best runs alone" };
        format!("vectorised{across}, {} lanes{rare}", self.lanes)
    }

    /// Refuses the operations that have no vector form.
    fn list_steps(
        &mut self,
        block: &'f Block,
        parent: Option<usize>,
        inner_loop: Option<usize>,
    ) -> Result<(), &'static str> {
        for stmt in &block.stmts {
            let at = self.steps.len();
            self.steps.push(Step { stmt, parent, inner_loop });
            match stmt.op {
                Op::If if self.updates_its_threshold(stmt) => drop(self.rare.insert(stmt.id(), 0)),
                Op::If | Op::Scope(_) | Op::For(_) | Op::Loop | Op::Load | Op::Store => {}
                Op::Check(_) | Op::Index(_) | Op::Poll => {}
                Op::Allocate(_) | Op::Slot(_) | Op::Retain | Op::Release => return Err("it makes an array"),
                Op::Atomic(_) => return Err("it has an atomic operation"),
                Op::Print(_) => return Err("it prints"),
                _ if stmt.op.is_pure() => {}
                _ => return Err("it calls a function"),
            }
            for (arm, inner) in stmt.blocks.iter().enumerate() {
                if self.rare_arm(stmt) != Some(arm) {
                    self.list_steps(inner, Some(at), inner_loop.or(stmt.op.repeats().then_some(at)))?;
                }
            }
        }
        Ok(())
    }

    /// Whether a branch compares with one fixed element that it then overwrites, as for a list of the best.
    fn updates_its_threshold(&self, branch: &Stmt) -> bool {
        let (nest, function) = (&self.nest, self.nest.definitions.function);
        let is_threshold = |value: Value| {
            nest.definitions.maker(value).is_some_and(|load| {
                load.op == Op::Load
                    && nest.are_fixed(&load.args)
                    && branch.arm(true).any(&|store| {
                        store.op == Op::Store && class_of(function, store) == class_of(function, load)
                    })
            })
        };
        let is_order =
            matches!(nest.definitions.operation(branch.condition()), Some((Op::Compare(Compare::Lt), _)));
        is_order && self.rare_arm(branch).is_none() && depends_on(nest, branch.condition(), &is_threshold)
    }

    /// Stores may wait for the end, past any chance to bail out, if nothing after them could see them.
    fn place_stores(&mut self) {
        let is_seen = |at: usize| {
            self.steps[at..]
                .iter()
                .any(|later| later.stmt.op == Op::Load && self.may_alias(&self.steps[at], later))
        };
        let stores: Vec<usize> =
            (0..self.steps.len()).filter(|&at| self.steps[at].stmt.op == Op::Store).collect();
        if stores.iter().any(|&at| self.steps[at].parent.is_some() || is_seen(at)) {
            self.bails_before = self.steps[stores[0]].inner_loop.unwrap_or(stores[0]);
        }
    }

    /// Refuses what vectors cannot do, and notes where they may bail out.
    fn check_steps(&mut self, is_unordered: bool) -> Result<(), &'static str> {
        let function = self.nest.definitions.function;
        let mut has_stored = false;
        for (at, &Step { stmt, .. }) in self.steps.iter().enumerate() {
            let phis = stmt.blocks.iter().flat_map(|block| &block.params).chain(&stmt.results);
            let is_lost = |&value: &Value| {
                !matches!(function.ty(value), Type::Scalar(_))
                    && (self.is_varying(value) || !stmt.blocks.is_empty())
            };
            match stmt.op {
                Op::For(_) if stmt.controls().iter().any(|&end| *self.shape(end) != Shape::Uniform) => {
                    return Err("an inner loop's length differs from one iteration to the next");
                }
                Op::Store if self.address_shape(stmt) == Shape::Uniform => {
                    return Err("every iteration stores to one element");
                }
                Op::Offset if function.ty(stmt.pointer()).dtype() == function.ty(stmt.results[0]).dtype() => {
                }
                Op::Offset if *self.shape(stmt.results[0]) != Shape::Uniform => {
                    return Err("it views an array as another type");
                }
                Op::Address if *self.shape(stmt.pointer()) != Shape::Uniform => {
                    return Err("it compares views");
                }
                _ if phis.clone().any(is_lost) => return Err("it chooses between arrays"),
                _ => {}
            }
            let is_speculated =
                stmt.results.first().is_some_and(|result| self.shapes.speculated.contains(result));
            // Before a rare arm has bailed out, the later lanes may compute with a value that is out of date.
            let is_bare_check = matches!(stmt.op, Op::Check(_)) && stmt.args.len() == 1;
            let is_late_overflow = at >= self.bails_before && self.nest.definitions.is_overflow_check(stmt);
            if is_late_overflow || is_unordered && is_bare_check && self.rare.is_empty() {
                self.fails_at_once.push(stmt.id());
            } else if is_speculated || self.rare_arm(stmt).is_some() || stmt.op.is_check() {
                if at >= self.bails_before {
                    return Err("a check comes after a store");
                }
                self.may_bail = true;
                self.defers_stores |= has_stored;
            }
            has_stored |= stmt.op == Op::Store;
        }
        // The later lanes may see a kept value that is out of date, so it must not lead them astray.
        let moving = self.accesses().filter(|step| self.address_shape(step.stmt) != Shape::Uniform);
        let addressing = sources(&self.nest, moving.flat_map(|step| step.stmt.args[..2].to_vec()).collect());
        let mut carried = self.recurrences.iter().zip(self.the_loop.carried());
        if carried.any(|(recurrence, param)| {
            matches!(recurrence, Recurrence::Kept(_)) && addressing.contains(param)
        }) {
            return Err("where it reads depends on the iteration before");
        }
        if !self.rare.is_empty() && self.steps.iter().any(|step| step.stmt.op == Op::Loop) {
            return Err("a `while` loop may depend on the iteration before");
        }
        Ok(())
    }

    /// Keeps the plan for when its inner loops, which have plans of their own, are too short for theirs.
    pub fn limit_to_short_loops(&mut self, is_planned: impl Fn(&Stmt) -> bool) -> bool {
        let function = self.nest.definitions.function;
        self.short = self.steps.iter().map(|step| step.stmt).filter(|stmt| stmt.op.repeats()).collect();
        let may_be_short = |inner: &&Stmt| {
            is_planned(inner) && self.nest.are_fixed(inner.controls()) && function.int(inner.stop()).is_none()
        };
        self.short.len() == 1
            && self.short.iter().all(may_be_short)
            && self.stores().all(|store| store.inner_loop.is_none())
            && self.accesses().all(|step| self.address_shape(step.stmt) != Shape::Varying)
            && self.recurrences.is_empty()
            && self.rare.is_empty()
    }
}
