//! Assignment to each kind of target, in place or not, and `del`.

use ruff_python_ast::{Expr, Operator, StmtAugAssign};

use crate::arguments::Arguments;
use crate::calls::{entries, overrides};
use crate::collections::{cells, comprehensions, lists, origins};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{alternatives, iterables};
use crate::form::Group;
use crate::language::masks::SETITEM;
use crate::language::{attributes, objects, special};
use crate::language::{expressions, indexing, operators, raising, strings};
use crate::library;
use crate::numbers::dialect;
use crate::outcome::Outcome;
use crate::value::Val;

pub(crate) fn assign<'a>(ev: &mut Evaluator<'a>, target: &'a Expr, val: Val<'a>) -> Outcome<()> {
    match target {
        Expr::Name(name) => store(ev, &name.id, val),
        Expr::Tuple(tuple) => unpack(ev, &tuple.elts, val),
        Expr::List(list) => unpack(ev, &list.elts, val),
        Expr::Subscript(item) => {
            let base = ev.eval(&item.value)?;
            let index = ev.eval(&item.slice)?;
            ev.at(target);
            let val = if base.as_handle().is_some()
                || base.as_unboxed().is_some()
                || base.is_object()
                || base.is_variant()
            {
                val
            } else {
                raising::unwrap(ev, val)?
            };
            store_item(ev, target, &base, index, val)
        }
        Expr::Attribute(attribute) => {
            let base = ev.eval_maybe(&attribute.value)?;
            ev.at(target);
            let base = expressions::present_owner(ev, base, &attribute.attr)?;
            if attribute.attr.as_str() == "shape" && attribute.value.is_name_expr() && base.class().is_none()
            {
                return reshape_variables(ev, base, val);
            }
            objects::set_attribute(ev, &base, &attribute.attr, val)
        }
        _ => {
            ev.at(target);
            ev.refuse("compiled code cannot assign to this", "assign to a name, an item or an attribute")
        }
    }
}

pub(crate) fn store<'a>(ev: &mut Evaluator<'a>, name: &str, val: Val<'a>) -> Outcome<()> {
    if let Some(cell) = cells::cell_of(ev, name) {
        return cells::store_in_cell(ev, cell, val);
    }
    let Some(&slot) = ev.frame().code.slots.get(name) else {
        if ev.frame().code.globals.contains(&name) && !ev.options().widens {
            let function = ev.frame().function.object.clone();
            return objects::set_global(ev, &function, name, val);
        }
        let cause = format!("compiled code cannot assign to `{name}`, which belongs to an outer scope");
        return ev.refuse(cause, "return the new value, or keep it in an array");
    };
    let val = match val {
        Val::Group(Group::Text, _) if !ev.is_in_library() => strings::lasting_text(ev, val)?,
        _ => dialect::as_declared_local(ev, name, val)?,
    };
    lists::note_holder(ev, &val, Some(slot));
    ev.iterators.inherit(&val, &[&val]);
    ev.frame_mut().vars[slot] = val;
    Ok(())
}

fn store_item<'a>(
    ev: &mut Evaluator<'a>,
    target: &Expr,
    base: &Val<'a>,
    index: Val<'a>,
    val: Val<'a>,
) -> Outcome<()> {
    if val.is_union() && matches!(base, Val::Array(_)) && entries::is_overridden(ev, SETITEM)? {
        let mut store = |ev: &mut Evaluator<'a>, val| {
            store_item(ev, target, base, index.clone(), val).map(|()| Val::None)
        };
        return alternatives::with_each(ev, &val, &mut store).map(drop);
    }
    if target.is_subscript_expr() && overrides::override_syntax(ev, SETITEM, [base, &index, &val])?.is_some()
    {
        return Ok(());
    }
    match target.as_subscript_expr().and_then(|item| lists::list_slot(ev, &item.value)) {
        Some(slot) => lists::change_list(ev, slot, "store", [index, val].into()).map(drop),
        None => indexing::set_item(ev, base, &index, val),
    }
}

fn unpack<'a>(ev: &mut Evaluator<'a>, targets: &'a [Expr], val: Val<'a>) -> Outcome<()> {
    let star = targets.iter().position(Expr::is_starred_expr);
    let val = raising::unwrap(ev, val)?;
    if targets.iter().any(Expr::is_subscript_expr) && val.as_list().is_none() {
        // One target may change a list that a later one gets.
        lists::note_holder(ev, &val, None);
    }
    let val = iterables::iterable(ev, val)?;
    if let Some(star) = star
        && !iterables::has_known_length(ev, &val)?
    {
        let counts = [star, targets.len() - star - 1].map(|count| ev.int(count as i64));
        ev.at(&targets[star]);
        let parts = ev.call_library(
            library::STATEMENTS,
            "unpack_around_star",
            Arguments::of([val].into_iter().chain(counts)),
        )?;
        for (target, part) in targets.iter().zip(iterables::unroll(ev, parts, None)?) {
            assign(ev, target.as_starred_expr().map_or(target, |starred| &starred.value), part)?;
        }
        return Ok(());
    }
    let mut items = iterables::unroll(ev, val, star.is_none().then_some(targets.len()))?;
    if let Some(star) = star.filter(|_| items.len() + 1 >= targets.len()) {
        let rest: Vec<Val> = items.drain(star..star + items.len() + 1 - targets.len()).collect();
        items.insert(star, origins::note_origin(ev, &targets[star], Val::group(Group::List, rest))?);
    }
    let count = ev.b.int(items.len() as i64);
    iterables::check_unpacked(ev, count, targets.len())?;
    let inner = |target: &'a Expr| target.as_starred_expr().map_or(target, |starred| &starred.value);
    for (target, item) in targets.iter().zip(items) {
        assign(ev, inner(target), item)?;
    }
    Ok(())
}

pub(crate) fn update<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtAugAssign) -> Outcome<()> {
    if stmt.op == Operator::Add && comprehensions::fill_lazily(ev, &stmt.target, &stmt.value)? {
        return Ok(());
    }
    if let Some(slot) = lists::list_slot(ev, &stmt.target).filter(|_| stmt.op == Operator::Add)
        && !entries::is_overridden(ev, "operator.iadd")?
    {
        let more = ev.eval(&stmt.value)?;
        ev.at(stmt);
        return lists::change_list(ev, slot, "extend", [more].into()).map(drop);
    }
    let place = match &*stmt.target {
        Expr::Attribute(field) => {
            let base = ev.eval_maybe(&field.value)?;
            ev.at(&*stmt.target);
            let base = expressions::present_owner(ev, base, &field.attr)?;
            if !base.is_record() {
                return update_attribute(ev, stmt, &base, &field.attr);
            }
            Some((base, Val::str(&field.attr)))
        }
        Expr::Subscript(item) => Some((ev.eval(&item.value)?, ev.eval(&item.slice)?)),
        _ => None,
    };
    ev.at(&*stmt.target);
    let old = match &place {
        Some((base, index)) if stmt.target.is_subscript_expr() => indexing::subscript(ev, base, index)?,
        Some((base, index)) => indexing::get_item(ev, base, index)?,
        None => ev.eval(&stmt.target)?,
    };
    if old.is_record() && place.is_none() {
        let cause = "a field that is not aligned cannot be updated through a variable";
        return ev.refuse(cause, "make the dtype with align=True");
    }
    let operand = ev.eval(&stmt.value)?;
    ev.at(stmt);
    let new = operators::operate_in_place(ev, stmt.op, old.clone(), operand)?;
    let was_in_place = is_in_place(&old, &new);
    // An override may give a copy where a view is usual, and is told of every store.
    let must_store = stmt.target.is_subscript_expr()
        && (entries::is_overridden(ev, "operator.getitem")? || entries::is_overridden(ev, SETITEM)?);
    match place {
        Some((base, index)) if must_store => store_item(ev, &stmt.target, &base, index, new),
        Some((base, index)) if was_in_place && indexing::selects_a_view(&base, &index) => Ok(()),
        Some((base, _)) if was_in_place && (base.as_unboxed().is_some() || base.as_handle().is_some()) => {
            Ok(())
        }
        Some((base, index)) => store_item(ev, &stmt.target, &base, index, new),
        None => assign(ev, &stmt.target, new),
    }
}

fn is_in_place<'a>(old: &Val<'a>, new: &Val<'a>) -> bool {
    let is_array = |val: &Val| matches!(val, Val::Array(_));
    let has_array =
        matches!(new, Val::Group(_, parts) if new.is_array_stand_in() && parts.iter().any(is_array));
    (is_array(new) || has_array || new.as_handle().is_some()) && new.same(old)
}

/// An array that is updated in place leaves its attribute as it was, so that need not be one that is assigned.
fn update_attribute<'a>(
    ev: &mut Evaluator<'a>,
    stmt: &'a StmtAugAssign,
    base: &Val<'a>,
    name: &str,
) -> Outcome<()> {
    let old = attributes::attribute(ev, base, name)?;
    let old = raising::unwrap(ev, old)?;
    let operand = ev.eval(&stmt.value)?;
    ev.at(stmt);
    let new = operators::operate_in_place(ev, stmt.op, old.clone(), operand)?;
    if is_in_place(&old, &new) && !objects::watches_stores(ev, base, name)? {
        return Ok(());
    }
    objects::set_attribute(ev, base, name, new)
}

/// `a.shape = shape`, which changes an object that other names may hold too.
fn reshape_variables<'a>(ev: &mut Evaluator<'a>, array: Val<'a>, shape: Val<'a>) -> Outcome<()> {
    let holders = ev.scopes.active().flat_map(|frame| &frame.vars).filter(|val| val.same(&array));
    let is_own = matches!(array, Val::Array(array) if ev.b.definition(array.value).is_some());
    if !is_own || holders.count() > 1 {
        let cause =
            "assigning to `.shape` is supported only for an array that was made here and has one name";
        return ev.refuse(cause, "write `a = a.reshape(...)`");
    }
    let reshaped = ev.call_library(library::SHAPING, "with_shape", [array.clone(), shape])?;
    for val in ev.frame_mut().vars.iter_mut().filter(|val| val.same(&array)) {
        *val = reshaped.clone();
    }
    Ok(())
}

pub(crate) fn delete<'a>(ev: &mut Evaluator<'a>, target: &'a Expr) -> Outcome<()> {
    match target {
        Expr::Name(name) => {
            let frame = ev.frame();
            let old = frame.code.slots.get(name.id.as_str()).map(|&slot| &frame.vars[slot]);
            // Its type does not matter, but it must be bound.
            if !matches!(old, Some(Val::Conflict(_))) {
                expressions::load(ev, &name.id)?;
            }
            store(ev, &name.id, Val::Unbound)
        }
        Expr::Subscript(item) => {
            let place = [ev.eval(&item.value)?, ev.eval(&item.slice)?];
            ev.at(target);
            if overrides::override_syntax(ev, "operator.delitem", [&place[0], &place[1]])?.is_some() {
                return Ok(());
            }
            if special::call_special(ev, "__delitem__", [&place[0], &place[1]])?.is_some() {
                return Ok(());
            }
            ev.call_library(library::CONTAINERS, "delete_item", place).map(drop)
        }
        Expr::Attribute(attribute) => {
            let base = ev.eval(&attribute.value)?;
            ev.at(target);
            objects::delete_attribute(ev, &base, &attribute.attr)
        }
        _ => ev.refuse("`del` takes a variable, an item or an attribute", "delete each on its own"),
    }
}
