//! The primitives on objects, and on the dicts that are records.

use crate::calls::construction;
use crate::collections::records;
use crate::evaluator::{Evaluate, Evaluator};
use crate::form::Group;
use crate::language::{objects, raising, special};
use crate::library;
use crate::outcome::Outcome;
use crate::value::Val;
use crate::world::{Object, ObjectKind};

pub(crate) fn object_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    if let Some(record) = args.first().filter(|val| val.is_record_dict()).and_then(Val::as_record) {
        return Ok(Some(match (name, &args[1..]) {
            ("is_record_dict", []) => ev.bool(true),
            ("field_names", []) => Val::tuple(records::fields_of(ev, record).0.into_iter().map(Val::Str)),
            ("keys", []) => ev.call_library(library::RECORD_DICTS, "keys_of", [args[0].clone()])?,
            ("field_tag", [Val::Str(key)]) => match records::field(ev, record, key) {
                Some(field) => Val::int(field.tag(ev)),
                None => ev.int(0),
            },
            ("read_field", [Val::Str(key)]) if let Some(field) = records::field(ev, record, key) => {
                field.read(ev)
            }
            ("store_field", [Val::Str(key), val]) => {
                records::store(ev, record, key, val).map(|()| Val::None)?
            }
            ("delete_field", [Val::Str(key)]) => records::delete(ev, record, key).map(|()| Val::None)?,
            ("store_field" | "delete_field", _) => return records::refuse_key(ev),
            _ => return Ok(None),
        }));
    }
    Ok(Some(match (name, args) {
        ("is_record_dict", [_]) => ev.bool(false),
        ("is_object", [val]) => ev.bool(val.is_object()),
        (
            "new_object",
            [
                Val::Object(class @ Object { kind: ObjectKind::Class, .. }),
                Val::Group(Group::Dict(names), vals),
            ],
        ) => {
            let fields: Vec<_> = names.iter().cloned().zip(vals.iter().cloned()).collect();
            construction::new_object(ev, class, &fields)?
        }
        ("set_attribute" | "set_own_attribute", [base, Val::Str(attribute), val]) => {
            let base = raising::unwrap(ev, base.clone())?;
            let set = if name == "set_attribute" { objects::set_attribute } else { objects::set_plainly };
            set(ev, &base, attribute, val.clone()).map(|()| Val::None)?
        }
        ("special_method", [val, _]) if val.is_variant() => {
            let mut own = |ev: &mut Evaluator<'a>, member| {
                Ok(object_primitive(ev, name, &[member, args[1].clone()])?.unwrap_or(Val::None))
            };
            ev.with_each(val, &mut own)?
        }
        ("special_method", [val, Val::Str(method)]) => match val.class() {
            Some(class) => special::special_method(ev, class, method)?.unwrap_or(Val::None),
            None => Val::None,
        },
        _ => return Ok(None),
    }))
}
