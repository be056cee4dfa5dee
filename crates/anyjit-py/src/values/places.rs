//! The parts of Python's objects that a call has a copy of, and that Python code could change meanwhile.

use anyjit_front::{ContainerKind, Text};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySet};

use super::exchange::parts_of;
use super::objects::{own_attribute, set_own_attribute};
use super::originals::Original;
use super::records::fields_of;
use super::watches::note_store;

pub enum Place<'py> {
    /// All that is in a list, a dict, a set or a `deque`.
    Items(Bound<'py, PyAny>),
    Attribute(Bound<'py, PyAny>, Text),
}

/// What a place held at one time. Each of a dict's keys is followed by its value.
pub struct Contents<'py> {
    place: Place<'py>,
    values: Vec<Bound<'py, PyAny>>,
}

/// Stores that are to be undone: what each place held before them, and after.
#[derive(Default)]
pub struct Journal<'py>(Vec<(Contents<'py>, Vec<Bound<'py, PyAny>>)>);

impl<'py> Journal<'py> {
    /// The stores must run no Python code.
    pub fn record(&mut self, places: Vec<Place<'py>>, stores: impl FnOnce() -> PyResult<()>) -> PyResult<()> {
        let before = places.into_iter().map(Place::contents).collect::<PyResult<Vec<_>>>()?;
        let outcome = stores();
        for contents in before {
            let after = contents.place.values()?;
            self.0.push((contents, after));
        }
        outcome
    }

    pub fn undo(self) -> PyResult<()> {
        self.0.iter().try_for_each(|(before, after)| before.undo(after))
    }
}

impl<'py> Place<'py> {
    /// There is none for a container that is passed by reference.
    pub fn of_items(value: &Bound<'py, PyAny>) -> Option<Self> {
        let is_plain = value.is_instance_of::<PyList>()
            || value.is_instance_of::<PyDict>()
            || value.is_instance_of::<PySet>();
        is_plain.then(|| Self::Items(value.clone()))
    }

    /// Those of a dataclass, or of one of the containers in `collections`.
    pub fn of_record(value: &Bound<'py, PyAny>) -> PyResult<Vec<Self>> {
        let py = value.py();
        if let Some(fields) = value.get_type().getattr_opt(intern!(py, "__dataclass_fields__"))? {
            let names: Vec<String> = fields.cast::<PyDict>()?.keys().extract()?;
            return Ok(names.into_iter().map(|name| Self::Attribute(value.clone(), name.into())).collect());
        }
        if value.get_type().is(py.import("collections")?.getattr("deque")?) {
            return Ok(vec![Self::Items(value.clone())]);
        }
        Ok(Self::of_items(value).into_iter().collect())
    }

    /// Those that writing it back stores to.
    pub fn of_original(original: &Original<'_, 'py>) -> Vec<Self> {
        let object = &original.object;
        match parts_of(original.form) {
            (ContainerKind::Attributes, item, _) => {
                fields_of(item).map(|(name, _)| Self::Attribute(object.clone(), name.clone())).collect()
            }
            _ => Self::of_items(object).into_iter().collect(),
        }
    }

    fn values(&self) -> PyResult<Vec<Bound<'py, PyAny>>> {
        match self {
            Self::Attribute(object, name) => Ok(own_attribute(object, name)?.into_iter().collect()),
            Self::Items(dict) if let Ok(dict) = dict.cast::<PyDict>() => {
                Ok(dict.iter().flat_map(<[_; 2]>::from).collect())
            }
            Self::Items(items) => items.try_iter()?.collect(),
        }
    }

    pub fn contents(self) -> PyResult<Contents<'py>> {
        Ok(Contents { values: self.values()?, place: self })
    }

    /// The address of its container, if it is the items of one.
    pub fn container_address(&self) -> Option<usize> {
        if let Self::Items(items) = self { Some(items.as_ptr().addr()) } else { None }
    }

    pub fn describe(&self) -> PyResult<String> {
        Ok(match self {
            Self::Items(items) => format!("a {}", items.get_type().name()?),
            Self::Attribute(_, name) => format!("the attribute `{name}`"),
        })
    }
}

impl<'py> Contents<'py> {
    /// The place, if it has other objects by now.
    pub fn if_outdated(&self) -> PyResult<Option<&Place<'py>>> {
        Ok((!are_same(&self.place.values()?, &self.values)).then_some(&self.place))
    }

    /// Undoes the stores that led from these contents to `stored`, and keeps those that others have made since.
    fn undo(&self, stored: &[Bound<'py, PyAny>]) -> PyResult<()> {
        if are_same(&self.values, stored) {
            return Ok(());
        }
        let items = match &self.place {
            Place::Attribute(object, name) => return set_own_attribute(object, name, self.values.first()),
            Place::Items(items) => items,
        };
        note_store(items);
        if let Ok(list) = items.cast::<PyList>() {
            return undo_in_list(list, &self.values, stored);
        }
        if let Ok(dict) = items.cast::<PyDict>() {
            return undo_in_dict(dict, &self.values, stored);
        }
        let [old, stored] = [&self.values[..], stored].map(|keys| PySet::new(items.py(), keys));
        let (set, old, stored) = (items.cast::<PySet>()?, old?, stored?);
        set.call_method1("difference_update", (stored.sub(&old)?,))?;
        set.call_method1("update", (old.sub(&stored)?,)).map(drop)
    }
}

fn are_same(a: &[Bound<PyAny>], b: &[Bound<PyAny>]) -> bool {
    a.iter().map(Bound::as_ptr).eq(b.iter().map(Bound::as_ptr))
}

/// As in a write-back, items are replaced in place, and inserted or removed in front of those that both end with.
fn undo_in_list<'py>(
    list: &Bound<'py, PyList>,
    old: &[Bound<'py, PyAny>],
    stored: &[Bound<'py, PyAny>],
) -> PyResult<()> {
    let pairs = || old.iter().zip(stored);
    let (shorter, head) = (pairs().len(), pairs().take_while(|(a, b)| a.is(b)).count());
    let last_pairs = old.iter().rev().zip(stored.iter().rev()).take(shorter - head);
    let tail = if old.len() == stored.len() { 0 } else { last_pairs.take_while(|(a, b)| a.is(b)).count() };
    let end = shorter - tail;
    for (at, (old, stored)) in pairs().enumerate().take(end.min(list.len())) {
        if !old.is(stored) && list.get_item(at)?.is(stored) {
            list.set_item(at, old)?;
        }
    }
    let (added, removed) = (&stored[end..stored.len() - tail], &old[end..old.len() - tail]);
    if added.is_empty() {
        return list.set_slice(end, end, PyList::new(list.py(), removed)?.as_any());
    }
    // Another thread may have undone its own additions meanwhile, so these are found by identity.
    let now: Vec<_> = list.iter().collect();
    let places = now.windows(added.len()).enumerate().filter(|(_, items)| are_same(items, added));
    match places.map(|(at, _)| at).min_by_key(|at| at.abs_diff(end)) {
        Some(at) => list.del_slice(at, at + added.len()),
        None => Ok(()),
    }
}

fn undo_in_dict<'py>(
    dict: &Bound<'py, PyDict>,
    old: &[Bound<'py, PyAny>],
    stored: &[Bound<'py, PyAny>],
) -> PyResult<()> {
    let dict_of = |values: &[Bound<'py, PyAny>]| {
        let made = PyDict::new(dict.py());
        values.chunks(2).try_for_each(|entry| made.set_item(&entry[0], &entry[1])).map(|()| made)
    };
    let (wanted, stored) = (dict_of(old)?, dict_of(stored)?);
    for key in stored.keys() {
        if !dict.contains(&key)? && wanted.contains(&key)? {
            wanted.del_item(key)?;
        }
    }
    for (key, value) in dict {
        if !stored.get_item(&key)?.is_some_and(|own| own.is(&value)) {
            wanted.set_item(key, value)?;
        }
    }
    dict.clear();
    dict.update(wanted.as_mapping())
}
