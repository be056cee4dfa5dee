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
use super::exchange::{Exchange, Original, parts_of};
use super::results::Assembler;

impl<'py> Assembler<'_, 'py> {
    /// It does the part that can be undone.
    pub fn update_originals(&self, exchange: &Exchange<'_, 'py>) -> PyResult<()> {
        for original in exchange.originals().filter(|own| own.has_changed()) {
            match parts_of(original.form) {
                (kind, item, _) if kind.has_fields() => {
                    let new = original.container().item(0);
                    self.update_fields(&original.object, kind, item, Some(original.item(0)), new)?
                }
                (ContainerKind::Generator, ..) => {}
                (ContainerKind::List, item, _) => self.update_list(original, item)?,
                (ContainerKind::Dict, item, _) => self.update_dict(original, item)?,
                (_, item, _) => self.update_set(original, item)?,
            }
        }
        Ok(())
    }

    pub fn write_back(&self, exchange: &Exchange<'_, 'py>) -> PyResult<()> {
        self.update_originals(exchange)?;
        // A `deque` is made of two lists, and both must be up to date first.
        for original in
            exchange.originals().filter(|own| own.object.is_instance_of::<PyList>() && own.has_changed())
        {
            if part_of(&original.object)?.is_some() {
                original.object.call_method0(intern!(original.object.py(), "put_back"))?;
            }
        }
        Ok(())
    }

    fn update_list(&self, original: &Original<'_, 'py>, item: &Form) -> PyResult<()> {
        let list = original.object.cast::<PyList>()?;
        let new = original.container();
        let old_length = original.length;
        let shorter = original.length.min(new.len());
        let is_kept = |old_at: usize, at: usize| original.item(old_at) == new.item(at);
        let head = (0..shorter).take_while(|&at| is_kept(at, at)).count();
        let mut tail = 0;
        if new.len() != old_length {
            tail =
                (1..=shorter - head).take_while(|&back| is_kept(old_length - back, new.len() - back)).count();
        }
        // Items are stored in place up to `end`, and there they are inserted or removed.
        let end = shorter - tail;
        let stored: Vec<usize> = (head..end).filter(|&at| !is_kept(at, at)).collect();
        for (&at, value) in stored.iter().zip(self.items_at(new, item, stored.iter().copied())?) {
            list.set_item(at, value)?;
        }
        if new.len() < old_length {
            return list.del_slice(end, old_length - tail);
        }
        let added = PyList::new(list.py(), self.items_at(new, item, end..new.len() - tail)?)?;
        let at = if tail == 0 { list.len() } else { end };
        list.set_slice(at, at, &added)
    }

    fn update_dict(&self, original: &Original<'_, 'py>, item: &Form) -> PyResult<()> {
        let dict = original.object.cast::<PyDict>()?;
        let new = original.container();
        let mut kept = 0;
        let mut stored = Vec::new();
        for (old_at, entry) in original.entries.iter().enumerate() {
            let key = entry.get_item(0)?;
            // A key that was removed and then added again has moved to the end.
            match survivor(original, old_at).filter(|&at| kept < new.len() && at == new.position(kept)) {
                Some(at) if new.item(at) == original.item(old_at) => kept += 1,
                Some(_) => {
                    stored.push((kept, key));
                    kept += 1;
                }
                None if dict.contains(&key)? => dict.del_item(key)?,
                None => {}
            }
        }
        let entries = self.items_at(new, item, stored.iter().map(|(ordinal, _)| *ordinal))?;
        for ((_, key), entry) in stored.iter().zip(entries) {
            dict.set_item(key, entry.get_item(1)?)?;
        }
        for entry in self.items_at(new, item, kept..new.len())? {
            dict.set_item(entry.get_item(0)?, entry.get_item(1)?)?;
        }
        Ok(())
    }

    fn update_set(&self, original: &Original<'_, 'py>, item: &Form) -> PyResult<()> {
        let object = &original.object;
        let new = original.container();
        // This raises for a `frozenset` what its other methods would have.
        object.getattr(intern!(object.py(), "add"))?;
        let set = object.cast::<PySet>()?;
        let mut kept = Vec::new();
        for (old_at, entry) in original.entries.iter().enumerate() {
            match survivor(original, old_at) {
                Some(at) => kept.push(at),
                None => {
                    set.discard(entry.get_item(0)?)?;
                }
            }
        }
        kept.sort_unstable();
        let added = (0..new.len()).filter(|&ordinal| kept.binary_search(&new.position(ordinal)).is_err());
        for entry in self.items_at(new, item, added)?.iter() {
            set.add(entry.get_item(0)?)?;
        }
        Ok(())
    }
}

/// The position that one of a dict's or a set's first keys has now. An equal key, such as 0.0 for -0.0, is another.
fn survivor(original: &Original, old_at: usize) -> Option<usize> {
    let new: &Container = original.container();
    let key = new.key_in(original.item(old_at));
    new.find(key).filter(|&at| new.key_in(new.item(at)) == key)
}
