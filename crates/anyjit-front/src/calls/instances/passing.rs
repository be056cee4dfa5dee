//! Which values can cross a call and keep their meaning. The evaluator knows more of some values than their forms say.

use anyjit_ir::Layout;
use rustc_hash::FxHashMap;

use crate::evaluator::Evaluator;
use crate::identity::map_parts;
use crate::numbers::large::large_constant;
use crate::value::{Array, ArrayObject, Val};
use crate::{ContainerKind, Form, Group};

/// An axis that is known to be this short can decide a result's rank, or its order in memory.
const SHORT_AXIS: i64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToUser,
    ToLibrary,
    Back,
}

impl<'a> Evaluator<'a> {
    /// The form in which a value crosses a call, if it can.
    pub(super) fn passed_form(&mut self, val: &Val<'a>, direction: Direction) -> Option<Form> {
        if !self.can_cross(val, direction) {
            return None;
        }
        self.attach_ids(val).form(&self.b)
    }

    fn can_cross(&mut self, val: &Val<'a>, direction: Direction) -> bool {
        // A plain list may be changed in place, and an iterator is used up.
        if val.as_unboxed().is_some() || self.iterators.has(val) {
            return false;
        }
        match val {
            Val::Number(number) => large_constant(number.real, &self.b).is_none(),
            Val::Union(union) => {
                let mut members = union.members.iter();
                union.holds_numbers()
                    && members.all(|member| self.can_cross(&union.value_of(member), direction))
            }
            Val::Array(array) => self.can_array_cross(array),
            // A generator's code is expanded where it is resumed. Each place that makes a container has its own type
            // of item, and the library tells by their places which NaNs are new objects.
            Val::Group(Group::Container(kind, _), _) => {
                *kind != ContainerKind::Generator && direction == Direction::ToUser
            }
            Val::Group(_, parts) => parts.iter().all(|part| self.can_cross(part, direction)),
            Val::Maybe(maybe) => self.can_cross(&maybe.value, direction),
            _ => true,
        }
    }

    fn can_array_cross(&mut self, array: &Array) -> bool {
        let value = array.value;
        let is_short = |extent: Option<i64>| extent.is_some_and(|extent| extent <= SHORT_AXIS);
        let has_short_axis = self.b.shape(value).into_iter().any(|extent| is_short(self.b.as_int(extent)));
        let type_gives_order = self.b.ty(value).array().layout != Layout::Strided
            || self.inference.has_permuted_arrays
            || self.is_in_c_order(value);
        let has_plain_access = !array.frozen && self.b.as_const(array.writable).is_some();
        has_plain_access && !has_short_axis && type_gives_order && !self.is_guessed(value)
    }

    /// Says which Python object each array in a call's result is: an argument, or a view that this call has made.
    pub(super) fn as_callers_objects(&mut self, result: &Val<'a>, arguments: &[Val<'a>]) -> Val<'a> {
        self.with_objects(result, arguments, &mut FxHashMap::default())
    }

    fn with_objects(
        &mut self,
        val: &Val<'a>,
        arguments: &[Val<'a>],
        views: &mut FxHashMap<u32, u32>,
    ) -> Val<'a> {
        let Val::Array(array) = val else {
            return map_parts(val, &mut |part| self.with_objects(part, arguments, views));
        };
        let mut object = array.object;
        if let ArrayObject::View(number) = object {
            object = ArrayObject::View(*views.entry(number).or_insert_with(|| {
                self.identities.views += 1;
                self.identities.views
            }));
        } else if let Some(argument) = arguments.iter().find_map(|val| array_with_value(val, array)) {
            object = argument.object;
        }
        Val::Array(Array { object, ..*array })
    }
}

fn array_with_value(val: &Val, wanted: &Array) -> Option<Array> {
    match val {
        Val::Array(array) => Some(*array).filter(|array| array.value == wanted.value),
        Val::Group(_, parts) => parts.iter().find_map(|part| array_with_value(part, wanted)),
        Val::Maybe(maybe) => array_with_value(&maybe.value, wanted),
        _ => None,
    }
}
