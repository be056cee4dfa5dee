//! Globals, closure cells, attributes and defaults: the values that a function reads from outside.
//!
//! Their arrays, their containers and the numbers that have been seen to change are *hidden arguments*, which
//! the dispatcher reads at each call. The rest is constant, and the dispatcher guards it.

use anyjit_ir::{Const, Value};

use crate::collections::origins;
use crate::evaluator::Evaluator;
use crate::form::{Form, Group};
use crate::numbers::constants;
use crate::outcome::Outcome;
use crate::state::identities::Root;
use crate::state::inference::{Hidden, Origin};
use crate::value::{Array, Val};
use crate::world::{Answer, Constant, Question, Reading};
use crate::{identity, library};

/// Asks for a value that the program may rebind or change.
pub(crate) fn look_up_name<'a>(ev: &mut Evaluator<'a>, question: Question) -> Outcome<Option<Val<'a>>> {
    if ev.options().widens {
        return ev.look_up(Question::Read(Reading::Once, question.into()));
    }
    let Answer::Constant(constant) = ev.ask(question.clone())? else { return Ok(None) };
    let Some(origin) = constant.label.as_ref().map(Origin::of) else {
        return constant_value(ev, &constant).map(Some);
    };
    if ev.inference.boxed.contains(&origin) {
        return ev.look_up(Question::Read(Reading::Boxed, question.into()));
    }
    let val = constant_value(ev, &constant)?;
    ev.inference.globals.insert(origin);
    note_global_origin(ev, &val, origin);
    Ok(Some(val))
}

/// Lets a later attempt read the value again, with containers for its lists and dicts.
fn note_global_origin<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, origin: Origin) {
    if val.as_unboxed().is_some() {
        ev.identities.set_origins(val, Some(vec![origin]));
    }
    if let Val::Group(_, items) = val {
        for item in items.iter() {
            note_global_origin(ev, item, origin);
        }
    }
}

/// Asks for containers for the global lists and dicts in a result, so that Python gets those very objects.
pub(crate) fn box_globals_in<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) {
    let origins = ev.identities.origins_of(val).unwrap_or_default();
    if origins.iter().any(|origin| ev.inference.globals.contains(origin)) {
        origins::ask_for_box(ev, val);
    } else if let Val::Group(_, items) = val {
        for item in items.iter() {
            box_globals_in(ev, item);
        }
    }
}

pub(crate) fn constant_value<'a>(ev: &mut Evaluator<'a>, constant: &Constant) -> Outcome<Val<'a>> {
    let mut form = constant.form.clone();
    let mut root = None;
    let mut passed = Vec::new();
    if let Some(name) = &constant.label {
        if !ev.identities.ids.given.contains(&form) {
            ev.identities.ids.given.push(form.clone());
        }
        if form.any(&Form::is_permuted) {
            ev.inference.note_permuted_array();
        }
        root = ev.inference.returnable.has_ids_in(&form).then(|| Root::Hidden(name.clone()));
        form = ev.inference.take_in(&ev.inference.returnable.with_room(&form), Origin::of(name));
        let hidden = Hidden { name: name.clone(), leaves: constant.passed(&form) };
        if !hidden.leaves.is_empty() || root.is_some() {
            passed = hidden_values(ev, &hidden)?;
        }
    }
    ev.inference.enums.take_in(&mut form);
    let mut bits = constant.bits.iter();
    let mut passed = passed.into_iter();
    let val = Val::from_form(&form, &mut ev.b, &mut |b, ty| {
        let known = if ty.is_array() { None } else { *bits.next().expect("each number has bits") };
        match known {
            Some(bits) => b.constant(Const::from_raw(ty.dtype(), bits)),
            None => passed.next().expect("what is not constant is passed"),
        }
    });
    let has_large = form.any(&|part| matches!(part, Form::Group(Group::Instance(class), _) if &*class.name == library::LARGE_INTEGER));
    let val = if has_large { constants::with_large_integers(ev, val)? } else { val };
    let val = if constant.is_read_only { freeze(val) } else { val };
    let val = root.map_or(val.clone(), |root| identity::identify(ev, &val, &form, &root, &[]));
    ev.identities.share(&val);
    Ok(val)
}

/// The parameters of the current function that hold a hidden value.
pub(crate) fn hidden_values(ev: &mut Evaluator, hidden: &Hidden) -> Outcome<Vec<Value>> {
    if let Some((_, values)) = ev.found.hidden.iter().find(|(known, _)| known.name == hidden.name) {
        return Ok(values.clone());
    }
    if ev.callees.in_recursive_function() {
        // Calls to this function have been made without it, so the attempt must be repeated.
        ev.inference.read_in_recursion.push(hidden.clone());
        ev.inference.is_stale = true;
        return ev.refuse("this recursion reads too many globals", "pass them as arguments");
    }
    let values: Vec<_> = hidden.types().map(|ty| ev.b.fresh(ty)).collect();
    ev.found.hidden.push((hidden.clone(), values.clone()));
    Ok(values)
}

impl Constant {
    /// The leaves that are not constant, in its form or in one of the same shape.
    fn passed(&self, form: &Form) -> Vec<Form> {
        let mut leaves = form.leaves();
        let mut at = 0;
        leaves.retain(|leaf| {
            if !leaf.is_scalar() {
                return true;
            }
            at += leaf.holes().len();
            self.bits[at - 1].is_none()
        });
        leaves
    }
}

fn freeze(val: Val<'_>) -> Val<'_> {
    match val {
        Val::Array(array) => Val::Array(Array { frozen: true, ..array }),
        Val::Group(group, items) => Val::group(group, items.iter().cloned().map(freeze)),
        other => other,
    }
}
