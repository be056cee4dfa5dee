//! Reading attributes. The few that are part of a type are known here; the rest come from the class.

use anyjit_ir::{DType, Kind};

use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::alternatives;
use crate::form::{Form, Group};
use crate::language::chaining::split_chain;
use crate::language::interrupts::is_interruption;
use crate::language::objects;
use crate::language::special;
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::refusal::causes::Cause;
use crate::value::{Number, Val};
use crate::world::{Object, ObjectKind, Question};
use crate::{globals, library};

pub(crate) fn attribute<'a>(ev: &mut Evaluator<'a>, base: &Val<'a>, name: &str) -> Outcome<Val<'a>> {
    let is_variant = base.is_variant();
    // Each class's method must meet only its own instances, so it is looked up when it is called.
    for class in base.member_classes().into_iter().flatten().filter(|_| is_variant) {
        if let Some(Val::Group(Group::Method, parts)) =
            globals::look_up_name(ev, Question::Member(class.clone(), name.into()))?
            && !parts[1].same(&Val::Ellipsis)
        {
            return Ok(Val::group(Group::Method, [Val::str(name), base.clone()]));
        }
    }
    alternatives::with_each(ev, base, &mut |ev, base| {
        if let Some(found) = find_attribute(ev, &base, name)? {
            return Ok(found);
        }
        if let Some(class) = base.class().filter(|_| is_variant) {
            special::check_plain(ev, class, &["__getattr__"])?;
            return objects::fail_without(ev, &base, name);
        }
        let owner = match &base {
            Val::Object(object) => object.clone(),
            _ => class_of(ev, &base)?,
        };
        ev.refuse_for(Cause::NoAttribute { value: ev.describe(&base), owner, name: name.into() })
    })
}

pub(crate) fn find_attribute<'a>(
    ev: &mut Evaluator<'a>,
    base: &Val<'a>,
    name: &str,
) -> Outcome<Option<Val<'a>>> {
    Ok(match base {
        Val::Group(Group::Attributes(..), _) => Some(objects::attribute(ev, base, name)?),
        Val::Group(Group::Instance(class), parts) if &*class.name == library::SUPER => {
            objects::inherited(ev, &parts[0], &parts[1], name)?
        }
        Val::Object(object) => {
            match globals::look_up_name(ev, Question::Attribute(object.clone(), name.into()))? {
                Some(namespace) if objects::is_namespace(&namespace) => {
                    Some(objects::global(ev, &namespace, name)?)
                }
                // The world gives a property's getter in place of its value if that has an override.
                Some(Val::Group(Group::Method, parts)) if parts[1].same(&Val::Ellipsis) => {
                    Some(ev.call(&parts[0], [base.clone()])?)
                }
                other => other,
            }
        }
        _ => match own_attribute(ev, base, name)? {
            Some(val) => Some(val),
            None if base.is_record() => {
                Some(ev.call_library(library::RECORDS, "attribute_of", [base.clone(), Val::str(name)])?)
            }
            None if let Some(getter) = objects::getter_of(ev, base, name)?
                && let Some(class) = base.class()
                && special::special_method(ev, class, "__getattr__")?.is_some() =>
            {
                Some(objects::attempt(ev, getter, base, &mut |ev, found| {
                    found.map_or_else(|| objects::fall_back(ev, base, name), Ok)
                })?)
            }
            None => match class_attribute(ev, base, name)? {
                None if base.is_array_stand_in() => Some(ev.call_library(
                    library::DISPATCH,
                    "attribute_of",
                    [base.clone(), Val::str(name)],
                )?),
                found => found,
            },
        },
    })
}

fn own_attribute<'a>(ev: &mut Evaluator<'a>, base: &Val<'a>, name: &str) -> Outcome<Option<Val<'a>>> {
    Ok(Some(match (base, name) {
        (Val::Array(array), "shape") => Val::ints(&ev.b.shape(array.value)),
        (Val::Array(array), "ndim") => ev.int(ev.b.ty(array.value).array().rank.into()),
        (Val::Array(array), "dtype") => Val::DType(ev.b.dtype(array.value)),
        (Val::Array(array), "size") => {
            let shape = ev.b.shape(array.value);
            Val::int(ev.b.product(&shape))
        }
        (Val::Number(number), "real" | "imag") if number.dtype != DType::Bool || !number.python => {
            let part = if name == "real" { Some(number.real) } else { number.imag };
            let dtype = number.dtype.part();
            Val::Number(Number::real(dtype, number.python, part.unwrap_or_else(|| ev.b.zero(dtype))))
        }
        (Val::Number(number), "value") if conversion::is_enum_member(ev, number)? => {
            base.clone().without_enum()
        }
        (Val::Number(Number { python: false, dtype, .. }), "dtype") => Val::DType(*dtype),
        (Val::Number(Number { python: false, .. }), "shape") => Val::tuple([]),
        (Val::Number(Number { python: false, .. }), "ndim") => ev.int(0),
        (Val::Number(Number { python: false, .. }), "size") => ev.int(1),
        (Val::DType(dtype), "itemsize") => ev.int(dtype.bytes().into()),
        (Val::DType(dtype), "name") => Val::str(dtype.name()),
        (Val::DType(dtype), "type") => Val::Object(ev.import(&format!("numpy.{}", dtype.name()))?),
        (Val::DType(dtype), "kind") => Val::str(match dtype.kind() {
            Kind::Bool => "b",
            Kind::Unsigned => "u",
            Kind::Signed => "i",
            Kind::Float => "f",
            Kind::Complex => "c",
        }),
        (Val::Group(Group::Slice | Group::Range { .. }, parts), _) => {
            return Ok(["start", "stop", "step"]
                .iter()
                .position(|part| *part == name)
                .map(|at| parts[at].clone()));
        }
        (Val::Group(Group::Instance(class), items), _) => match &class.kind {
            ObjectKind::RecordClass { is_tuple: true, .. } if name == "_replace" => {
                let method = Val::Object(ev.import(&library::OBJECTS.name_of("replaced"))?);
                Val::group(Group::Method, [method, base.clone()])
            }
            ObjectKind::RecordClass { fields, .. } => {
                let field = fields.iter().position(|field| &**field == name);
                return match (field, items.get(fields.len())) {
                    (None, Some(shadowing)) => own_attribute(ev, shadowing, name),
                    _ => Ok(field.map(|at| items[at].clone())),
                };
            }
            // An exception is made only when it leaves compiled code, so what its `__init__` sets is not known.
            _ => {
                special::check_plain(ev, class, &["__new__", "__init__"])?;
                if is_interruption(base) {
                    return ev
                        .refuse("what a signal's handler raises has no attributes here", "raise it again");
                }
                return Ok((name == "args").then(|| Val::tuple(split_chain(items).0.iter().cloned())));
            }
        },
        _ => return Ok(None),
    }))
}

/// Gives the records in a value the shadowing attributes that an argument of their class has, so that they can meet.
pub(crate) fn with_shadowing<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Val<'a>> {
    let Val::Group(group, items) = val else { return Ok(val.clone()) };
    if !ev.request.arguments.iter().any(|form| form.any(&|part| shadowing_in(part).is_some())) {
        return Ok(val.clone());
    }
    let mut items = items.iter().map(|item| with_shadowing(ev, item)).collect::<Outcome<Vec<_>>>()?;
    if let Some(class) = ev.request.arguments.iter().find_map(|form| shadowing_for(group, form))
        && let ObjectKind::RecordClass { fields: names, .. } = &class.kind
        && fields_of(group, &items).len() == items.len()
    {
        let defaults = names.iter().map(|name| attribute(ev, val, name)).collect::<Outcome<Vec<_>>>()?;
        items.push(Val::group(Group::Instance(class.clone()), defaults));
    }
    let extended = Val::group(group.clone(), items);
    if extended.same(val) {
        return Ok(val.clone());
    }
    if ev.identities.is_shared(val) {
        ev.identities.share(&extended);
    }
    ev.identities.set_origins(&extended, ev.identities.origins_of(val));
    Ok(ev.identities.with_id(extended, ev.identities.id_of(val)))
}

pub(crate) fn class_of<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Object> {
    val.class().cloned().map_or_else(|| ev.import(&val.class_name()), Ok)
}

pub(crate) fn class_attribute<'a>(
    ev: &mut Evaluator<'a>,
    base: &Val<'a>,
    name: &str,
) -> Outcome<Option<Val<'a>>> {
    let class = match base {
        // NumPy's scalars have the methods of its arrays.
        Val::Number(Number { python: false, .. }) => ev.import("numpy.ndarray")?,
        _ => class_of(ev, base)?,
    };
    member_of(ev, class, base, name)
}

/// What an instance gets from this class, which is its own or a base.
pub(crate) fn member_of<'a>(
    ev: &mut Evaluator<'a>,
    class: Object,
    base: &Val<'a>,
    name: &str,
) -> Outcome<Option<Val<'a>>> {
    Ok(match globals::look_up_name(ev, Question::Member(class, name.into()))? {
        Some(Val::Object(member)) if member.kind == ObjectKind::Property => {
            Some(ev.call_object(&member, [base.clone()].into())?)
        }
        // The world gives a method with a blank for its instance.
        Some(Val::Group(Group::Method, parts)) if parts[1].same(&Val::None) => {
            Some(Val::group(Group::Method, [parts[0].clone(), base.clone()]))
        }
        Some(Val::Group(Group::Method, parts)) if parts[1].same(&Val::Ellipsis) => {
            Some(ev.call(&parts[0], [base.clone()])?)
        }
        other => other,
    })
}

/// A group's items, without the record of *shadowing attributes* that may follow a dataclass's fields. Those are the
/// instance's own attributes that hide its class's.
pub(crate) fn fields_of<'i, T>(group: &Group, items: &'i [T]) -> &'i [T] {
    match group {
        Group::Instance(Object { kind: ObjectKind::RecordClass { fields, .. }, .. }) => {
            &items[..fields.len()]
        }
        _ => items,
    }
}

/// The class of a record's shadowing attributes, if it has any.
fn shadowing_in(form: &Form) -> Option<&Object> {
    let Form::Group(group, items) = form else { return None };
    match items.get(fields_of(group, items).len())? {
        Form::Group(Group::Instance(class), _) => Some(class),
        _ => None,
    }
}

fn shadowing_for<'f>(group: &Group, form: &'f Form) -> Option<&'f Object> {
    match (form, form.item()) {
        (_, Some(item)) => shadowing_for(group, item),
        (Form::Group(own, _), _) if own == group && shadowing_in(form).is_some() => shadowing_in(form),
        (Form::Group(_, parts) | Form::Choice(parts), _) => {
            parts.iter().find_map(|part| shadowing_for(group, part))
        }
        _ => None,
    }
}
