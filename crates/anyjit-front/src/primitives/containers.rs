//! The primitives on containers, with which the library gives them Python's methods.

use anyjit_ir::{ContainerOp, DType, Exit, HANDLE, Method, Op, Type};

use crate::collections::containers::Container;
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::value::{Array, Val};
use crate::{ContainerKind, Form, Items};

impl<'a> Evaluator<'a> {
    pub fn container_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        let container = args.first().and_then(Val::as_container);
        if let Some(Container { kind, items, .. }) = container.filter(|_| changes_items(name, args)) {
            self.found.changed.push(Form::container(kind, Items::Inferred(items)));
        }
        Ok(Some(match (name, container, args) {
            ("new_container", _, [Val::Str(kind), sample @ ..]) => {
                let Some(kind) = ContainerKind::ALL.into_iter().find(|known| known.name() == &**kind) else {
                    return Ok(None);
                };
                let items = match sample {
                    [sample] => self.item_form(sample).map(|form| self.inference.declared(form))?,
                    _ => self.inference.variable_at(self.origin_at(self.frame().at)),
                };
                self.new_container(kind, items)
            }
            ("is_container", _, [_]) => self.bool(container.is_some()),
            ("boxed", Some(_), [val]) => val.clone(),
            ("boxed", None, [val]) if val.as_unboxed().is_some() => return self.refuse_unboxed(val),
            ("length", Some(container), [_]) if container.kind != ContainerKind::Generator => {
                Val::int(self.length_of(container))
            }
            ("length", None, [view]) if view.is_collection() => {
                let items = self.iterable(view.clone())?;
                self.call_named("builtins.len", [items])?
            }
            ("state_of", Some(container), [_]) => {
                Val::int(self.method(container.handle, ContainerOp::State, &[]))
            }
            ("is_typed", Some(container), [_]) => {
                let is_typed = self.inference.rely_on(container.items) != Form::UNKNOWN;
                self.bool(is_typed)
            }
            ("sample_of", Some(container), [_]) => {
                let form = self.inference.rely_on(container.items);
                let mut parts = Vec::new();
                for ty in form.holes() {
                    let is_handle = ty == Type::Array(HANDLE);
                    parts.push(if is_handle {
                        self.b.emit_one(Op::Container(ContainerOp::New), &[], ty)
                    } else {
                        self.placeholder(ty)
                    });
                }
                let mut parts = parts.into_iter();
                let sample = Val::from_form(&form, &mut self.b, &mut |_, _| {
                    parts.next().expect("each hole has a part")
                });
                self.detach_ids(&sample)
            }
            ("item_at", Some(container), [_, position]) => {
                let (form, position) = (self.layout_of(container), self.index_value(position)?);
                if form == Form::UNKNOWN {
                    return Err(Stop::Left(Exit::Unreachable));
                }
                self.read_item(container.handle, position, &form)
            }
            ("store_at" | "insert_at", Some(container), [_, position, item, count @ ..]) => {
                let (position, (_, parts)) = (self.index_value(position)?, self.admit(container, item)?);
                if name == "insert_at" {
                    let count = match count.first() {
                        Some(count) => self.index_value(count)?,
                        None => self.b.int(1),
                    };
                    let words = self.b.int(parts.len().max(1) as i64);
                    self.check_room(DType::U64, &[count, words])?;
                    self.make_room(container.handle, Method::Insert, &parts, &[position, count]);
                }
                self.write_item(container.handle, position, &parts);
                Val::None
            }
            ("put", Some(container), [_, entry]) => self.put(container, entry).map(|()| Val::None)?,
            ("find", Some(container), [_, key]) => Val::int(self.find(container, key)?),
            ("method", Some(container), [_, Val::Str(method), operands @ ..]) => {
                let Ok(op) = method.parse().map(ContainerOp::Method) else { return Ok(None) };
                let operands =
                    operands.iter().map(|val| self.index_value(val)).collect::<Outcome<Vec<_>>>()?;
                Val::int(self.method(container.handle, op, &operands))
            }
            ("was_passed", _, [val]) => self.bool(self.id_of(val).is_some()),
            ("is_record", _, [val]) => self.bool(val.is_record()),
            ("any_layout", _, [Val::Array(array)]) => {
                let zero = self.b.int(0);
                let args = [vec![array.value, zero], self.b.shape(array.value), self.b.strides(array.value)]
                    .concat();
                let value = self.b.emit_one(Op::Restride, &args, self.b.ty(array.value).with_any_layout());
                Val::Array(Array { value, ..*array })
            }
            _ => return Ok(None),
        }))
    }
}

fn changes_items(primitive: &str, args: &[Val]) -> bool {
    match (primitive, args) {
        ("method", [_, Val::Str(method), ..]) => {
            method.parse().is_ok_and(|own| ContainerOp::Method(own).changes())
        }
        _ => matches!(primitive, "store_at" | "insert_at" | "put"),
    }
}
