//! The primitives that ask where code runs and with which options, and that call the runtime.

use anyjit_ir::{Op, Place, Service, Type};

use crate::Question;
use crate::evaluator::{Evaluator, Outcome};
use crate::value::Val;

impl<'a> Evaluator<'a> {
    pub fn surroundings_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        Ok(Some(match (name, args) {
            ("in_region", []) => self.bool(self.region.is_some()),
            ("in_kernel", []) => self.bool(self.on_device()),
            ("offloads", []) => self.bool(self.place(self.parallel().expressions) == Place::Device),
            ("may_thread", []) => self.bool(self.place(self.parallel().expressions) != Place::Serial),
            ("routine", [Val::Str(name), outputs, operands @ ..]) => {
                let (outputs, mut values) = (self.known_int(outputs)? as u8, Vec::new());
                for operand in operands {
                    match operand {
                        Val::Array(array) => values.push(array.value),
                        _ => values.extend(self.number(operand)?.parts()),
                    }
                }
                if self.place(self.parallel().expressions) == Place::Device {
                    self.found.stays_on_host.push(self.b.loc);
                }
                self.b.effect(Op::Routine(name.clone(), outputs), &values);
                Val::None
            }
            ("stay_on_host", []) => {
                self.found.stays_on_host.push(self.b.loc);
                Val::None
            }
            ("is_fastmath", []) => self.bool(self.options().fastmath),
            ("math_raises", []) => self.bool(self.options().math_raises),
            ("follows_numba", []) => self.bool(self.options().widens),
            ("option", [Val::Str(name)]) => self.option(name)?,
            ("draw", [_]) if self.callees.in_recursive_function() => {
                return self.refuse(
                    "a recursive function cannot draw random numbers in a region",
                    "draw them first",
                );
            }
            ("draw", [stream]) => {
                self.found.region_streams |= 1 << self.known_int(stream)?;
                match self.draws {
                    Some(draws) => self.next_draw(draws),
                    None => Val::ints(&self.b.emit(Op::Draw, &[], &[Type::INDEX; 3])),
                }
            }
            ("service", [Val::Str(name), operands @ ..]) => {
                let Some(service) = service(name) else { return Ok(None) };
                let values = operands.iter().map(|val| self.index_value(val)).collect::<Outcome<Vec<_>>>()?;
                Val::int(self.b.emit_one(Op::Service(service), &values, Type::INDEX))
            }
            _ => return Ok(None),
        }))
    }

    fn option(&mut self, name: &crate::Text) -> Outcome<Val<'a>> {
        let options = self.frame().options.clone();
        if let Some((_, constant)) = options.registered.iter().find(|(key, _)| key == name) {
            return self.constant(constant);
        }
        let default = self.look_up(Question::OptionDefault(name.clone()))?;
        default.map_or_else(
            || self.refuse(format!("there is no option {name:?}"), "add it with register_option"),
            Ok,
        )
    }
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
