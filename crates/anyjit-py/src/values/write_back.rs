//! Brings the lists, dicts and sets that a call has changed up to date.
//!
//! Only the items that differ from those that were copied in are touched. So the others stay the same objects, and
//! what other threads have stored to them meanwhile is kept.

use anyjit_front::{ContainerKind, Form};
use anyjit_runtime::Container;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySet};

use super::collections::part_of;
use super::exchange::{Exchange, parts_of};
use super::originals::{Original, Snapshot};
use super::places::{Journal, Place};
use super::records::store_fields;
use super::results::Assembler;
use super::watches::note_store;

impl<'py> Assembler<'_, 'py> {
    /// For a call that has ended.
    pub fn write_back(&self, exchange: &Exchange<'_, 'py>) -> PyResult<()> {
        for original in exchange.originals().filter(|own| own.has_changed()) {
            self.update(original, None)?;
        }
        put_back_deques(exchange, |_| true)
    }

    /// For a call that is still running, and the originals that pass a test.
    ///
    /// Plain items are stored for good. The objects for any others are made anew each time, since the call may yet
    /// change them, so those stores go in the journal to be undone.
    pub fn publish(
        &self,
        exchange: &Exchange<'_, 'py>,
        is_shown: impl Fn(&Original) -> bool,
        journal: &mut Journal<'py>,
    ) -> PyResult<()> {
        for original in exchange.originals().filter(|own| own.has_changed() && is_shown(own)) {
            original.was_published.set(true);
            if !original.has_plain_items() {
                self.update(original, Some(journal))?;
                continue;
            }
            let (kind, item, _) = parts_of(original.form);
            let entries = if kind == ContainerKind::List { 0 } else { original.container().len() };
            let entries = self.items_at(original.container(), item, 0..entries)?;
            self.update(original, None)?;
            original.snapshot.replace_with(|old| Snapshot::of(original.container(), old.width(), entries));
        }
        put_back_deques(exchange, is_shown)
    }

    fn update(&self, original: &Original<'_, 'py>, journal: Option<&mut Journal<'py>>) -> PyResult<()> {
        let old = &original.snapshot.borrow();
        match parts_of(original.form) {
            (kind, item, _) if kind.has_fields() => {
                let stores = self.changed_fields(item, Some(old.item(0)), original.container().item(0))?;
                store(original, journal, || store_fields(&original.object, kind, &stores))
            }
            (ContainerKind::Generator, ..) => Ok(()),
            (ContainerKind::List, item, _) => self.update_list(original, old, item, journal),
            (ContainerKind::Dict, item, _) => self.update_dict(original, old, item, journal),
            (_, item, _) => self.update_set(original, old, item, journal),
        }
    }

    fn update_list(
        &self,
        original: &Original<'_, 'py>,
        old: &Snapshot<'py>,
        item: &Form,
        journal: Option<&mut Journal<'py>>,
    ) -> PyResult<()> {
        let list = original.object.cast::<PyList>()?;
        let new = original.container();
        let shorter = old.length.min(new.len());
        let is_kept = |old_at: usize, at: usize| old.item(old_at) == new.item(at);
        let head = (0..shorter).take_while(|&at| is_kept(at, at)).count();
        let mut tail = 0;
        if new.len() != old.length {
            tail =
                (1..=shorter - head).take_while(|&back| is_kept(old.length - back, new.len() - back)).count();
        }
        // Items are stored in place up to `end`, and there they are inserted or removed.
        let end = shorter - tail;
        let stored: Vec<usize> = (head..end).filter(|&at| !is_kept(at, at)).collect();
        let values = self.items_at(new, item, stored.iter().copied())?;
        let added = PyList::new(list.py(), self.items_at(new, item, end..new.len() - tail)?)?;
        store(original, journal, || {
            stored.iter().zip(values).try_for_each(|(&at, value)| list.set_item(at, value))?;
            if new.len() < old.length {
                return list.del_slice(end, old.length - tail);
            }
            let at = if tail == 0 { list.len() } else { end };
            list.set_slice(at, at, &added)
        })
    }

    fn update_dict(
        &self,
        original: &Original<'_, 'py>,
        old: &Snapshot<'py>,
        item: &Form,
        journal: Option<&mut Journal<'py>>,
    ) -> PyResult<()> {
        let dict = original.object.cast::<PyDict>()?;
        let new = original.container();
        let mut kept = 0;
        let (mut stored, mut removed) = (Vec::new(), Vec::new());
        for (old_at, entry) in old.entries.iter().enumerate() {
            let key = entry.get_item(0)?;
            // A key that was removed and then added again has moved to the end.
            match survivor(new, old.item(old_at)).filter(|&at| kept < new.len() && at == new.position(kept)) {
                Some(at) if new.item(at) == old.item(old_at) => kept += 1,
                Some(_) => {
                    stored.push((kept, key));
                    kept += 1;
                }
                None => removed.push(key),
            }
        }
        let entries = self.items_at(new, item, stored.iter().map(|(ordinal, _)| *ordinal))?;
        let added = self.items_at(new, item, kept..new.len())?;
        store(original, journal, || {
            for key in removed {
                if dict.contains(&key)? {
                    dict.del_item(key)?;
                }
            }
            for ((_, key), entry) in stored.iter().zip(entries) {
                dict.set_item(key, entry.get_item(1)?)?;
            }
            added.iter().try_for_each(|entry| dict.set_item(entry.get_item(0)?, entry.get_item(1)?))
        })
    }

    fn update_set(
        &self,
        original: &Original<'_, 'py>,
        old: &Snapshot<'py>,
        item: &Form,
        journal: Option<&mut Journal<'py>>,
    ) -> PyResult<()> {
        let object = &original.object;
        let new = original.container();
        // This raises for a `frozenset` what its other methods would have.
        object.getattr(intern!(object.py(), "add"))?;
        let set = object.cast::<PySet>()?;
        let (mut kept, mut removed) = (Vec::new(), Vec::new());
        for (old_at, entry) in old.entries.iter().enumerate() {
            match survivor(new, old.item(old_at)) {
                Some(at) => kept.push(at),
                None => removed.push(entry),
            }
        }
        kept.sort_unstable();
        let added = (0..new.len()).filter(|&ordinal| kept.binary_search(&new.position(ordinal)).is_err());
        let added = self.items_at(new, item, added)?;
        store(original, journal, || {
            removed.iter().try_for_each(|entry| set.discard(entry.get_item(0)?).map(drop))?;
            added.iter().try_for_each(|entry| set.add(entry.get_item(0)?))
        })
    }
}

/// All the values must have been made. Making one can let another thread run, whose stores a journal would then have.
fn store<'py>(
    original: &Original<'_, 'py>,
    journal: Option<&mut Journal<'py>>,
    stores: impl FnOnce() -> PyResult<()>,
) -> PyResult<()> {
    note_store(&original.object);
    match journal {
        Some(journal) => journal.record(Place::of_original(original), stores),
        None => stores(),
    }
}

/// A `deque` is made of two lists, and both must be up to date first.
fn put_back_deques(exchange: &Exchange, is_shown: impl Fn(&Original) -> bool) -> PyResult<()> {
    let (mut changed, mut hidden) = (Vec::new(), Vec::new());
    for original in exchange.originals().filter(|own| own.object.is_instance_of::<PyList>()) {
        if part_of(&original.object)?.is_none() {
            continue;
        }
        let deque = original.object.getattr(intern!(original.object.py(), "owner"))?;
        if !is_shown(original) {
            hidden.push(deque.as_ptr());
        } else if original.has_ever_changed() {
            changed.push((deque, &original.object));
        }
    }
    for (deque, list) in changed.iter().filter(|(deque, _)| !hidden.contains(&deque.as_ptr())) {
        note_store(deque);
        list.call_method0(intern!(list.py(), "put_back"))?;
    }
    Ok(())
}

/// The position that one of a dict's or a set's first keys has now. An equal key, such as 0.0 for -0.0, is another.
fn survivor(new: &Container, old_item: &[u64]) -> Option<usize> {
    let key = new.key_in(old_item);
    new.find(key).filter(|&at| new.key_in(new.item(at)) == key)
}
