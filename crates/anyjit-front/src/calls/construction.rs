//! Calling a class: making a named tuple, a dataclass or an ordinary object.

use crate::arguments::Arguments;
use crate::collections::{origins, records};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::form::{ContainerKind, Group};
use crate::language::{attributes, special};
use crate::outcome::Outcome;
use crate::repeats;
use crate::value::Val;
use crate::world::{Object, ObjectKind, Question, Text, Use};

/// The class in which a field's `default_factory` comes.
const FACTORY: &str = "anyjit._compiler._objects.Factory";

/// The start of the name of what stands for a frozen dataclass's `__setattr__`.
const FROZEN: &str = "anyjit._compiler._classes.fail_as_frozen";

pub(crate) fn make_record<'a>(
    ev: &mut Evaluator<'a>,
    class: &Object,
    fields: &[Text],
    mut arguments: Arguments<'a>,
) -> Outcome<Val<'a>> {
    let is_plain = matches!(class.kind, ObjectKind::RecordClass { is_tuple: true, .. })
        || class.name.starts_with("anyjit.");
    let has_handle = !is_plain
        && ev
            .require_use(class, Use::Make)
            .and_then(|has| branches::truth_of(ev, &has))
            .map(|has| ev.b.as_int(has) == Some(1))?;
    if has_handle && matches!(special::special_method(ev, class, "__init__")?, Some(Val::Object(_))) {
        return make_object(ev, class, arguments);
    }
    special::check_plain(ev, class, &["__new__", "__init__", "__getattribute__"])?;
    if !matches!(special::special_method(ev, class, "__setattr__")?, Some(Val::Object(own)) if own.name.starts_with(FROZEN))
    {
        special::check_plain(ev, class, &["__setattr__"])?;
    }
    let mut vals = std::mem::take(&mut arguments.positional);
    // The library gives all fields by position.
    if !is_plain
        && !ev.is_in_library()
        && let Some(last) = vals.len().checked_sub(1).and_then(|at| fields.get(at))
    {
        let arguments = [Val::Object(class.clone()), Val::Str(last.clone())];
        ev.call_library(crate::library::OBJECTS, "check_is_positional", arguments)?;
    }
    for field in fields.iter().skip(vals.len()) {
        match arguments.take_keyword(field) {
            Some(val) => vals.push(val),
            None => vals.extend(default_of(ev, class, field)?),
        }
    }
    if vals.len() != fields.len() || !arguments.keywords.is_empty() {
        let cause = format!("{} takes the fields {}", class.display_name(), fields.join(", "));
        return ev.refuse(cause, "give each field once");
    }

    let origin = origins::origin_at(ev, ev.frame().at);
    let mut record = Val::group(Group::Instance(class.clone()), vals.clone());
    if has_handle {
        let fields: Vec<_> = fields.iter().cloned().zip(vals).collect();
        record = new_object(ev, class, &fields)?;
    } else if !ev.is_in_library() {
        record = repeats::made_at(ev, record, origin);
    }
    special::call_special(ev, "__post_init__", [&record])?;
    if has_handle { Ok(record) } else { attributes::with_shadowing(ev, &record) }
}

fn default_of<'a>(ev: &mut Evaluator<'a>, class: &Object, field: &Text) -> Outcome<Option<Val<'a>>> {
    match ev.look_up(Question::FieldDefault(class.clone(), field.clone()))? {
        Some(Val::Group(Group::Instance(own), factory)) if &*own.name == FACTORY => {
            let outer = ev.inference.field.replace(field.clone());
            let made = ev.call_library(crate::library::OBJECTS, "call_factory", [factory[0].clone()]);
            ev.inference.field = outer;
            made.map(Some)
        }
        default => Ok(default),
    }
}

pub(crate) fn make_object<'a>(
    ev: &mut Evaluator<'a>,
    class: &Object,
    arguments: Arguments<'a>,
) -> Outcome<Val<'a>> {
    special::check_plain(ev, class, &["__new__", "__del__"])?;
    let object = new_object(ev, class, &[])?;
    match special::special_method(ev, class, "__init__")? {
        Some(init @ Val::Object(_)) => match ev.call(&init, arguments.with_first(object.clone()))? {
            Val::None => Ok(object),
            _ => ev.refuse(format!("{}.__init__ returns a value", class.display_name()), "return None"),
        },
        None if arguments.all().next().is_none() => Ok(object),
        _ => ev.refuse(
            format!("{} takes no arguments in compiled code", class.display_name()),
            "write its `__init__`",
        ),
    }
}

/// An instance with these attributes, for which no `__init__` has run.
pub(crate) fn new_object<'a>(
    ev: &mut Evaluator<'a>,
    class: &Object,
    fields: &[(Text, Val<'a>)],
) -> Outcome<Val<'a>> {
    ev.require_use(class, Use::Make)?;
    let origin = crate::state::inference::Origin::of((origins::origin_at(ev, ev.frame().at), class));
    let handle = records::new_record(ev, ContainerKind::Attributes, origin, fields)?;
    Ok(Val::group(Group::Attributes(class.clone(), [].into()), [handle]))
}
