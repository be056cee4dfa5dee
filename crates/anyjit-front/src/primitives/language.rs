//! The primitives that make and take apart Python's other values.

use anyjit_ir::Compare;

use crate::arguments::Arguments;
use crate::calls::tables;
use crate::collections::columns;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{alternatives, branches, iterables};
use crate::form::Group;
use crate::language::objects;
use crate::language::{attributes, comparisons, raising, special};
use crate::library;
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::primitives::types;
use crate::state::known::Among;
use crate::value::{Number, Val};
use crate::world::Question;

pub(crate) fn language_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    Ok(Some(match (name, args) {
        ("refuse", [cause, help]) => return ev.refuse(types::text(ev, cause), types::text(ev, help)),
        ("make_range" | "make_prange", [_] | [_, _] | [_, _, _]) => range(ev, args, name == "make_prange")?,
        ("make_slice", [stop]) => Val::group(Group::Slice, [Val::None, stop.clone(), Val::None]),
        ("make_slice", [_, _] | [_, _, _]) => {
            Val::group(Group::Slice, args.iter().cloned().chain([Val::None]).take(3))
        }
        ("make_tuple", [items]) => Val::tuple(iterables::unroll(ev, items.clone(), None)?),
        ("is_flat_list", [val]) => ev.bool(matches!(val, Val::Group(Group::FlatList, _))),
        ("flat_list_parts", [Val::Group(Group::FlatList, parts)]) => Val::Group(Group::Tuple, parts.clone()),
        ("sample_for", items) => columns::sample_for(ev, items).unwrap_or(Val::None),
        ("encoded", [item, sample]) => columns::encoded(ev, item, sample)?,
        ("decoded", [columns, sample]) => columns::decoded(ev, columns, sample),
        ("make_flat_list", [length, storage, sample]) => {
            match columns::sample_for(ev, std::slice::from_ref(sample)) {
                Some(sample) => Val::group(Group::FlatList, [length.clone(), storage.clone(), sample]),
                None => return Ok(None),
            }
        }
        ("call_override", [Val::Object(callee), Val::Group(_, args), keywords]) => {
            let mut arguments = Arguments::of(args.iter().cloned());
            if let Val::Group(Group::Dict(names), vals) = keywords {
                arguments.keywords.extend(names.iter().cloned().zip(vals.iter().cloned()));
            }
            let result = ev.call_override(callee, &arguments, Among::FromPython, &mut None)?;
            result.map_or(Val::None, |result| Val::tuple([result]))
        }
        ("is_overridden", [Val::Object(callee), args @ ..]) => {
            let is_covered = tables::is_covered(ev, callee, &Arguments::of(args.iter().cloned()))?;
            ev.bool(is_covered)
        }
        ("step_of", [val]) => crate::flow::iterables::step_of(val).cloned().unwrap_or(Val::None),
        ("sequence", [_, _] | [_, _, _]) => Val::group(Group::Sequence, args.iter().cloned()),
        ("iterable", [items]) => iterables::iterable(ev, items.clone())?,
        ("truth", [val]) => Val::bool(branches::truth_of(ev, val)?),
        ("is_same_item", [a, b]) => Val::bool(comparisons::equal_items(ev, a, b)?),
        ("known", [val]) => conversion::known_int(ev, val).map(|number| ev.int(number))?,
        ("index", [val @ Val::Number(Number { python: true, .. })]) => {
            Val::int(conversion::signed_value(ev, val)?)
        }
        ("index", [val]) => {
            conversion::check_has_index(ev, val)?;
            Val::int(conversion::index_value(ev, val)?)
        }
        ("length", [val]) if let Some(length) = special::own_length(ev, val)? => {
            Val::int(conversion::index_value(ev, &length)?)
        }
        ("length", [val]) if val.is_record() => {
            ev.call_library(library::RECORDS, "length_of", [val.clone()])?
        }
        ("length", [Val::Str(text)]) => ev.int(text.chars().count() as i64),
        ("length", [Val::Group(Group::Sequence | Group::FlatList, parts)]) => parts[0].clone(),

        ("length", [Val::Group(Group::Range { .. }, parts)]) => {
            let [start, stop, step] = iterables::range_parts(ev, parts)?;
            Val::int(iterables::exact_range_length(ev, start, stop, step)?)
        }
        ("length", [val @ Val::Group(group, items)])
            if val.items().is_some() || matches!(group, Group::Dict(_)) =>
        {
            ev.int(items.len() as i64)
        }
        ("keys", [Val::Group(Group::Dict(names), _)]) => Val::tuple(names.iter().cloned().map(Val::Str)),
        ("attribute" | "has_attribute", [Val::Maybe(maybe), rest @ ..])
            if name == "has_attribute" || rest.len() > 1 =>
        {
            branches::choose(ev, maybe.present, |ev, present| {
                let base = if present { maybe.value.clone() } else { Val::None };
                let found = language_primitive(ev, name, &[&[base], rest].concat())?;
                found.map_or_else(|| ev.refuse("the name must be a constant", "write a literal"), Ok)
            })?
        }
        ("attribute", [base, Val::Str(name)]) => {
            raising::unwrap(ev, base.clone()).and_then(|base| attributes::attribute(ev, &base, name))?
        }
        ("attribute" | "has_attribute", [base, Val::Str(wanted), default @ ..]) => {
            alternatives::with_each(ev, base, &mut |ev, base| {
                // The class is asked first, so that a property that is not supported is still seen.
                if base.is_object() {
                    return objects::probe(ev, &base, wanted, default.first());
                }
                if objects::getter_of(ev, &base, wanted)?.is_some() {
                    let function = if default.is_empty() { "has_property" } else { "property_or" };
                    let arguments = [&[base, Val::Str(wanted.clone())], default].concat();
                    return ev.call_library(
                        library::OBJECTS,
                        function,
                        crate::arguments::Arguments::of(arguments),
                    );
                }
                let is_member = !matches!(base, Val::Object(_)) && {
                    let class = attributes::class_of(ev, &base)?;
                    ev.look_up(Question::Member(class, wanted.clone()))?.is_some()
                };
                let is_there = is_member
                    || (matches!(base, Val::Object(_) | Val::Group(..))
                        && attributes::find_attribute(ev, &base, wanted)?.is_some());
                if let (Val::Group(Group::Instance(class), _), false) = (&base, is_there) {
                    special::check_plain(ev, class, &["__getattr__"])?;
                }
                match default {
                    [_] if is_there => attributes::attribute(ev, &base, wanted),
                    [default] => Ok(default.clone()),
                    _ => Ok(ev.bool(is_there)),
                }
            })?
        }
        _ => return Ok(None),
    }))
}

fn range<'a>(ev: &mut Evaluator<'a>, args: &[Val<'a>], parallel: bool) -> Outcome<Val<'a>> {
    let mut parts = args.iter().map(|val| conversion::signed_value(ev, val)).collect::<Outcome<Vec<_>>>()?;
    if parts.len() == 1 {
        parts.insert(0, ev.b.int(0));
    }
    parts.resize(3, ev.b.int(1));
    let moves = ev.b.compare_with(Compare::Ne, parts[2], 0);
    raising::check(ev, moves, "ValueError", "range() arg 3 must not be zero", &[])?;
    Ok(Val::group(Group::Range { parallel }, parts.into_iter().map(Val::int)))
}
