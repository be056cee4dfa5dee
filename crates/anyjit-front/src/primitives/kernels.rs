//! The primitives of explicit kernels: work-groups, ids, barriers, their memory and atomics.

use anyjit_ir::{ArrayType, Atomic, Binary, Block, Collective, DType, Op, Place, Service, Type, Value};

use crate::calls::overrides;
use crate::evaluator::{Evaluate, Evaluator};
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::primitives::{arrays, grids};
use crate::state::regions::Draws;
use crate::value::{Number, Val};

/// In the order of a `Groups` block's parameters, and then its extents.
const IDS: [&str; 5] = ["global_id", "local_id", "group_id", "local_size", "global_size"];

/// Where the memory that the launch itself sizes comes, after the ids.
const LAUNCH_MEMORY: usize = 3 * IDS.len();

/// The most bytes in one local or private array. No device has more of either.
const MAX_BYTES: i64 = 48 << 10;

pub(crate) fn kernel_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    Ok(Some(match (name, args) {
        ("work_groups", [extents, sizes, body]) => work_groups(ev, extents, sizes, body, None)?,
        ("work_groups", [extents, sizes, body, bytes]) => {
            let bytes = conversion::index_value(ev, bytes)?;
            work_groups(ev, extents, sizes, body, Some(bytes))?
        }
        ("call_bound", [Val::Object(function), Val::Group(_, vals)]) => {
            let function = ev.function(function)?;
            match overrides::override_entry(ev, &function, vals)? {
                Some(result) => result,
                None => ev.call_function(&function, vals.to_vec())?,
            }
        }
        ("work_item", [Val::Str(which), dimension]) => {
            let (ids, dimension) = (work_item(ev, which)?, conversion::known_int(ev, dimension)?);
            let (Some(at), 0..3) = (IDS.iter().position(|id| id == &&**which), dimension) else {
                return ev.refuse(format!("there is no dimension {dimension}"), "use 0, 1 or 2");
            };
            Val::int(ids[3 * at + dimension as usize])
        }
        ("barrier", []) => {
            work_item(ev, name)?;
            ev.b.effect(Op::Barrier, &[]);
            Val::None
        }
        ("fence", []) => {
            work_item(ev, name)?;
            ev.b.effect(Op::Fence, &[]);
            Val::None
        }
        ("collective", [Val::Str(which), operands @ ..]) => {
            work_item(ev, which)?;
            let Ok(op) = which.parse::<Collective>() else { return Ok(None) };
            let values: Vec<Value> =
                operands.iter().map(|operand| Ok(ev.number(operand)?.real)).collect::<Outcome<_>>()?;
            if op == Collective::Barrier {
                ev.b.effect(Op::Collective(op), &values);
                return Ok(Some(Val::None));
            }
            let word = ev.b.emit_one(Op::Collective(op), &values, Type::Scalar(DType::U32));
            Val::Number(Number::real(DType::U32, false, word))
        }
        ("launch_memory", []) => match work_item(ev, "shared memory")?.get(LAUNCH_MEMORY) {
            Some(&memory) => arrays::new_array(ev, memory),
            None => {
                return ev.refuse(
                    "dynamic shared memory has a size only in a kernel of cuda.jit",
                    "give gpu.local_array the size",
                );
            }
        },
        ("local_array_at_launch", [count, Val::DType(dtype)]) => {
            work_item(ev, "local_array")?;
            let count = conversion::index_value(ev, count)?;
            let array = local_at_launch(ev, count, *dtype);
            arrays::new_array(ev, array)
        }
        ("local_array" | "private_array", [count, Val::DType(dtype)]) => {
            let (_, count) = (work_item(ev, name)?, conversion::known_int(ev, count)?);
            if !(1..=MAX_BYTES / i64::from(dtype.bytes())).contains(&count) {
                return ev.refuse(
                    format!("{name} takes from one element to {} KB", MAX_BYTES >> 10),
                    "change its shape",
                );
            }
            let op =
                if name == "local_array" { Op::Local(Some(count as u32)) } else { Op::Slot(count as u32) };
            let value = ev.b.emit_one(op, &[], Type::Array(ArrayType::dense(*dtype, 1)));
            arrays::new_array(ev, value)
        }
        ("atomic", [Val::Str(op), Val::Array(array), index, operands @ ..]) => {
            let dtype = ev.b.dtype(array.value);
            let Some(op) = atomic(op).filter(|_| dtype.bytes() >= 4 && !dtype.is_complex()) else {
                return ev.refuse(
                    format!("there is no atomic operation on {}", dtype.name()),
                    "use 32-bit or 64-bit integers or floats",
                );
            };
            let mut values = [vec![array.value], arrays::indices_of(ev, index)?].concat();
            for operand in operands {
                values
                    .push(ev.number(operand).and_then(|number| conversion::stored(ev, number, dtype))?.real);
            }
            Val::Number(Number::real(
                dtype,
                false,
                ev.b.emit_one(Op::Atomic(op), &values, Type::Scalar(dtype)),
            ))
        }
        ("device_has", [Val::Str(what)]) => {
            let (device, is_here) =
                (ev.request.traits, ev.regions.on_device() || ev.place(true) == Place::Device);
            ev.bool(match &**what {
                "float64" => !is_here || device.float64,
                "large groups" => !is_here || device.large_groups,
                "narrowed floats" => is_here && device.narrows_floats,
                "a GPU's schedule" => is_here && device.is_gpu,
                _ => return Ok(None),
            })
        }
        _ => return Ok(None),
    }))
}

fn work_item(ev: &mut Evaluator, wanted: &str) -> Outcome<Vec<Value>> {
    ev.work_item.clone().map_or_else(
        || ev.refuse(format!("{wanted} has a meaning only in a @kernel"), "launch this code as one"),
        Ok,
    )
}

/// A pass gives it its offset.
fn local_at_launch(ev: &mut Evaluator, count: Value, dtype: DType) -> Value {
    let offset = ev.b.int(0);
    ev.b.emit_one(Op::Local(None), &[count, offset], Type::Array(ArrayType::dense(dtype, 1)))
}

fn work_groups<'a>(
    ev: &mut Evaluator<'a>,
    extents: &Val<'a>,
    sizes: &Val<'a>,
    body: &Val<'a>,
    shared_bytes: Option<Value>,
) -> Outcome<Val<'a>> {
    let (mut args, one) = (Vec::new(), ev.b.int(1));
    for (count, given) in [(3, extents), (6, sizes)] {
        args.extend(arrays::indices_of(ev, given)?);
        args.resize(count, one);
    }
    let mut block = work_item_block(ev, &args, body, shared_bytes, None)?;
    // Taking a key advances the serial generator, so only a kernel that is seen to draw gets one.
    if block.any(&|stmt| stmt.op == Op::Draw) {
        let key = ev.b.service(Service::RandomRegion, &[]);
        block = work_item_block(ev, &args, body, shared_bytes, Some(key))?;
    }
    ev.b.compound(Op::Groups, &args, vec![block], &[]);
    Ok(Val::None)
}

/// The code of one work-item. `args` are the launch's three extents, and then its group's.
fn work_item_block<'a>(
    ev: &mut Evaluator<'a>,
    args: &[Value],
    body: &Val<'a>,
    shared_bytes: Option<Value>,
    key: Option<Value>,
) -> Outcome<Block> {
    let (loc, one) = (ev.b.loc, ev.b.int(1));
    let params: Vec<Value> = (0..12).map(|_| ev.b.extent_param()).collect();
    // An id along a dimension that the launch does not have is 0.
    let known = |(at, &param): (usize, &Value)| {
        if args[at % 3] == one { ev.b.int((at >= 9).into()) } else { param }
    };
    let ids: Vec<Value> = params.iter().enumerate().map(known).chain(args[..3].iter().copied()).collect();
    let outer = ev.work_item.replace(ids.clone());
    let block = grids::sealed_block(ev, Place::Device, params, |ev| {
        if ev.request.is_kernel {
            ev.regions.needs_device();
        }
        if let Some(bytes) = shared_bytes {
            let memory = local_at_launch(ev, bytes, DType::U8);
            ev.work_item = Some([&ids[..], &[memory]].concat());
        }
        ev.draws = key.map(|key| start_draws(ev, key, &ids[..3], &args[..3]));
        ev.call(body, []).map(|_| Vec::new())
    });
    (ev.work_item, ev.draws, ev.b.loc) = (outer, None, loc);
    block
}

fn start_draws(ev: &mut Evaluator, key: Value, global_ids: &[Value], extents: &[Value]) -> Draws {
    let zero = ev.b.int(0);
    let mut iteration = zero;
    for (&id, &extent) in global_ids.iter().zip(extents).rev() {
        let before = ev.b.mul(iteration, extent);
        iteration = ev.b.add(before, id);
    }
    let counter = ev.b.emit_one(Op::Slot(1), &[], Type::Array(ArrayType::dense(DType::I64, 1)));
    ev.b.write(counter, &[zero], &[zero]);
    Draws { key, iteration, counter }
}

/// The key, the iteration and the number of a work-item's next draw.
pub(crate) fn next_draw<'a>(ev: &mut Evaluator<'a>, Draws { key, iteration, counter }: Draws) -> Val<'a> {
    let zero = ev.b.int(0);
    let draw = ev.b.read(counter, &[zero])[0];
    let next = ev.b.binary_with(Binary::Add, draw, 1);
    ev.b.write(counter, &[zero], &[next]);
    Val::ints(&[key, iteration, draw])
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
