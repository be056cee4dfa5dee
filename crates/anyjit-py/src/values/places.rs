//! The parts of Python's objects that a call has a copy of, and that Python code could change meanwhile.

use anyjit_front::{ContainerKind, Text};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySet};

use super::exchange::{Original, parts_of};
use super::objects::{own_attribute, set_own_attribute};
use super::records::fields_of;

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
        let is_same =
            self.place.values()?.iter().map(Bound::as_ptr).eq(self.values.iter().map(Bound::as_ptr));
        Ok((!is_same).then_some(&self.place))
    }

    pub fn restore(&self) -> PyResult<()> {
        match self.if_outdated()? {
            None => Ok(()),
            Some(Place::Attribute(object, name)) => set_own_attribute(object, name, self.values.first()),
            Some(Place::Items(list)) if let Ok(list) = list.cast::<PyList>() => {
                list.set_slice(0, list.len(), PyList::new(list.py(), &self.values)?.as_any())
            }
            Some(Place::Items(dict)) if let Ok(dict) = dict.cast::<PyDict>() => {
                dict.clear();
                self.values.chunks(2).try_for_each(|entry| dict.set_item(&entry[0], &entry[1]))
            }
            Some(Place::Items(set)) => {
                let set = set.cast::<PySet>()?;
                set.clear();
                self.values.iter().try_for_each(|key| set.add(key))
            }
        }
    }
}
