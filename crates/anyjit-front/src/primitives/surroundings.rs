//! The primitives that ask where code runs and with which options, and that call the runtime.

use anyjit_ir::{Op, Place, Service, Type};

use crate::evaluator::{Evaluate, Evaluator};
use crate::globals;
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::primitives::kernels;
use crate::value::Val;
use crate::world::Question;

pub(crate) fn surroundings_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    Ok(Some(match (name, args) {
        ("in_region", []) => ev.bool(ev.regions.is_inside()),
        ("in_kernel", []) => ev.bool(ev.regions.on_device()),
        ("offloads", []) => ev.bool(ev.place(ev.parallel().expressions) == Place::Device),
        ("may_thread", []) => ev.bool(ev.place(ev.parallel().expressions) != Place::Serial),
        ("routine", [Val::Str(name), outputs, operands @ ..]) => {
            let (outputs, mut values) = (conversion::known_int(ev, outputs)? as u8, Vec::new());
            for operand in operands {
                match operand {
                    Val::Array(array) => values.push(array.value),
                    _ => values.extend(ev.number(operand)?.parts()),
                }
            }
            if ev.place(ev.parallel().expressions) == Place::Device {
                ev.found.stays_on_host.push(ev.b.loc);
            }
            ev.b.effect(Op::Routine(name.clone(), outputs), &values);
            Val::None
        }
        ("stay_on_host", []) => {
            ev.found.stays_on_host.push(ev.b.loc);
            Val::None
        }
        ("is_fastmath", []) => ev.bool(ev.options().fastmath),
        ("math_raises", []) => ev.bool(ev.options().math_raises),
        ("sets_float_errors", []) => ev.bool(ev.inference.sets_float_errors),
        ("set_float_errors", []) => {
            ev.inference.is_stale |= !ev.inference.sets_float_errors;
            ev.inference.sets_float_errors = true;
            Val::None
        }
        ("follows_numba", []) => ev.bool(ev.options().widens),
        ("option", [Val::Str(name)]) => option(ev, name)?,
        ("draw", [_]) if ev.callees.in_recursive_function() => {
            return ev
                .refuse("a recursive function cannot draw random numbers in a region", "draw them first");
        }
        ("draw", [stream]) => {
            ev.found.region_streams |= 1 << conversion::known_int(ev, stream)?;
            match ev.draws {
                Some(draws) => kernels::next_draw(ev, draws),
                None => Val::ints(&ev.b.emit(Op::Draw, &[], &[Type::INDEX; 3])),
            }
        }
        ("service", [Val::Str(name), operands @ ..]) => {
            let Some(service) = service(name) else { return Ok(None) };
            let values =
                operands.iter().map(|val| conversion::index_value(ev, val)).collect::<Outcome<Vec<_>>>()?;
            Val::int(ev.b.emit_one(Op::Service(service), &values, Type::INDEX))
        }
        _ => return Ok(None),
    }))
}

fn option<'a>(ev: &mut Evaluator<'a>, name: &crate::Text) -> Outcome<Val<'a>> {
    let options = ev.frame().options.clone();
    if let Some((_, constant)) = options.registered.iter().find(|(key, _)| key == name) {
        return globals::constant_value(ev, constant);
    }
    let default = ev.look_up(Question::OptionDefault(name.clone()))?;
    default
        .map_or_else(|| ev.refuse(format!("there is no option {name:?}"), "add it with register_option"), Ok)
}

fn service(name: &str) -> Option<Service> {
    Some(match name {
        "random_bits" => Service::RandomBits,
        "random_seed" => Service::RandomSeed,
        "random_spare" => Service::RandomSpare,
        "random_return" => Service::RandomReturn,
        "thread_id" => Service::ThreadId,
        "group_limit" => Service::DeviceGroupLimit,
        "thread_count" => Service::ThreadCount,
        _ => return None,
    })
}
