//! The primitives that ask about types and classes.

use anyjit_ir::Value;

use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{alternatives, branches};
use crate::form::Group;
use crate::language::attributes;
use crate::language::interrupts::{self, is_interruption};
use crate::numbers::conversion;
use crate::numbers::promotion::promote;
use crate::outcome::Outcome;
use crate::value::{Number, Val, dtype_is_under};
use crate::world::Question;

/// The modules whose classes `Val::is_instance` knows, or that are in the ancestors of all their instances.
const KNOWN_BY_NAME: [&str; 6] =
    ["builtins.", "numpy.", "numbers.", "anyjit.", "types.NoneType", "types.EllipsisType"];

const NUMBERS: [&str; 4] = ["builtins.int", "builtins.float", "builtins.complex", "numpy.generic"];

const IS_SUBCLASS: &str = "anyjit._compiler._classes.is_subclass";

pub(crate) fn type_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    Ok(Some(match (name, args) {
        ("as_dtype", [spec]) if !spec.is_union() => match conversion::as_dtype(spec) {
            Some(dtype) => Val::DType(dtype),
            None => {
                let cause = format!("{} is not a supported dtype", text(ev, spec));
                return ev
                    .refuse(cause, "use bool, an integer type, float32, float64, complex64 or complex128");
            }
        },
        ("result_type", [_, ..]) => {
            let typed = |val: &Val<'a>| match val {
                Val::Number(number) => Some((number.dtype, number.python)),
                Val::Array(array) => Some((ev.b.dtype(array.value), false)),
                Val::Union(union) => Some(union.widest(&ev.b)),
                _ => Some((conversion::as_dtype(val)?, false)),
            };
            let Some(mut types) = args.iter().map(typed).collect::<Option<Vec<_>>>() else {
                return Ok(None);
            };
            types.sort_by_key(|&(_, python)| python);
            Val::DType(types.into_iter().reduce(promote).expect("there is an argument").0)
        }
        ("is_python", [val]) if !val.is_union() => {
            ev.bool(matches!(val, Val::Number(Number { python: true, .. })))
        }
        ("is_array", [val]) => Val::bool(is_instance_of_any(ev, val, &["numpy.ndarray"])?),
        ("is_number", [val]) => Val::bool(is_instance_of_any(ev, val, &NUMBERS)?),
        ("is_constant", [val]) => ev.bool(val.as_const(&ev.b).is_some()),
        ("is_under", [Val::DType(dtype), Val::Object(class)]) => ev.bool(dtype_is_under(*dtype, &class.name)),
        ("is_instance", [val, classes]) => Val::bool(is_instance(ev, val, classes)?),
        ("class_of", [val]) => type_of(ev, val)?,
        ("describe", [val]) => Val::str(&ev.describe(val)),
        _ => return Ok(None),
    }))
}

fn type_of<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Val<'a>> {
    match val {
        Val::Maybe(maybe) => branches::choose(ev, maybe.present, |ev, present| {
            type_of(ev, if present { &maybe.value } else { &Val::None })
        }),
        Val::Object(_) | Val::Group(Group::OneOf(_), _) => attributes::attribute(ev, val, "__class__"),
        _ if is_interruption(val) || may_be_of_subclass(ev, val) => ev.refuse(
            "this may be of a subclass, which compiled code cannot tell",
            "ask for its class outside the function",
        ),
        Val::Union(_) | Val::Group(Group::Variant, _) => ev.with_each(val, &mut |ev, val| type_of(ev, &val)),
        Val::Number(Number { enum_class: Some(class), .. }) => {
            Ok(Val::Object(ev.inference.enums.class(*class)))
        }
        Val::Closure(_) | Val::Group(Group::Closure(_), _) => {
            ev.import("types.FunctionType").map(Val::Object)
        }
        _ => attributes::class_of(ev, val).map(Val::Object),
    }
}

fn may_be_of_subclass<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> bool {
    (val.is_string() || val.is_run_time_text()) && ev.identities.id_of(val).is_some()
}

/// `isinstance`, for classes by their names.
fn is_instance_of_any<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, classes: &[&str]) -> Outcome<Value> {
    if let Val::Number(_) | Val::Array(_) | Val::Group(Group::Tuple | Group::List, _) = val {
        return Ok(ev.b.bool(classes.iter().any(|class| val.is_instance(class))));
    }
    let classes =
        classes.iter().map(|class| ev.import(class).map(Val::Object)).collect::<Outcome<Vec<_>>>()?;
    is_instance(ev, val, &Val::tuple(classes))
}

fn is_instance<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, classes: &Val<'a>) -> Outcome<Value> {
    match (val, classes) {
        // With no branch, the flags themselves are tested, which settles later uses.
        (Val::Group(Group::Variant, parts), _) => {
            let mut found = ev.b.bool(false);
            for part in parts.iter() {
                let Val::Maybe(member) = part else { continue };
                let would_be = is_instance(ev, &member.value, classes)?;
                let is = ev.b.and(member.present, would_be);
                found = ev.b.or(found, is);
            }
            Ok(found)
        }
        _ if val.is_one_of() => {
            let found = alternatives::with_each(ev, val, &mut |ev, val| {
                is_instance(ev, &val, classes).map(Val::bool)
            })?;
            branches::truth_of(ev, &found)
        }
        _ if is_interruption(val) => interrupts::interruption_is(ev, classes),
        (_, Val::None) => Ok(ev.b.bool(val.same(&Val::None))),
        (Val::Maybe(maybe), _) => {
            let (present, absent) =
                (is_instance(ev, &maybe.value, classes)?, is_instance(ev, &Val::None, classes)?);
            Ok(ev.b.select(maybe.present, present, absent))
        }
        (_, Val::Group(Group::Tuple, classes)) => {
            let none = ev.b.bool(false);
            classes.iter().try_fold(none, |any, class| is_instance(ev, val, class).map(|is| ev.b.or(any, is)))
        }
        (_, Val::Object(class))
            if may_be_of_subclass(ev, val)
                && matches!(
                    &*class.name,
                    "numpy.str_" | "numpy.bytes_" | "numpy.character" | "numpy.generic"
                )
                && !ev.is_in_library() =>
        {
            type_of(ev, val).map(|_| ev.b.bool(false))
        }
        // An abstract class or a union has its own idea of its instances, so Python is asked.
        (_, Val::Object(class)) if !KNOWN_BY_NAME.iter().any(|module| class.name.starts_with(module)) => {
            let (test, own) = (ev.import(IS_SUBCLASS)?, type_of(ev, val)?);
            let forms = [&own, classes].iter().filter_map(|class| class.form(&ev.b)).collect();
            let answer = ev.look_up(Question::Generate(test, forms, Vec::new()))?;
            branches::truth_of(ev, &answer.unwrap_or(Val::None))
        }
        (
            Val::Object(_)
            | Val::Closure(_)
            | Val::Group(Group::Instance(_) | Group::Attributes(..) | Group::Closure(_), _),
            Val::Object(class),
        ) if !val.is_instance(&class.name) => {
            let own = type_of(ev, val)?;
            let ancestors = attributes::attribute(ev, &own, "__mro__")?;
            Ok(ev
                .b
                .bool(ancestors.items().is_some_and(|all| all.iter().any(|ancestor| ancestor.same(classes)))))
        }
        (_, Val::Object(class)) => Ok(ev.b.bool(val.is_instance(&class.name))),
        _ => ev.refuse("isinstance takes a class or a tuple of classes", "name the classes"),
    }
}

/// A value as text for a refusal. What is not a constant is shown as its type.
pub(crate) fn text<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> String {
    match val {
        Val::Str(text) => text.to_string(),
        Val::DType(dtype) => dtype.name().into(),
        Val::Group(Group::Text, pieces) => pieces.iter().map(|piece| text(ev, piece)).collect(),
        Val::Group(Group::Field(_), parts) => text(ev, &parts[0]),
        _ => val.as_const(&ev.b).map_or_else(|| ev.describe(val), |constant| constant.to_string()),
    }
}
