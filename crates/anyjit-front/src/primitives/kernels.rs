//! The primitives of explicit kernels: work-groups, ids, barriers, their memory and atomics.

use anyjit_ir::{ArrayType, Atomic, Binary, Block, DType, Op, Place, Service, Type, Value};

use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Number, Val};

/// In the order of a `Groups` block's parameters, and then its extents.
const IDS: [&str; 5] = ["global_id", "local_id", "group_id", "local_size", "global_size"];
/// The most bytes in one local or private array. No device has more of either.
const MAX_BYTES: i64 = 48 << 10;

/// Where a work-item's random numbers come from. It draws as an iteration of a `prange` loop does.
#[derive(Clone, Copy)]
pub(crate) struct Draws {
    key: Value,
    /// Its place in the whole launch.
    iteration: Value,
    /// A private array of one element, which counts its draws so far.
    counter: Value,
}

impl<'a> Evaluator<'a> {
    pub fn kernel_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        Ok(Some(match (name, args) {
            ("work_groups", [extents, sizes, body]) => self.work_groups(extents, sizes, body)?,
            ("call_bound", [Val::Object(function), Val::Group(_, vals)]) => {
                let function = self.function(function)?;
                match self.override_entry(&function, vals)? {
                    Some(result) => result,
                    None => self.call_function(&function, vals.to_vec())?,
                }
            }
            ("work_item", [Val::Str(which), dimension]) => {
                let (ids, dimension) = (self.work_item(which)?, self.known_int(dimension)?);
                let (Some(at), 0..3) = (IDS.iter().position(|id| id == &&**which), dimension) else {
                    return self.refuse(format!("there is no dimension {dimension}"), "use 0, 1 or 2");
                };
                Val::int(ids[3 * at + dimension as usize])
            }
            ("barrier", []) => {
                self.work_item(name)?;
                self.b.effect(Op::Barrier, &[]);
                Val::None
            }
            ("local_array" | "private_array", [count, Val::DType(dtype)]) => {
                let (_, count) = (self.work_item(name)?, self.known_int(count)?);
                if !(1..=MAX_BYTES / i64::from(dtype.bytes())).contains(&count) {
                    return self.refuse(
                        format!("{name} takes from one element to {} KB", MAX_BYTES >> 10),
                        "change its shape",
                    );
                }
                let op = if name == "local_array" { Op::Local } else { Op::Slot };
                let value = self.b.emit_one(op(count as u32), &[], Type::Array(ArrayType::dense(*dtype, 1)));
                self.new_array(value)
            }
            ("atomic", [Val::Str(op), Val::Array(array), index, operands @ ..]) => {
                let dtype = self.b.dtype(array.value);
                let Some(op) = atomic(op).filter(|_| dtype.bytes() >= 4 && !dtype.is_complex()) else {
                    return self.refuse(
                        format!("there is no atomic operation on {}", dtype.name()),
                        "use 32-bit or 64-bit integers or floats",
                    );
                };
                let mut values = [vec![array.value], self.indices(index)?].concat();
                for operand in operands {
                    values.push(self.number(operand).and_then(|number| self.stored(number, dtype))?.real);
                }
                Val::Number(Number::real(
                    dtype,
                    false,
                    self.b.emit_one(Op::Atomic(op), &values, Type::Scalar(dtype)),
                ))
            }
            ("device_has", [Val::Str(what)]) => {
                let (device, is_here) =
                    (self.request.traits, self.on_device() || self.place(true) == Place::Device);
                self.bool(
                    !is_here
                        || if &**what == DType::F64.name() { device.float64 } else { device.large_groups },
                )
            }
            _ => return Ok(None),
        }))
    }

    fn work_item(&mut self, wanted: &str) -> Outcome<Vec<Value>> {
        self.work_item.clone().map_or_else(
            || self.refuse(format!("{wanted} has a meaning only in a @kernel"), "launch this code as one"),
            Ok,
        )
    }

    fn work_groups(&mut self, extents: &Val<'a>, sizes: &Val<'a>, body: &Val<'a>) -> Outcome<Val<'a>> {
        let (mut args, one) = (Vec::new(), self.b.int(1));
        for (count, given) in [(3, extents), (6, sizes)] {
            args.extend(self.indices(given)?);
            args.resize(count, one);
        }
        let mut block = self.work_item_block(&args, body, None)?;
        // Taking a key advances the serial generator, so only a kernel that is seen to draw gets one.
        if block.any(&|stmt| stmt.op == Op::Draw) {
            let key = self.b.service(Service::RandomRegion, &[]);
            block = self.work_item_block(&args, body, Some(key))?;
        }
        self.b.compound(Op::Groups, &args, vec![block], &[]);
        Ok(Val::None)
    }

    /// The code of one work-item. `args` are the launch's three extents, and then its group's.
    fn work_item_block(&mut self, args: &[Value], body: &Val<'a>, key: Option<Value>) -> Outcome<Block> {
        let (loc, one) = (self.b.loc, self.b.int(1));
        let params: Vec<Value> = (0..12).map(|_| self.b.extent_param()).collect();
        // An id along a dimension that the launch does not have is 0.
        let known = |(at, &param): (usize, &Value)| {
            if args[at % 3] == one { self.b.int((at >= 9).into()) } else { param }
        };
        let ids: Vec<Value> = params.iter().enumerate().map(known).chain(args[..3].iter().copied()).collect();
        let outer = self.work_item.replace(ids.clone());
        let block = self.sealed_block(Place::Device, params, |this| {
            if this.request.is_kernel {
                this.needs_device();
            }
            this.draws = key.map(|key| this.start_draws(key, &ids[..3], &args[..3]));
            this.call(body, []).map(|_| Vec::new())
        });
        (self.work_item, self.draws, self.b.loc) = (outer, None, loc);
        block
    }

    fn start_draws(&mut self, key: Value, global_ids: &[Value], extents: &[Value]) -> Draws {
        let zero = self.b.int(0);
        let mut iteration = zero;
        for (&id, &extent) in global_ids.iter().zip(extents).rev() {
            let before = self.b.mul(iteration, extent);
            iteration = self.b.add(before, id);
        }
        let counter = self.b.emit_one(Op::Slot(1), &[], Type::Array(ArrayType::dense(DType::I64, 1)));
        self.b.write(counter, &[zero], &[zero]);
        Draws { key, iteration, counter }
    }

    /// The key, the iteration and the number of a work-item's next draw.
    pub fn next_draw(&mut self, Draws { key, iteration, counter }: Draws) -> Val<'a> {
        let zero = self.b.int(0);
        let draw = self.b.read(counter, &[zero])[0];
        let next = self.b.binary_with(Binary::Add, draw, 1);
        self.b.write(counter, &[zero], &[next]);
        Val::ints(&[key, iteration, draw])
    }
}

fn atomic(name: &str) -> Option<Atomic> {
    Some(Atomic::Combine(match name {
        "exchange" => return Some(Atomic::Exchange),
        "compare_exchange" => return Some(Atomic::CompareExchange),
        "add" => Binary::Add,
        "min" => Binary::Min,
        "max" => Binary::Max,
        "and" => Binary::And,
        "or" => Binary::Or,
        "xor" => Binary::Xor,
        _ => return None,
    }))
}
