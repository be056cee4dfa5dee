//! An object that the function makes, and hands to Python in several places, is one object there too.
//!
//! Such an object gets a new, negative, object id where it is made. That takes a call of the runtime, so an attempt
//! first finds out which places make lists, dicts or dataclasses that may *repeat*, and only those do it in the next.
//!
//! An array needs no id, since its buffer tells which it is. But a view may show all of another array and still be
//! another object, so views get ids too if one may reach Python by way of a join, a container or recursion.

use anyjit_ir::{DType, Op, Service, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::collections::inference::{Inference, Origin};
use crate::evaluator::Evaluator;
use crate::identity::map_parts;
use crate::value::{Array, ArrayObject, Val};
use crate::{Form, Group};

/// What an attempt has lost track of.
#[derive(Default)]
pub(crate) struct Untracked {
    /// The classes and the origins of the dataclasses that went into containers or recursion.
    records: FxHashSet<(u32, Origin)>,
    /// The dtypes and ranks of views, and whether each may show all of an argument.
    views: FxHashSet<(DType, u8, bool)>,
}

impl<'a> Evaluator<'a> {
    /// Notes where a list, a dict or a dataclass was made, and gives it an id if it may repeat.
    pub fn made_at(&mut self, val: Val<'a>, origin: Origin) -> Val<'a> {
        self.set_origins(&val, Some(vec![origin]));
        if !val.has_origins() || !self.inference.repeated.contains(&origin) {
            return val;
        }
        let id = self.new_id();
        self.with_id(val, id)
    }

    /// The value of one of the user's expressions, with an id if it is a view that needs one.
    pub fn with_view_id(&mut self, val: Val<'a>) -> Val<'a> {
        let is_new_view = matches!(val, Val::Array(Array { object: ArrayObject::View(_), id: None, .. }));
        if !is_new_view || !self.inference.views_have_ids {
            return val;
        }
        let id = self.new_id();
        self.with_id(val, id)
    }

    /// A region cannot call the runtime, nor store to a container from outside.
    fn new_id(&mut self) -> Option<Value> {
        let can_call = self.region.is_none() && !self.sealed;
        can_call.then(|| self.b.emit_one(Op::Service(Service::NewObjectId), &[], Type::INDEX))
    }

    /// Notes that a value goes where nothing is known of it but its form.
    pub fn lose_track_of(&mut self, val: &Val<'a>) {
        each_object(val, &mut |part| match part {
            Val::Array(array) => self.lose_track_of_view(array),
            Val::Group(Group::Instance(class), _) => {
                let origins = self.origins_of(part).unwrap_or_default();
                self.found.untracked.records.extend(origins.into_iter().map(|origin| (class.id, origin)));
            }
            _ => {}
        });
    }

    pub fn lose_track_of_view(&mut self, array: &Array) {
        if matches!(array.object, ArrayObject::View(_)) {
            let (ty, may_be_whole) = (self.b.ty(array.value).array(), self.may_show_an_argument(array));
            self.found.untracked.views.insert((ty.dtype, ty.rank, may_be_whole));
        }
    }

    /// Whether a view may have the same elements as an array that was passed in.
    fn may_show_an_argument(&self, array: &Array) -> bool {
        let base = self.b.view_parts(array.value).map_or(array.value, |view| view.base);
        let is_new = matches!(self.b.definition(base), Some((Op::Alloc | Op::Generate(_), _)));
        !is_new && self.b.ty(base).array().rank == self.b.ty(array.value).array().rank
    }

    /// Asks for ids for the objects from each place that a result may have two of.
    pub fn find_repeats(&mut self, result: &Val<'a>) {
        let mut seen = FxHashSet::default();
        each_object(result, &mut |part| {
            for origin in self.origins_of(part).unwrap_or_default() {
                if !seen.insert(origin) {
                    self.inference.is_stale |= self.inference.repeated.insert(origin);
                }
            }
        });
    }

    /// Marks the views in a result that would otherwise be taken for another array, or for two.
    pub fn mark_views(&mut self, result: &Val<'a>) -> Val<'a> {
        let mut counts = FxHashMap::<ArrayObject, usize>::default();
        each_object(result, &mut |part| {
            if let Val::Array(array) = part {
                *counts.entry(array.object).or_default() += 1;
            }
        });
        self.with_marks(result, &counts)
    }

    fn with_marks(&mut self, val: &Val<'a>, counts: &FxHashMap<ArrayObject, usize>) -> Val<'a> {
        let Val::Array(array @ Array { object: ArrayObject::View(number), id: None, .. }) = val else {
            return map_parts(val, &mut |part| self.with_marks(part, counts));
        };
        if counts.get(&array.object).is_some_and(|&count| count > 1) {
            return Val::group(Group::Identified, [self.int(-i64::from(*number)), val.clone()]);
        }
        if counts.len() > 1 || self.may_show_an_argument(array) {
            return Val::group(Group::View, [val.clone()]);
        }
        val.clone()
    }
}

/// Visits a value and all the plain values in it. A container's handle and a vector's storage are no objects.
fn each_object<'a>(val: &Val<'a>, visit: &mut dyn FnMut(&Val<'a>)) {
    visit(val);
    match val {
        Val::Group(Group::Container(..) | Group::Vector, _) => {}
        Val::Group(_, parts) => parts.iter().for_each(|part| each_object(part, visit)),
        Val::Maybe(maybe) => each_object(&maybe.value, visit),
        _ => {}
    }
}

impl Untracked {
    /// Asks for ids for those that may repeat among the forms of all that the function hands to Python.
    pub fn ask_for_ids(&self, handed: &[&Form], inference: &mut Inference) {
        let count =
            |is_one: &dyn Fn(&Form) -> bool| handed.iter().map(|form| most_in(form, is_one)).sum::<usize>();
        for &(class, origin) in &self.records {
            if count(&|form| matches!(form, Form::Group(Group::Instance(own), _) if own.id == class)) > 1 {
                inference.is_stale |= inference.repeated.insert(origin);
            }
        }
        for &(dtype, rank, may_be_whole) in &self.views {
            let count =
                count(&|form| matches!(form, Form::Array { ty, .. } if (ty.dtype, ty.rank) == (dtype, rank)));
            if count > 1 || count == 1 && may_be_whole {
                inference.is_stale |= !std::mem::replace(&mut inference.views_have_ids, true);
            }
        }
    }
}

/// How many values of some kind one of this form may hold. Any number in a container counts as twice one item's.
fn most_in(form: &Form, is_one: &dyn Fn(&Form) -> bool) -> usize {
    match form {
        _ if is_one(form) => 1,
        _ if let Some(item) = form.item() => 2 * most_in(item, is_one),
        Form::Group(Group::Vector | Group::View, _) => 0,
        Form::Group(_, parts) => parts.iter().map(|part| most_in(part, is_one)).sum(),
        Form::Choice(forms) => forms.iter().map(|form| most_in(form, is_one)).max().unwrap_or(0),
        _ => 0,
    }
}
