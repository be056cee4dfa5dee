//! Functions and other objects that are chosen at run time. Each use gets a branch for each of them.

use anyjit_ir::Compare;

use crate::evaluator::{Action, Evaluate, Evaluator};
use crate::flow::branches;
use crate::form::Group;
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::value::{Maybe, Val};
use crate::world::Object;

/// Does something with whichever object a value is, or whichever member of a union.
pub(crate) fn with_each<'a>(
    ev: &mut Evaluator<'a>,
    val: &Val<'a>,
    action: &mut Action<'_, 'a>,
) -> Outcome<Val<'a>> {
    match val {
        Val::Group(Group::OneOf(objects), tag) => with_one_of(ev, objects, &tag[0], action),
        Val::Union(union) => ev.with_members(union, action),
        Val::Group(Group::Variant, parts) => {
            let all =
                parts.iter().filter_map(|part| if let Val::Maybe(own) = part { Some(&**own) } else { None });
            with_one_member(ev, &all.collect::<Vec<_>>(), action)
        }
        _ => action(ev, val.clone()),
    }
}

fn with_one_member<'a>(
    ev: &mut Evaluator<'a>,
    members: &[&Maybe<'a>],
    action: &mut Action<'_, 'a>,
) -> Outcome<Val<'a>> {
    let (first, rest) = members.split_first().expect("a variant has members");
    // A test such as `isinstance` may have settled it on this path.
    let is_first = if rest.iter().all(|other| ev.b.decide(other.present) == Some(false)) {
        ev.b.bool(true)
    } else if rest.iter().any(|other| ev.b.decide(other.present) == Some(true)) {
        ev.b.bool(false)
    } else {
        first.present
    };
    branches::choose(ev, is_first, |ev, truth| match truth {
        true => with_each(ev, &first.value, action),
        false => with_one_member(ev, rest, action),
    })
}

/// Does something with some values, for each class that those which are variants may have.
pub(crate) fn with_each_class<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[Val<'a>],
    action: &mut dyn FnMut(&mut Evaluator<'a>, &[Val<'a>]) -> Outcome<Val<'a>>,
) -> Outcome<Val<'a>> {
    let Some(at) = vals.iter().position(Val::is_variant) else { return action(ev, vals) };
    with_each(ev, &vals[at], &mut |ev, member| {
        with_each_class(ev, &[&vals[..at], &[member], &vals[at + 1..]].concat(), action)
    })
}

fn with_one_of<'a>(
    ev: &mut Evaluator<'a>,
    objects: &[(u32, Object)],
    tag: &Val<'a>,
    action: &mut Action<'_, 'a>,
) -> Outcome<Val<'a>> {
    let ((own, first), rest) = objects.split_first().expect("there are alternatives");
    let number = conversion::index_value(ev, tag)?;
    let is_first =
        if rest.is_empty() { ev.b.bool(true) } else { ev.b.compare_with(Compare::Eq, number, (*own).into()) };
    branches::choose(ev, is_first, |ev, truth| match truth {
        true => {
            let closure = ev.known.closure_for(first).cloned();
            action(ev, closure.map_or_else(|| Val::Object(first.clone()), Val::Closure))
        }
        false => with_one_of(ev, rest, tag, action),
    })
}
