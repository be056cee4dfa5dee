//! The primitives behind `copy.copy` and `copy.deepcopy`. A copy shares the type of its original.

use crate::collections::{containers, origins, records};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::alternatives;
use crate::form::{ContainerKind, Group};
use crate::language::{attributes, special};
use crate::outcome::Outcome;
use crate::repeats;
use crate::value::Val;
use crate::world::{Object, ObjectKind, Use};

/// With one of these, Python copies an object in a way of its own.
const PROTOCOL: [&str; 5] = ["__getstate__", "__new__", "__reduce__", "__reduce_ex__", "__setstate__"];

pub(crate) fn copy_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    Ok(Some(match (name, args) {
        ("empty_like", [val]) if let Some(own) = val.as_container() => {
            containers::new_container(ev, own.kind, own.items)
        }
        ("is_atomic", [val]) => ev.bool(match val {
            Val::Object(object) => object.kind != ObjectKind::Instance,
            Val::Group(Group::OneOf(all), _) => all.iter().all(|own| own.1.kind != ObjectKind::Instance),
            _ => matches!(val, Val::Closure(_) | Val::DType(_) | Val::Group(Group::Closure(_), _)),
        }),
        ("with_member", [val, function]) => {
            alternatives::with_each(ev, val, &mut |ev, member| ev.call(function, [member]))?
        }
        ("is_variant", [val]) => ev.bool(val.is_variant()),
        ("has_fields", [val]) => {
            let is_users = val.is_user_record() && !val.is_array_stand_in() && !val.is_record();
            ev.bool(val.is_record_dict() || is_users && val.class().is_some_and(has_fields))
        }
        ("copy_fields", [val, convert]) => copy_fields(ev, val, convert)?,
        ("identity_of", [val]) => match val.as_record().or(val.as_container()) {
            Some(own) => Val::int(containers::identity_of(ev, own.handle)),
            None => Val::None,
        },
        _ => return Ok(None),
    }))
}

fn has_fields(class: &Object) -> bool {
    matches!(class.kind, ObjectKind::Class | ObjectKind::RecordClass { .. })
        && !class.name.starts_with("anyjit.")
}

fn copy_fields<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, convert: &Val<'a>) -> Outcome<Val<'a>> {
    if let Some(class) = val.class().filter(|_| val.items().is_none()) {
        special::check_plain(ev, class, &PROTOCOL)?;
    }
    if let Val::Group(group @ Group::Instance(_), parts) = val {
        let count = attributes::fields_of(group, parts).len();
        let mut copies = Vec::new();
        for (at, part) in parts.iter().enumerate() {
            copies.push(if at < count {
                ev.call(convert, [part.clone()])?
            } else {
                copy_fields(ev, part, convert)?
            });
        }
        let origin = origins::origin_at(ev, ev.frame().at);
        return Ok(repeats::made_at(ev, Val::group(group.clone(), copies), origin));
    }
    if let Some(class) = val.class() {
        ev.require_use(class, Use::Copy)?;
    }
    let Some(record) = val.as_record() else { return ev.refuse("this cannot be copied", "build the copy") };
    let copy = records::copy(ev, record, &mut |ev, field| ev.call(convert, [field]))?;
    Ok(match val {
        Val::Group(group, _) if record.kind == ContainerKind::Attributes => Val::group(group.clone(), [copy]),
        _ => copy,
    })
}
