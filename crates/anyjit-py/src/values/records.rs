//! Copies a record's fields in from an object or a dict, and back out. Only those that have changed are stored.

use anyjit_front::{ContainerKind, Form, Group, Text};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use smallvec::SmallVec;

use super::exchange::{Exchange, Words, as_results};
use super::objects::{dict_of, own_attribute, position_in, set_own_attribute};
use super::results::{Assembler, width};
use crate::package::refusal;

pub(super) fn fields_of(item: &Form) -> impl Iterator<Item = (&Text, &Form)> {
    let (names, forms): (&[Text], &[Form]) = match item {
        Form::Group(Group::Fields(names), forms) => (names, forms),
        _ => (&[], &[]),
    };
    names.iter().zip(forms)
}

impl<'a, 'py> Exchange<'a, 'py> {
    /// Gives the greatest of the tags.
    pub(super) fn fill_fields(
        &mut self,
        value: &Bound<'py, PyAny>,
        kind: ContainerKind,
        item: &'a Form,
        words: &mut Words,
    ) -> PyResult<u64> {
        let keys = match kind {
            ContainerKind::Record => value.cast::<PyDict>()?.keys().extract::<Vec<String>>()?,
            _ => Vec::new(),
        };
        for (name, form) in fields_of(item) {
            let found = match kind {
                ContainerKind::Record => value.cast::<PyDict>()?.get_item(&**name)?,
                _ => own_attribute(value, name)?,
            };
            match (found, form.if_optional()) {
                (Some(field), None) => self.fill(&field, form, words)?,
                (Some(field), Some(form)) => {
                    let position = match kind {
                        ContainerKind::Record => keys.iter().position(|key| **key == **name),
                        _ => dict_of(value)?.and_then(|dict| position_in(&dict, name)),
                    };
                    words.rest.push(position.unwrap_or(0) as u64 + 1);
                    self.fill(&field, form, words)?;
                }
                (None, Some(_)) => words.skip(form),
                (None, None) => {
                    return Err(refusal(
                        value.py(),
                        "an argument was changed while the call began",
                        "call it again",
                    ));
                }
            }
        }
        Ok(keys.len() as u64)
    }
}

impl<'py> Assembler<'_, 'py> {
    /// Stores to an object or a dict the fields whose words are not the `old` ones.
    pub(super) fn update_fields(
        &self,
        target: &Bound<'py, PyAny>,
        kind: ContainerKind,
        item: &Form,
        old: Option<&[u64]>,
        new: &[u64],
    ) -> PyResult<()> {
        store_fields(target, kind, &self.changed_fields(item, old, new)?)
    }

    pub(super) fn changed_fields<'f>(
        &self,
        item: &'f Form,
        old: Option<&[u64]>,
        new: &[u64],
    ) -> PyResult<FieldStores<'f, 'py>> {
        let holes = item.holes();
        let (mut old_words, mut new_words) = (Vec::new(), Vec::new());
        as_results(new, &holes, &mut new_words);
        if let Some(old) = old {
            as_results(old, &holes, &mut old_words);
        }

        let (mut stores, mut changes) = (FieldStores::new(), SmallVec::<[_; 8]>::new());
        let mut start = 0;
        for (name, form) in fields_of(item) {
            let place = start..start + form.holes().into_iter().map(width).sum::<usize>();
            start = place.end;
            let (old, words) = (old_words.get(place.clone()).filter(|_| old.is_some()), &new_words[place]);
            if old == Some(words) {
                continue;
            }
            let Some(inner) = form.if_optional() else {
                changes.push((0, name, form, words));
                continue;
            };
            // A key that was removed and then added again has moved to the end.
            if old.is_some_and(|old| old[0] != 0 && old[0] != words[0]) {
                stores.push((name, None));
            }
            if words[0] != 0 {
                changes.push((words[0], name, inner, &words[1..]));
            }
        }
        changes.sort_by_key(|&(tag, ..)| tag);
        for (_, name, form, words) in changes {
            stores.push((name, Some(self.with_words(words).value(form)?)));
        }
        Ok(stores)
    }
}

/// Each field's name and its new value. With no value it is deleted.
pub(super) type FieldStores<'f, 'py> = SmallVec<[(&'f Text, Option<Bound<'py, PyAny>>); 8]>;

pub(super) fn store_fields(target: &Bound<PyAny>, kind: ContainerKind, stores: &FieldStores) -> PyResult<()> {
    stores.iter().try_for_each(|(name, value)| match (kind, value) {
        (ContainerKind::Attributes, _) => set_own_attribute(target, name, value.as_ref()),
        (_, Some(value)) => target.set_item(&***name, value),
        (_, None) => target.del_item(&***name),
    })
}
