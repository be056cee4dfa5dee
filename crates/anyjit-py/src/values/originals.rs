//! A list, dict, set or object that was passed in, beside the container that the call has in its place.

use std::cell::{Cell, RefCell};

use anyjit_front::{ContainerKind, Form};
use anyjit_ir::{ItemLayout, Type};
use anyjit_runtime::{Buffer, Container};
use pyo3::prelude::*;

use super::by_reference::{is_plain, words_of};
use super::collections::items_of;
use super::exchange::{is_nan, masks_of, out_of_memory, parts_of};

pub struct Original<'a, 'py> {
    /// The plain one that has its items.
    pub object: Bound<'py, PyAny>,
    pub(super) buffer: Buffer,
    pub form: &'a Form,
    pub(super) snapshot: RefCell<Snapshot<'py>>,
    /// Whether a change has been stored to the object while the call was running.
    pub(super) was_published: Cell<bool>,
}

/// The container's items as of when it last agreed with the object. A write-back stores what differs from these.
#[derive(Default)]
pub(super) struct Snapshot<'py> {
    /// For a dict or a set, a tuple for each item, which starts with its key.
    pub entries: Vec<Bound<'py, PyAny>>,
    pub length: usize,
    /// How many words an item has.
    width: usize,
    words: Vec<u64>,
}

impl<'py> Snapshot<'py> {
    pub fn of(container: &Container, width: usize, entries: Vec<Bound<'py, PyAny>>) -> Self {
        let length = container.len();
        let words = if container.words().len() == length * width || width == 0 {
            container.words().to_vec()
        } else {
            (0..length).flat_map(|ordinal| container.item(container.position(ordinal))).copied().collect()
        };
        Self { entries, length, width, words }
    }

    pub fn item(&self, at: usize) -> &[u64] {
        &self.words[at * self.width..][..self.width]
    }

    pub fn width(&self) -> usize {
        self.width
    }
}

impl<'a, 'py> Original<'a, 'py> {
    pub(super) fn new(object: Bound<'py, PyAny>, buffer: Buffer, form: &'a Form) -> Self {
        Self { object, buffer, form, snapshot: RefCell::default(), was_published: Cell::new(false) }
    }

    /// What the call has left of it.
    pub fn container(&self) -> &Container {
        // SAFETY: the exchange has a reference to it, and is asked only while the call's code is not running.
        unsafe { &*self.buffer.container() }
    }

    /// Whether there is anything to write back.
    pub fn has_changed(&self) -> bool {
        let snapshot = self.snapshot.borrow();
        self.container().len() != snapshot.length || self.container().words() != snapshot.words
    }

    pub fn has_ever_changed(&self) -> bool {
        self.was_published.get() || self.has_changed()
    }

    /// Whether it is a list, dict or set of numbers or tuples of them, whose words mean the same at any time.
    pub fn has_plain_items(&self) -> bool {
        let (kind, item, _) = parts_of(self.form);
        matches!(kind, ContainerKind::List | ContainerKind::Dict | ContainerKind::Set) && is_plain(item)
    }

    /// Gives the running call what the object holds now, unless an item cannot be there as it is.
    pub(super) fn copy_in_again(&self) -> PyResult<bool> {
        let (kind, item, _) = parts_of(self.form);
        if !self.has_plain_items() {
            return Ok(false);
        }
        let key = match item {
            Form::Group(_, fields) if kind != ContainerKind::List => &fields[0],
            _ => &Form::None,
        };
        let (masks, holes) = (masks_of(self.object.py(), key)?, key.holes());
        let key: Vec<Type> =
            holes.into_iter().flat_map(|hole| vec![hole; ItemLayout::words_of(hole)]).collect();
        let width = self.snapshot.borrow().width;
        let mut entries = items_of(&self.object, kind)?;
        let mut new = Container::default();
        new.lay_out(width, 0);
        for entry in &entries {
            let Some(words) = words_of(entry, item)? else { return Ok(false) };
            if words.iter().zip(&key).any(|(&word, hole)| is_nan(word, hole.dtype())) {
                return Ok(false);
            }
            let end = new.len();
            let position = match kind {
                ContainerKind::List => new.insert(end, 1).map(|()| end),
                _ => new.claim(&words[..key.len()], masks),
            };
            new.item_mut(position.map_err(|_| out_of_memory())?).copy_from_slice(&words);
        }

        // A loop over a dict or a set goes by the state to see whether its keys have changed.
        let old = self.container();
        let is_in_place = |at| old.item(old.position(at))[..key.len()] == new.item(at)[..key.len()];
        let has_same_keys = || old.len() == new.len() && (0..new.len()).all(is_in_place);
        new.state = old.state + u64::from(kind != ContainerKind::List && !has_same_keys());
        if kind == ContainerKind::List {
            entries = Vec::new();
        }
        self.snapshot.replace(Snapshot::of(&new, width, entries));
        // SAFETY: the call's code is waiting for Python, and reads a container's fields anew after that. The old
        // items hold no buffers.
        unsafe { *self.buffer.container() = new };
        Ok(true)
    }
}
