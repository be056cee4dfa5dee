//! Loads and stores for a vector of iterations, by the stride between the lanes' addresses.

use anyjit_ir::{Binary, Exit, LoopInfo, Op, Stmt, Structured, Type, Value};

use super::plan::{Plan, Step};
use super::shapes::Shape;
use super::widen::Widener;
use crate::analysis::addresses::Address;
use crate::analysis::polynomial::Polynomial;
use crate::rewrite::Pass;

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
    let nest = &plan.nest;
    // A check may be all that makes a load safe.
    let unchecked = plan.steps.iter().take_while(|step| !matches!(step.stmt.op, Op::Check(_) | Op::Index(_)));
    let packing = |step: &Step<'f>| {
        let (load, around) = (step.stmt, plan.around(step).collect::<Vec<_>>());
        let (&[walking, reusing], Op::Load, 2) = (&around[..], &load.op, load.args.len()) else {
            return None;
        };
        let is_fixed = |each: &Stmt| {
            matches!(each.op, Op::For(_)) && !each.args[..2].iter().any(|&end| nest.varies(end))
        };
        let shape = plan.address_shape(load);
        (is_fixed(walking)
            && is_fixed(reusing)
            && shape != Shape::Varying
            && !matches!(shape.step(), Some(0 | 1)))
        .then_some(())?;
        let (address, indices) = (
            Address::of(nest, load, |value| nest.exact(value)),
            [plan.each, walking].map(|each| each.blocks[0].params[0]),
        );
        let stride = shape.stride()?;
        let is_known = address
            .offset
            .atoms()
            .chain(stride.atoms())
            .chain([address.root])
            .all(|atom| !nest.varies(atom) || indices.contains(&atom));
        (is_known && !plan.stores().any(|store| plan.may_alias(store, step))).then_some(Packing {
            load,
            reusing,
            walking,
            address,
        })
    };
    unchecked.filter_map(packing).take(MAX_PACKINGS).collect()
}

impl<'f, P: Pass<'f>> Widener<'_, '_, 'f, P> {
    /// Gathers the vectors that this loop would gather over and over.
    pub fn pack_for(&mut self, reusing: &Stmt) {
        let plan = self.plan;
        for packing in plan.packings.iter().filter(|packing| std::ptr::eq(packing.reusing, reusing)) {
            let (walking, result) = (packing.walking, packing.load.results[0]);
            let slot =
                self.slot(self.r.old.ty(result).dtype(), MAX_PACKED_STEPS as u32 * u32::from(self.lanes));
            let range = (self.r.get(walking.args[0]), self.r.get(walking.args[1]));
            self.for_loop(LoopInfo::default(), range, &[], |w, step, _| {
                w.r.set(walking.blocks[0].params[0], step);
                let (root, offset) = (w.r.get(packing.address.root), w.r.evaluate(&packing.address.offset));
                let vector = w.load_from(root, offset, &plan.address_shape(packing.load), None);
                let at = w.packed_position(walking);
                w.r.b.effect(Op::Store, &[slot, at, vector]);
                Exit::Yield(Vec::new())
            });
            self.packed.insert(result, slot);
        }
    }

    fn packed_position(&mut self, walking: &Stmt) -> Value {
        let (step, start) = (self.r.get(walking.blocks[0].params[0]), self.r.get(walking.args[0]));
        let steps = self.r.b.sub(step, start);
        self.r.b.binary_with(Binary::Mul, steps, self.lanes.into())
    }

    /// An `Offset` whose lanes go their own ways.
    pub fn varying_pointer(&mut self, stmt: &Stmt) -> Value {
        let (pointer, offsets) = self.scattered(stmt);
        self.offsets.insert(stmt.results[0], offsets);
        pointer
    }

    /// A pointer, and each lane's index from it, for an access or an `Offset`.
    fn scattered(&mut self, stmt: &Stmt) -> (Value, Value) {
        let (pointer, indices, zero) = (self.r.get(stmt.args[0]), self.wide(stmt.args[1]), self.r.b.int(0));
        let own = match self.plan.shape(stmt.args[0]) {
            Shape::Same => return (pointer, indices),
            Shape::Varying => self.offsets[&stmt.args[0]],
            linear => self.spread(zero, linear),
        };
        (pointer, self.r.b.add(own, indices))
    }

    /// A pointer and an index: a vector of them if the address is varying, and otherwise the first lane's.
    fn place(&mut self, access: &Stmt) -> (Value, Value, Shape) {
        let shape = self.plan.address_shape(access);
        let (pointer, index) = match shape {
            Shape::Varying => self.scattered(access),
            _ => (self.r.get(access.args[0]), self.r.get(access.args[1])),
        };
        (pointer, index, shape)
    }

    pub fn load(&mut self, stmt: &Stmt) -> Value {
        let ty = self.r.old.ty(stmt.results[0]);
        if let Some(packing) = self.plan.packings.iter().find(|packing| std::ptr::eq(packing.load, stmt)) {
            let args = [self.packed[&stmt.results[0]], self.packed_position(packing.walking)];
            return self.r.b.emit_one(Op::Load, &args, Type::Vector(ty.dtype(), self.lanes));
        }
        if !self.plan.is_varying(stmt.results[0]) {
            let args = self.r.get_all(&stmt.args);
            return self.r.b.emit_one(Op::Load, &args, ty);
        }
        let (pointer, index, shape) = self.place(stmt);
        let (outer, mut condition) = (self.mask, stmt.args.get(2).copied());
        if let Some(own) = condition.take_if(|own| self.plan.is_varying(*own) || shape.step() == Some(1)) {
            let own = self.wide(own);
            self.mask = Some(self.running(own));
        }
        let condition = condition.map(|own| self.r.get(own));
        let vector = self.load_from(pointer, index, &shape, condition);
        self.mask = outer;
        vector
    }

    /// The condition is for all the lanes.
    fn load_from(&mut self, pointer: Value, index: Value, shape: &Shape, condition: Option<Value>) -> Value {
        let (lanes, dtype) = (self.lanes, self.r.b.dtype(pointer));
        let vector = |w: &mut Self, index: Value, shift: i64, mask: Option<Value>| {
            let index = if shift == 0 { index } else { w.r.b.binary_with(Binary::Add, index, shift) };
            let args: Vec<Value> = [pointer, index].into_iter().chain(mask).collect();
            w.r.b.emit_one(Op::Load, &args, Type::Vector(dtype, lanes))
        };
        let last = i64::from(lanes) - 1;
        match (shape.step(), self.mask, condition) {
            (Some(1), mask, None) => vector(self, index, 0, mask),
            (Some(-1), None, None) => {
                let backwards = vector(self, index, -last, None);
                self.r.b.shuffle(backwards, backwards, (0..lanes).rev())
            }
            // The second load overlaps the first, so that it ends at the last lane's element.
            (Some(2), None, None) => {
                let [low, high] = [0, last].map(|shift| vector(self, index, shift, None));
                self.r.b.shuffle(low, high, (0..lanes).map(|lane| 2 * lane + u8::from(2 * lane >= lanes)))
            }
            (_, None, _) if *shape != Shape::Varying => {
                let pointers = self.lane_pointers(pointer, shape);
                let scalar = |pointer| {
                    let args: Vec<Value> = [pointer, index].into_iter().chain(condition).collect();
                    self.r.b.emit_one(Op::Load, &args, Type::Scalar(dtype))
                };
                let scalars: Vec<Value> = pointers.into_iter().map(scalar).collect();
                self.r.b.pack(&scalars)
            }
            _ => {
                let own = condition.map(|condition| self.r.b.splat(condition, lanes));
                let (mask, indices) =
                    (own.map(|own| self.running(own)).or(self.mask), self.spread(index, shape));
                vector(self, indices, 0, mask)
            }
        }
    }

    /// The lanes differ in their pointers, which are often invariant where the index is not.
    fn lane_pointers(&mut self, pointer: Value, shape: &Shape) -> Vec<Value> {
        let (stride, b) = (self.r.evaluate(&shape.stride().unwrap_or_default()), &mut self.r.b);
        let place = |lane: u8| {
            let distance = b.binary_with(Binary::Mul, stride, lane.into());
            b.emit_one(Op::Offset, &[pointer, distance], b.ty(pointer))
        };
        (0..self.lanes).map(place).collect()
    }

    pub fn store(&mut self, stmt: &Stmt) {
        let ((pointer, index, shape), value) = (self.place(stmt), self.wide(stmt.args[2]));
        let (lanes, b) = (self.lanes, &mut self.r.b);
        if let (Some([other_pointer, other_index, other]), Some(2), None) =
            (self.half, shape.step(), self.mask)
            && other_pointer == pointer
            && b.binary_with(Binary::Add, other_index, 1) == index
        {
            let both = b.shuffle(other, value, (0..lanes).flat_map(|lane| [lane, lanes + lane]));
            self.half = None;
            return b.effect(Op::Store, &[pointer, other_index, both]);
        }
        self.finish_stores();
        match (shape.step(), self.mask, self.tail) {
            (Some(2), None, _) => self.half = Some([pointer, index, value]),
            // A masked store is slow on many processors, even with every lane on.
            (Some(1), Some(mask), Some((tail, is_full))) if mask == tail => {
                self.branch(is_full, &[], |w, truth| {
                    w.r.b.effect(Op::Store, &[pointer, index, value, mask][..if truth { 3 } else { 4 }]);
                    Exit::Yield(Vec::new())
                });
            }
            _ => self.store_to(pointer, index, &shape, value),
        }
    }

    pub fn finish_stores(&mut self) {
        if let Some([pointer, index, value]) = self.half.take() {
            let shape = Shape::Linear(Polynomial::constant(2));
            self.store_to(pointer, index, &shape, value);
        }
    }

    fn store_to(&mut self, pointer: Value, mut index: Value, shape: &Shape, mut value: Value) {
        match (shape.step(), self.mask) {
            (Some(1), _) => {}
            (Some(-1), None) => {
                index = self.r.b.binary_with(Binary::Add, index, 1 - i64::from(self.lanes));
                value = self.r.b.shuffle(value, value, (0..self.lanes).rev());
            }
            (_, None) if *shape != Shape::Varying => {
                for (lane, pointer) in self.lane_pointers(pointer, shape).into_iter().enumerate() {
                    let own = self.r.b.lane(value, lane as u8);
                    self.r.b.effect(Op::Store, &[pointer, index, own]);
                }
                return;
            }
            _ => index = self.spread(index, shape),
        }
        let args: Vec<Value> = [pointer, index, value].into_iter().chain(self.mask).collect();
        self.r.b.effect(Op::Store, &args);
    }
}
