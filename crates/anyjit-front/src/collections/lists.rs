//! Lists that change.
//!
//! A list is a value, and changing one through a variable assigns that variable a new value. That is the
//! same as Python only while nothing else holds the list, so one that may be *shared* must be a container.
//! Where paths bring lists of different lengths together, they become a *flat list*: a length, arrays that
//! hold the numbers, and a sample item that gives their types. `anyjit/lib/python/lists.py` does the rest.

use std::rc::Rc;

use anyjit_ir::{ArrayType, Type, Value};
use ruff_python_ast::Expr;
use ruff_text_size::Ranged;

use crate::arguments::Arguments;
use crate::collections::{columns, origins};
use crate::evaluator::Evaluator;
use crate::form::Group;
use crate::library;
use crate::outcome::{Outcome, Stop};
use crate::syntax::liveness::Changed;
use crate::value::{Array, Val};

/// A callee's view of an argument, whose lists it may not change.
pub(crate) fn lend<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Val<'a> {
    let lent = match val {
        Val::Group(group, items) => Val::group(group.clone(), items.iter().map(|item| lend(ev, item))),
        other => other.clone(),
    };
    let lent = ev.identities.with_id(lent, ev.identities.id_of(val));
    ev.identities.share(&lent);
    ev.identities.set_origins(&lent, ev.identities.origins_of(val));
    ev.iterators.inherit(&lent, &[val]);
    lent
}

/// Notes that a value is about to be held somewhere other than in the variable at `slot`.
pub(crate) fn note_holder<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, slot: Option<usize>) {
    let mut own = Vec::new();
    val.each_list(&mut |list| own.push(list.as_ptr()));
    if own.is_empty() || ev.is_in_library() {
        return;
    }
    // A list that is shared already may be any of those that were lent out.
    let may_be_any = own.iter().any(|list| ev.identities.shared.contains_key(list));
    let frames = ev.scopes.enclosing();
    let others = frames.flat_map(|frame| &frame.vars).enumerate().filter(|(at, _)| Some(*at) != slot);
    let mut held = Vec::new();
    for (_, other) in others {
        other.each_list(&mut |list| {
            if may_be_any || own.contains(&list.as_ptr()) {
                held.push(list.clone());
            }
        });
    }
    ev.identities.shared.extend(held.into_iter().map(|list| (list.as_ptr(), list)));
}

/// A list that is about to change is shared if the statement holds it already, as in `a, a.pop()`.
pub(crate) fn share_if_operand(ev: &mut Evaluator, slot: usize) {
    let list = ev.frame().vars[slot].clone();
    let mut is_held = false;
    for operand in &ev.frame().operands {
        operand.each_list(&mut |held| is_held |= list.as_list().is_some_and(|own| Rc::ptr_eq(own, held)));
    }
    if is_held {
        ev.identities.share(&list);
    }
}

/// The slot of the local variable that an expression names, if that holds a list.
pub(crate) fn list_slot(ev: &Evaluator, expr: &Expr) -> Option<usize> {
    let frame = ev.frame();
    let slot = *frame.code.slots.get(expr.as_name_expr()?.id.as_str())?;
    frame.vars[slot].as_list().map(|_| slot)
}

/// Calls one of the library's functions that give a changed list and a result.
pub(crate) fn change_list<'a>(
    ev: &mut Evaluator<'a>,
    slot: usize,
    how: &str,
    arguments: Arguments<'a>,
) -> Outcome<Val<'a>> {
    let list = ev.frame().vars[slot].clone();
    if how != "extend" {
        for val in arguments.all() {
            note_holder(ev, val, None);
        }
    }
    if ev.identities.is_shared(&list) {
        return origins::refuse_unboxed(ev, &list);
    }

    origins::note_change(ev, &list);
    let pair = ev.call_library(library::LISTS, how, arguments.with_first(list.clone()));
    // A container can do all that a flat list cannot.
    if matches!(pair, Err(Stop::Refused(_))) {
        origins::ask_for_box(ev, &list);
    }
    let pair = pair?;
    let pair = pair.items().expect("the library gives a list and a result");
    ev.identities.set_origins(&pair[0], ev.identities.origins_of(&list));
    ev.frame_mut().vars[slot] = ev.identities.with_id(pair[0].clone(), ev.identities.id_of(&list));
    Ok(pair[1].clone())
}

/// The variables that a statement assigns and that are read later, the lists that it changes included.
pub(crate) fn changed_by(ev: &Evaluator, stmt: &impl Ranged) -> Changed {
    let frame = ev.frame();
    let (assigned, touched) = frame.code.liveness.at(stmt);
    let with_lists = |own: &[usize], more: &[usize]| {
        let lists = more.iter().filter(|&slot| frame.vars[*slot].as_list().is_some() && !own.contains(slot));
        own.iter().chain(lists).copied().collect()
    };
    Changed {
        after: with_lists(&assigned.after, &touched.after),
        within: with_lists(&assigned.within, &touched.within),
    }
}

/// A flat list of new values that can hold the items of any of these lists, if they are all numbers.
pub(crate) fn unify_lists<'a>(
    ev: &mut Evaluator<'a>,
    lists: &[&Val<'a>],
    fresh: &mut Vec<Value>,
) -> Option<Val<'a>> {
    // A flat list has no object ids, for itself or for its items.
    if lists.iter().any(|list| ev.identities.id_of(list).is_some()) {
        return None;
    }
    let items = |list: &&Val<'a>| match list {
        Val::Group(Group::FlatList, parts) => Some(parts[2..].to_vec()),
        _ => list.as_list().map(|items| items.to_vec()),
    };
    let items = lists.iter().map(items).collect::<Option<Vec<_>>>()?.concat();
    let sample = columns::sample_for(ev, &items)?;
    fresh.push(ev.b.fresh(Type::INDEX));
    let length = Val::int(fresh[fresh.len() - 1]);
    let columns = columns::encoded(ev, &sample, &sample).ok()?;
    Some(Val::group(Group::FlatList, [length, fresh_storage(ev, &columns, fresh), sample]))
}

fn fresh_storage<'a>(ev: &mut Evaluator<'a>, columns: &Val<'a>, fresh: &mut Vec<Value>) -> Val<'a> {
    let Val::Number(number) = columns else {
        let items = columns.items().into_iter().flat_map(|items| items.iter());
        return Val::tuple(items.map(|item| fresh_storage(ev, item, fresh)));
    };
    let value = ev.b.fresh(Type::Array(ArrayType::dense(number.dtype, 1)));
    fresh.push(value);
    Val::Array(Array::new(value, ev.b.bool(true)))
}
