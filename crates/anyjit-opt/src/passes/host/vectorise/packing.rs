//! Gathers once the strided vectors that an inner loop would gather over and over, as for a table of
//! distances.

use anyjit_ir::{Binary, LoopInfo, Op, Stmt, Structured, Value};

use super::plan::{Plan, Step};
use super::widen::Widener;
use crate::analysis::dependence::addresses::Address;
use crate::analysis::require;
use crate::rewrite::Pass;

/// The most steps of a walking loop, which bounds the stack that its vectors take.
pub const MAX_PACKED_STEPS: i64 = 512;

const MAX_PACKINGS: usize = 2;

/// A strided load that one inner loop repeats unchanged, while a loop inside that one walks it along.
/// Its vectors are gathered once, side by side, in front of the two.
pub struct Packing<'f> {
    pub load: &'f Stmt,
    pub reusing: &'f Stmt,
    pub walking: &'f Stmt,
    address: Address,
}

pub fn find_packings<'f>(plan: &Plan<'_, 'f>) -> Vec<Packing<'f>> {
    // A check may be all that makes a load safe.
    let unchecked = plan.steps.iter().take_while(|step| !matches!(step.stmt.op, Op::Check(_) | Op::Index(_)));
    unchecked.filter_map(|step| packing(plan, step)).take(MAX_PACKINGS).collect()
}

fn packing<'f>(plan: &Plan<'_, 'f>, step: &Step<'f>) -> Option<Packing<'f>> {
    let (nest, load) = (&plan.nest, step.stmt);
    require(load.op == Op::Load && load.args.len() == 2)?;
    let [walking, reusing] = plan.around(step).collect::<Vec<_>>()[..] else { return None };
    let is_fixed = |the_loop: &Stmt| matches!(the_loop.op, Op::For(_)) && nest.are_fixed(the_loop.controls());
    let shape = plan.address_shape(load);
    require(is_fixed(walking) && is_fixed(reusing) && !matches!(shape.step(), Some(0 | 1)))?;
    let stride = shape.stride()?;
    let address = Address::of(nest, load, |value| nest.exact(value));
    let indices = [plan.the_loop.indices()[0], walking.indices()[0]];
    let is_known = |atom: Value| !nest.varies(atom) || indices.contains(&atom);
    require(address.offset.atoms().chain(stride.atoms()).chain([address.root]).all(is_known))?;
    require(!plan.stores().any(|store| plan.may_alias(store, step)))?;
    Some(Packing { load, reusing, walking, address })
}

impl<'f, P: Pass<'f>> Widener<'_, '_, 'f, P> {
    /// Gathers the vectors that this loop would gather over and over.
    pub fn pack_for(&mut self, reusing: &Stmt) {
        let plan = self.plan;
        for packing in plan.packings.iter().filter(|packing| packing.reusing.is(reusing)) {
            let (walking, result) = (packing.walking, packing.load.results[0]);
            let slot =
                self.slot(self.r.old.ty(result).dtype(), MAX_PACKED_STEPS as u32 * u32::from(self.lanes));
            let range = (self.r.get(walking.start()), self.r.get(walking.stop()));
            self.plain_loop(LoopInfo::default(), range, |w, step| {
                w.r.set(walking.indices()[0], step);
                let root = w.r.get(packing.address.root);
                let offset = w.r.evaluate(&packing.address.offset);
                let vector = w.load_from(root, offset, &plan.address_shape(packing.load), None);
                let at = w.packed_position(walking);
                w.r.b.effect(Op::Store, &[slot, at, vector]);
            });
            self.packed.insert(result, slot);
        }
    }

    /// Where the current step's vector is.
    pub fn packed_position(&mut self, walking: &Stmt) -> Value {
        let step = self.r.get(walking.indices()[0]);
        let start = self.r.get(walking.start());
        let steps = self.r.b.sub(step, start);
        self.r.b.binary_with(Binary::Mul, steps, self.lanes.into())
    }
}
