//! Globals, closure cells, attributes and defaults: the values that a function reads from outside.
//!
//! Their arrays, their containers and the numbers that have been seen to change are *hidden arguments*, which
//! the dispatcher reads at each call. The rest is constant, and the dispatcher guards it.

use anyjit_ir::{Const, Type, Value};

use crate::collections::inference::Origin;
use crate::evaluator::{Evaluator, Outcome};
use crate::identity::Root;
use crate::value::{Array, Val};
use crate::{Answer, Constant, Form, Group, Object, Question, Reading, library};

/// A value that reaches compiled code, in whole or in part, as hidden arguments.
#[derive(Clone)]
pub(crate) struct Hidden {
    pub name: Object,
    /// The form of each number, array and container that is passed.
    pub leaves: Vec<Form>,
}

/// Some of a function's hidden parameters, and what they hold.
pub(crate) type HiddenParameters = Vec<(Hidden, Vec<Value>)>;

impl<'a> Evaluator<'a> {
    /// Asks for a value that the program may rebind or change.
    pub fn look_up_name(&mut self, question: Question) -> Outcome<Option<Val<'a>>> {
        if self.options().widens {
            return self.look_up(Question::Read(Reading::Once, question.into()));
        }
        let Answer::Constant(constant) = self.ask(question.clone())? else { return Ok(None) };
        let Some(origin) = constant.label.as_ref().map(Origin::of) else {
            return self.constant(&constant).map(Some);
        };
        if self.inference.boxed.contains(&origin) {
            return self.look_up(Question::Read(Reading::Boxed, question.into()));
        }
        let val = self.constant(&constant)?;
        self.inference.globals.insert(origin);
        self.note_global_origin(&val, origin);
        Ok(Some(val))
    }

    /// Lets a later attempt read the value again, with containers for its lists and dicts.
    fn note_global_origin(&mut self, val: &Val<'a>, origin: Origin) {
        if val.as_unboxed().is_some() {
            self.set_origins(val, Some(vec![origin]));
        }
        if let Val::Group(_, items) = val {
            items.iter().for_each(|item| self.note_global_origin(item, origin));
        }
    }

    /// Asks for containers for the global lists and dicts in a result, so that Python gets those very objects.
    pub fn box_globals_in(&mut self, val: &Val<'a>) {
        let origins = self.origins_of(val).unwrap_or_default();
        if origins.iter().any(|origin| self.inference.globals.contains(origin)) {
            self.ask_for_box(val);
        } else if let Val::Group(_, items) = val {
            items.iter().for_each(|item| self.box_globals_in(item));
        }
    }

    pub fn constant(&mut self, constant: &Constant) -> Outcome<Val<'a>> {
        let (mut form, mut root) = (constant.form.clone(), None);
        let mut passed = Vec::new();
        if let Some(name) = &constant.label {
            if !self.identities.ids.given.contains(&form) {
                self.identities.ids.given.push(form.clone());
            }
            if form.any(&Form::is_permuted) {
                self.inference.is_stale |= !std::mem::replace(&mut self.inference.has_permuted_arrays, true);
            }
            root = self.inference.returnable.has_ids_in(&form).then(|| Root::Hidden(name.clone()));
            form = self.inference.take_in(&self.inference.returnable.with_room(&form), Origin::of(name));
            let hidden = Hidden { name: name.clone(), leaves: constant.passed(&form) };
            if !hidden.leaves.is_empty() || root.is_some() {
                passed = self.hidden_values(&hidden)?;
            }
        }
        self.inference.enums.take_in(&mut form);
        let mut bits = constant.bits.iter();
        let mut passed = passed.into_iter();
        let val = Val::from_form(&form, &mut self.b, &mut |b, ty| {
            let known = if ty.is_array() { None } else { *bits.next().expect("each number has bits") };
            match known {
                Some(bits) => b.constant(Const::from_raw(ty.dtype(), bits)),
                None => passed.next().expect("what is not constant is passed"),
            }
        });
        let has_large = form.any(&|part| matches!(part, Form::Group(Group::Instance(class), _) if &*class.name == library::LARGE_INTEGER));
        let val = if has_large { self.with_large_integers(val)? } else { val };
        let val = if constant.is_read_only { freeze(val) } else { val };
        let val = root.map_or(val.clone(), |root| self.identify(&val, &form, &root, &[]));
        self.share(&val);
        Ok(val)
    }

    /// The parameters of the current function that hold a hidden value.
    pub fn hidden_values(&mut self, hidden: &Hidden) -> Outcome<Vec<Value>> {
        if let Some((_, values)) = self.found.hidden.iter().find(|(known, _)| known.name == hidden.name) {
            return Ok(values.clone());
        }
        if self.callees.in_recursive_function() {
            // Calls to this function have been made without it, so the attempt must be repeated.
            self.inference.read_in_recursion.push(hidden.clone());
            self.inference.is_stale = true;
            return self.refuse("this recursion reads too many globals", "pass them as arguments");
        }
        let values: Vec<_> = hidden.types().map(|ty| self.b.fresh(ty)).collect();
        self.found.hidden.push((hidden.clone(), values.clone()));
        Ok(values)
    }
}

impl Hidden {
    /// Those of its parameters.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.leaves.iter().flat_map(Form::holes)
    }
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
