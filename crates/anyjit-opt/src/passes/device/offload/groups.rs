//! What the kernels whose work-items work together share: their groups, local memory, and reductions within a group.
//!
//! Such a kernel is launched in one dimension, in groups whose size is a power of two, and reads only its global id.

use anyjit_ir::{
    ArrayType, Binary, Builder, Compare, DType, DeviceTraits, Exit, LoopInfo, Op, SUBGROUP_SIZE, Service,
    Structured, Type, Unary, Value, Values,
};

use super::Offload;
use crate::passes::device::words::{from_word, to_word};
use crate::rewrite::Rewriter;

/// The largest group, and the usual one.
pub const GROUP_SIZE: i64 = 256;
/// The most scalars that go through local memory at once.
pub const MAX_EXCHANGED: usize = 6;

/// A work-item's place in its group, and the local memory that its kernel has so far.
pub struct Group {
    pub size: Value,
    pub number: Value,
    pub local_id: Value,
    /// Each has an element for every work-item.
    exchanges: Vec<Value>,
}

impl Group {
    pub fn of(b: &mut Builder, global_id: Value, size: Value) -> Self {
        let (number, local_id) = divide(b, global_id, size);
        Self { size, number, local_id, exchanges: Vec::new() }
    }

    /// A local array for each of these types. They are reused, so all must be asked for in one block.
    pub fn exchanges(&mut self, b: &mut Builder, types: &[Type]) -> Vec<Value> {
        let mut taken = Vec::new();
        for ty in types {
            let free =
                self.exchanges.iter().find(|array| b.dtype(**array) == ty.dtype() && !taken.contains(*array));
            taken.push(free.copied().unwrap_or_else(|| {
                self.exchanges.push(local_array(b, ty.dtype(), GROUP_SIZE));
                self.exchanges[self.exchanges.len() - 1]
            }));
        }
        taken
    }
}

pub fn local_array(b: &mut Builder, dtype: DType, length: i64) -> Value {
    b.emit_one(Op::Local(Some(length as u32)), &[], Type::Array(ArrayType::dense(dtype, 1)))
}

/// The exponent of the greatest power of two that is at most this, or 0.
pub fn log2(b: &mut Builder, number: Value) -> Value {
    let number = b.at_least(number, 1);
    let zeros = b.unary(Unary::LeadingZeros, number);
    let last_bit = b.int(63);
    b.sub(last_bit, zeros)
}

pub fn power_of_two_up_to(b: &mut Builder, number: Value) -> Value {
    let (one, exponent) = (b.int(1), log2(b, number));
    b.binary(Binary::Shl, one, exponent)
}

/// The quotient and the remainder by a power of two. A GPU has no instruction that divides.
pub fn divide(b: &mut Builder, number: Value, power: Value) -> (Value, Value) {
    let (exponent, mask) = (log2(b, power), b.binary_with(Binary::Sub, power, 1));
    (b.binary(Binary::Shr, number, exponent), b.and(number, mask))
}

/// How many turns a power of two of work-items need for this many steps.
pub fn turns_for(b: &mut Builder, steps: Value, power: Value) -> Value {
    let steps = b.at_least(steps, 0);
    let spare = b.binary_with(Binary::Sub, power, 1);
    let padded = b.add(steps, spare);
    divide(b, padded, power).0
}

impl<'f> Rewriter<'f, Offload<'_, 'f>> {
    /// On the host. A driver may allow a kernel smaller groups than usual, which only its build shows.
    pub(super) fn group_size(&mut self) -> Value {
        if self.pass.context.device.subgroups {
            return self.b.int(GROUP_SIZE);
        }
        let limit = self.b.service(Service::DeviceGroupLimit, &[]);
        let size = self.b.at_most(limit, GROUP_SIZE);
        power_of_two_up_to(&mut self.b, size)
    }

    /// On the host: how many work-items fill the device.
    pub(super) fn device_width(&mut self) -> Value {
        let (iterations, nothing) = (self.b.int(i64::MAX), self.b.int(0));
        self.b.service(Service::DeviceWorkers, &[iterations, nothing, nothing])
    }

    /// A loop from `first` up to `stop`, in steps of a power of two.
    pub(super) fn strided_loop(
        &mut self,
        first: Value,
        stop: Value,
        step: Value,
        body: impl FnOnce(&mut Self, Value),
    ) {
        let (zero, left) = (self.b.int(0), self.b.sub(stop, first));
        let turns = turns_for(&mut self.b, left, step);
        self.plain_loop(LoopInfo::default(), (zero, turns), |r, turn| {
            let skipped = r.b.mul(turn, step);
            let index = r.b.add(first, skipped);
            body(r, index);
        });
    }

    fn reach_of_butterfly(&mut self) -> Value {
        match self.pass.context.device {
            DeviceTraits { subgroups: true, .. } => self.b.int(SUBGROUP_SIZE),
            DeviceTraits { shuffles: true, .. } => self.b.emit_one(Op::Lanes, &[], Type::INDEX),
            _ => self.b.int(1),
        }
    }

    /// Joins the values of each run of `lanes` work-items, in order, and gives all of them the same bits.
    ///
    /// At each step of the butterfly a work-item swaps values with the one whose id differs in the next bit.
    pub(super) fn all_reduce(
        &mut self,
        group: &mut Group,
        lanes: Value,
        values: &[Value],
        join: impl Fn(&mut Self, &[Value], &[Value]) -> Exit,
    ) -> Values {
        let types = self.b.types_of(values);
        let arrays = group.exchanges(&mut self.b, &types);
        let (zero, one, id) = (self.b.int(0), self.b.int(1), group.local_id);
        let steps = log2(&mut self.b, lanes);
        let reach = self.reach_of_butterfly();
        let in_subgroup = log2(&mut self.b, reach);
        let near_steps = self.b.min(steps, in_subgroup);
        let mut values = Values::from(values);
        for (range, is_near) in [((zero, near_steps), true), ((near_steps, steps), false)] {
            if is_near && self.b.as_int(reach) == Some(1) {
                continue;
            }
            values = self.for_loop(LoopInfo::default(), range, &values, |r, step, own| {
                let distance = r.b.binary(Binary::Shl, one, step);
                let others: Vec<Value> = if is_near {
                    own.iter().map(|&value| butterfly(&mut r.b, value, distance)).collect()
                } else {
                    swap_through(&mut r.b, &arrays, own, id, distance)
                };
                let bit = r.b.and(id, distance);
                let is_earlier = r.b.compare_with(Compare::Eq, bit, 0);
                let mut choose = |first: &[Value], second: &[Value]| -> Vec<Value> {
                    first.iter().zip(second).map(|(&a, &b)| r.b.select(is_earlier, a, b)).collect()
                };
                let (earlier, later) = (choose(own, &others), choose(&others, own));
                join(r, &earlier, &later)
            });
        }
        values
    }
}

fn swap_through(b: &mut Builder, arrays: &[Value], own: &[Value], id: Value, distance: Value) -> Vec<Value> {
    for (&array, &value) in arrays.iter().zip(own) {
        b.write(array, &[id], &[value]);
    }
    b.effect(Op::Barrier, &[]);
    let partner = b.binary(Binary::Xor, id, distance);
    let others = arrays.iter().map(|&array| b.read(array, &[partner])[0]).collect();
    b.effect(Op::Barrier, &[]);
    others
}

/// Any scalar, 32 bits at a time.
fn butterfly(b: &mut Builder, value: Value, distance: Value) -> Value {
    let dtype = b.dtype(value);
    let (word, distance) = (to_word(b, value), b.cast(distance, DType::U32));
    let mut other = b.int(0);
    for shift in (0..i64::from(dtype.bits())).step_by(32) {
        let part = b.binary_with(Binary::Shr, word, shift);
        let part = b.cast(part, DType::U32);
        let part = b.emit_one(Op::Butterfly, &[part, distance], Type::Scalar(DType::U32));
        let part = b.cast(part, DType::I64);
        let part = b.binary_with(Binary::Shl, part, shift);
        other = b.or(other, part);
    }
    from_word(b, other, dtype)
}
