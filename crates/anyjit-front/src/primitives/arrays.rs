//! The primitives on arrays: memory, views, and the operations over an index space.

use anyjit_ir::{ArrayType, Compare, GridInfo, Layout, Op, Place, Type, Value};

use crate::evaluator::Evaluator;
use crate::flow::iterables;
use crate::form::Group;
use crate::language::{indexing, interrupts, raising};
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::primitives::grids;
use crate::value::{Array, ArrayObject, Val};
use crate::{empty_vectors, memory_order};

/// NumPy's own limit.
const MAX_RANK: usize = 64;

pub(crate) fn array_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    if let ("strides" | "layout" | "restride", [Val::Array(array), ..]) = (name, args) {
        memory_order::show_order(ev, array.value);
    }
    Ok(Some(match (name, args) {
        ("alloc", [shape, Val::DType(dtype)]) => {
            let shape = indices_of(ev, shape)?;
            interrupts::check_room(ev, *dtype, &shape)?;
            let value = ev.b.alloc(*dtype, &shape);
            new_array(ev, value)
        }
        ("generate", [shape, element]) => {
            grids::generate_array(ev, shape, element, ev.place(ev.parallel().expressions))?
        }
        ("generate_spread", [shape, element]) => {
            grids::generate_array(ev, shape, element, grids::place_or_threads(ev, ev.parallel().expressions))?
        }
        ("assign", [Val::Array(target), element, is_chosen @ ..]) => {
            grids::assign_array(ev, target.value, element, is_chosen.first())?
        }
        ("reduce", [shape, identity, step, combine, ordered]) => {
            let ordered = conversion::known_int(ev, ordered)? != 0;
            grids::grid(
                ev,
                shape,
                identity,
                step,
                Some(combine),
                GridInfo { ordered, ..GridInfo::default() },
            )?
        }
        ("each", [shape, step]) => grids::grid(ev, shape, &Val::None, step, None, GridInfo::default())?,
        ("spread", [shape, step]) => {
            let info = GridInfo { place: Place::Threads, ..GridInfo::default() };
            grids::grid(ev, shape, &Val::None, step, None, info)?
        }
        ("read", [Val::Array(array), indices]) => {
            let indices = indices_of(ev, indices)?;
            Val::Number(conversion::read(ev, array.value, &indices))
        }
        ("write", [Val::Array(array), indices, Val::Number(number)]) => {
            let (indices, element) =
                (indices_of(ev, indices)?, conversion::cast(ev, *number, ev.b.dtype(array.value)));
            ev.b.write(array.value, &indices, &element.parts());
            Val::None
        }
        ("element", [Val::Array(array), indices]) => {
            let (indices, shape) = (indices_of(ev, indices)?, ev.b.shape(array.value));
            let pairs = indices[indices.len() - shape.len()..].iter().zip(shape);
            let indices: Vec<Value> =
                pairs.map(|(&i, n)| ev.b.emit_one(Op::Stretch, &[i, n], Type::INDEX)).collect();
            Val::Number(conversion::read(ev, array.value, &indices))
        }
        ("element", [number @ Val::Number(_), _]) => number.clone(),
        ("checked_index", [index, extent, axis]) => {
            let (index, extent, axis) = (
                conversion::index_value(ev, index)?,
                conversion::index_value(ev, extent)?,
                conversion::known_int(ev, axis)?,
            );
            Val::int(indexing::checked_index(ev, index, extent, axis as usize)?)
        }
        ("broadcast_shapes", _) => broadcast_shapes(ev, args)?,
        ("permute", [Val::Array(array), Val::Group(_, order)]) => {
            let order = order.iter().map(|axis| conversion::known_int(ev, axis).map(|axis| axis as usize));
            let order = order.collect::<Outcome<Vec<_>>>()?;
            let value = ev.b.permute(array.value, &order);
            view_of(ev, array, value)
        }
        ("restride", [Val::Array(array), offset, shape, strides, Val::DType(dtype)]) => {
            let (offset, shape) = (conversion::index_value(ev, offset)?, indices_of(ev, shape)?);
            let mut ty = ArrayType::dense(*dtype, shape.len());
            let strides = match strides {
                Val::None => ev.b.dense_strides(ty, &shape),
                _ => {
                    ty.layout = if shape.is_empty() { Layout::C } else { Layout::Strided };
                    indices_of(ev, strides)?
                }
            };
            let args = [&[array.value, offset], &shape[..], &strides].concat();
            let value = ev.b.emit_one(Op::Restride, &args, Type::Array(ty));
            if ty.layout == Layout::Strided && memory_order::is_unordered_window(ev, array.value) {
                ev.identities.windows.insert(value, false);
            }
            view_of(ev, array, value)
        }
        ("strides", [Val::Array(array)]) => Val::ints(&ev.b.strides(array.value)),
        ("layout", [Val::Array(array)]) => Val::str(match ev.b.ty(array.value).array().layout {
            Layout::C => "C",
            Layout::F => "F",
            Layout::Strided => "A",
        }),
        ("stride_ranks", [Val::Array(array)]) => match memory_order::stride_ranks(ev, array.value) {
            Some(ranks) => Val::tuple(ranks.into_iter().map(|rank| ev.int(rank as i64))),
            None => Val::None,
        },
        ("are_in_c_order", _) => {
            let holds = args
                .iter()
                .all(|val| matches!(val, Val::Array(own) if memory_order::is_in_c_order(ev, own.value)));
            ev.bool(holds)
        }
        ("guesses_order", _) => {
            let guesses =
                |val: &Val| matches!(val, Val::Array(own) if memory_order::guesses_order_from(ev, own.value));
            let guesses = args.iter().any(guesses);
            ev.bool(guesses)
        }
        ("as_guess", [val @ Val::Array(array)]) => {
            ev.identities.guessed_orders.insert(array.value);
            val.clone()
        }
        ("as_window", [val @ Val::Array(array), is_in_c_order]) => {
            let is_in_c_order = conversion::known_int(ev, is_in_c_order)? != 0;
            ev.identities.windows.insert(array.value, is_in_c_order);
            val.clone()
        }
        ("require_unmarked", [val]) => empty_vectors::require_unmarked(ev, val).map(|()| Val::None)?,
        ("forget_order", [array]) => {
            memory_order::each_array(ev, array, memory_order::forget_order);
            Val::None
        }
        ("is_writable", [Val::Array(array)]) => Val::bool(array.writable),
        ("check_writable", [Val::Array(array), Val::Str(message)]) => {
            indexing::check_writable(ev, *array, message).map(|()| Val::None)?
        }

        ("read_only", [Val::Array(array)]) => Val::Array(Array { writable: ev.b.bool(false), ..*array }),
        _ => return Ok(None),
    }))
}

pub(crate) fn check_rank(ev: &Evaluator, rank: usize) -> Outcome<()> {
    if rank <= MAX_RANK {
        Ok(())
    } else {
        ev.refuse(format!("an array has at most {MAX_RANK} axes"), "use fewer")
    }
}

pub(crate) fn indices_of<'a>(ev: &mut Evaluator<'a>, tuple: &Val<'a>) -> Outcome<Vec<Value>> {
    let items = iterables::unroll(ev, tuple.clone(), None)?;
    check_rank(ev, items.len())?;
    items.iter().map(|item| conversion::index_value(ev, item)).collect()
}

pub(crate) fn new_array<'a>(ev: &mut Evaluator<'a>, value: Value) -> Val<'a> {
    Val::Array(Array::new(value, ev.b.bool(true)))
}

/// A new object that shows an array's memory.
pub(crate) fn view_of<'a>(ev: &mut Evaluator<'a>, array: &Array, value: Value) -> Val<'a> {
    ev.identities.views += 1;
    Val::Array(Array { value, object: ArrayObject::View(ev.identities.views), id: None, ..*array })
}

fn broadcast_shapes<'a>(ev: &mut Evaluator<'a>, shapes: &[Val<'a>]) -> Outcome<Val<'a>> {
    let (mut result, mut agree) = (Vec::<Value>::new(), ev.b.bool(true));
    for shape in shapes {
        let shape = indices_of(ev, shape)?;
        let missing = shape.len().saturating_sub(result.len());
        result.splice(0..0, shape[..missing].iter().copied());
        for (whole, &extent) in result.iter_mut().rev().zip(shape.iter().rev()) {
            let b = &mut ev.b;
            if !b.broadcasts_into(extent, *whole) && !b.broadcasts_into(*whole, extent) {
                let (is_one, other_is_one) =
                    (b.compare_with(Compare::Eq, *whole, 1), b.compare_with(Compare::Eq, extent, 1));
                let (stretches, is_equal) =
                    (b.or(is_one, other_is_one), b.compare(Compare::Eq, *whole, extent));
                let fits = b.or(is_equal, stretches);
                agree = b.and(agree, fits);
            }
            *whole = b.emit_one(Op::Broadcast, &[*whole, extent], Type::INDEX);
        }
    }
    let shown = shapes.iter().map(|shape| Val::group(Group::Field(None), [shape.clone(), Val::str("shape")]));
    let message =
        format!("operands could not be broadcast together with shapes {}", "{} ".repeat(shapes.len()));
    raising::check(ev, agree, "ValueError", &message, &shown.collect::<Vec<_>>())?;
    Ok(Val::ints(&result))
}
