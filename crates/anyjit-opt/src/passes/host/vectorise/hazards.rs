//! Where one iteration's store may meet another's access.
//!
//! A vector loop does each statement for all its lanes before the next. That is wrong only if a later lane's
//! access comes to run before an earlier lane's access to the same element, and one of them is a store.

use anyjit_ir::{Binary, Compare, Op, Type, Unary, Value};

use super::plan::{Plan, Step};
use crate::analysis::dependence::addresses::Address;
use crate::analysis::dependence::distances::{Dependence, dependence};
use crate::analysis::polynomial::Polynomial;
use crate::rewrite::{Pass, Rewriter};

const MAX_HAZARDS: usize = 16;
const DEPENDS: &str = "an iteration uses an element that the one before may have stored";

/// Two accesses, in the order of their statements, that must be tested at run time.
#[derive(PartialEq)]
pub struct Hazard {
    walks: [Walk; 2],
    /// They are in inner loops, so either may come first.
    is_mutual: bool,
}

/// An access's address, how many elements it moves in each iteration, and an element's size.
#[derive(PartialEq)]
struct Walk {
    address: Address,
    stride: Polynomial,
    bytes: i64,
}

impl Hazard {
    /// Accesses in step keep their distance, so one test in front of the loop will do.
    pub fn is_tested_inside(&self) -> bool {
        let [a, b] = &self.walks;
        (&a.stride, a.bytes) != (&b.stride, b.bytes)
    }
}

/// An error is a dependence that is sure, or that cannot be tested.
pub fn find_hazards(plan: &Plan) -> Result<Vec<Hazard>, &'static str> {
    let mut hazards = Vec::new();
    if matches!(plan.the_loop.op, Op::For(info) if info.independent) {
        return Ok(hazards);
    }
    let accesses: Vec<&Step> = plan.accesses().collect();
    for (at, first) in accesses.iter().enumerate() {
        for second in &accesses[at + usize::from(first.inner_loop.is_none())..] {
            if !plan.may_alias(first, second) || [first, second].iter().all(|step| step.stmt.op == Op::Load) {
                continue;
            }
            let walks = [walk(plan, first).ok_or(DEPENDS)?, walk(plan, second).ok_or(DEPENDS)?];
            let hazard = Hazard {
                walks,
                is_mutual: first.inner_loop.is_some() && first.inner_loop == second.inner_loop,
            };
            match is_surely_safe(plan, &hazard) {
                Some(false) => return Err(DEPENDS),
                None if !hazards.contains(&hazard) => hazards.push(hazard),
                _ => {}
            }
        }
    }
    if hazards.len() > MAX_HAZARDS { Err(DEPENDS) } else { Ok(hazards) }
}

/// An access whose address depends on nothing in the loop but its index.
fn walk(plan: &Plan, step: &Step) -> Option<Walk> {
    let (nest, index) = (&plan.nest, plan.the_loop.indices()[0]);
    let mut address = Address::of(nest, step.stmt, |value| nest.ideal(value));
    address.offset = address.offset.with_ones(&plan.shapes.unit_strides);
    let (stride, rest) = address.offset.split(index)?;
    let is_fixed = !nest.varies(address.root) && nest.is_invariant(&stride) && nest.is_invariant(&rest);
    let bytes = nest.definitions.function.ty(address.root).dtype().bytes().into();
    (is_fixed && plan.address_shape(step.stmt).stride().is_some()).then_some(Walk { address, stride, bytes })
}

/// None if only a test at run time can tell.
fn is_surely_safe(plan: &Plan, hazard: &Hazard) -> Option<bool> {
    let [first, second] = hazard.walks.each_ref().map(|walk| walk.address.to_map());
    let distance = match dependence(&plan.nest, &first, &second, plan.the_loop.indices()) {
        Dependence::None => return Some(true),
        Dependence::Distances(distances) => distances[0]?,
    };
    // The vector keeps the order of a forward dependence, and of any that is longer than itself.
    let is_forward = distance == 0 || distance > 0 && !hazard.is_mutual;
    Some(is_forward || distance.abs() >= plan.lanes.into())
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    /// The tests in front of the loop.
    pub(super) fn are_hazards_absent(&mut self, plan: &Plan) -> Value {
        let start = self.get(plan.the_loop.start());
        let mut is_safe = self.b.bool(true);
        self.set(plan.the_loop.indices()[0], start);
        for hazard in plan.hazards.iter().filter(|hazard| !hazard.is_tested_inside()) {
            let [(first, stride), (second, _)] = [0, 1].map(|at| self.bytes_of(&hazard.walks[at]));
            let (b, size) = (&mut self.b, hazard.walks[0].bytes);
            let forward = b.sub(second, first);
            let backward = b.sub(first, second);
            let falls = b.compare_with(Compare::Lt, stride, 0);
            let ahead = if hazard.is_mutual {
                b.unary(Unary::Abs, forward)
            } else {
                b.select(falls, backward, forward)
            };
            let stride = b.unary(Unary::Abs, stride);
            let window = b.binary_with(Binary::Mul, stride, plan.lanes.into());
            let reach = b.at_least(ahead, 0);
            let reach = b.binary_with(Binary::Add, reach, size);
            let is_behind = b.compare(Compare::Le, reach, stride);
            let is_beyond = b.compare(Compare::Lt, window, ahead);
            let is_apart = b.or(is_behind, is_beyond);
            is_safe = b.and(is_safe, is_apart);
        }
        is_safe
    }

    /// The tests for one vector, whose first lane the loop's index stands for.
    pub(super) fn meets_hazard(&mut self, plan: &Plan, lanes: u8) -> Value {
        let mut meets = self.b.bool(false);
        for hazard in plan.hazards.iter().filter(|hazard| hazard.is_tested_inside()) {
            let [a, b] = [0, 1].map(|at| {
                let (first, stride) = self.bytes_of(&hazard.walks[at]);
                let reach = self.b.binary_with(Binary::Mul, stride, i64::from(lanes) - 1);
                let [back, forth] = [Binary::Min, Binary::Max].map(|op| self.b.binary_with(op, reach, 0));
                let forth = self.b.binary_with(Binary::Add, forth, hazard.walks[at].bytes);
                (self.b.add(first, back), self.b.add(first, forth))
            });
            let starts_early = self.b.compare(Compare::Lt, a.0, b.1);
            let ends_late = self.b.compare(Compare::Lt, b.0, a.1);
            let overlap = self.b.and(starts_early, ends_late);
            meets = self.b.or(meets, overlap);
        }
        meets
    }

    /// The address of the first lane, and the stride, in bytes.
    fn bytes_of(&mut self, walk: &Walk) -> (Value, Value) {
        let root = self.get(walk.address.root);
        let root = self.b.emit_one(Op::Address, &[root], Type::INDEX);
        let [offset, stride] = [&walk.address.offset, &walk.stride].map(|elements| {
            let elements = self.evaluate(elements);
            self.b.binary_with(Binary::Mul, elements, walk.bytes)
        });
        (self.b.add(root, offset), stride)
    }
}
