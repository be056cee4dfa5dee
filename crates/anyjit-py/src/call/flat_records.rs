//! A short cut for calls whose only containers are the numbers that they assign to objects' attributes.
//!
//! Such a method may be called millions of times. It needs none of an `Exchange`'s tables.

use anyjit::Artefact;
use anyjit_front::{ContainerKind, Form, Group, Items};
use anyjit_ir::DType;
use anyjit_runtime::{Buffer, Heap};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use smallvec::SmallVec;

use crate::values::layers::Leaf;
use crate::values::numbers::{Number, to_scalar};
use crate::values::objects::dict_of;
use crate::values::places::Place;

/// The fields of each of a program's containers.
pub struct FlatRecords(Vec<Vec<Field>>);

/// One that takes a single word.
struct Field {
    key: Py<PyString>,
    dtype: DType,
    python: bool,
}

/// The records for one call.
#[derive(Default)]
pub struct Copies<'py> {
    /// The call has another heap, so its references never free these.
    heap: Heap,
    pub buffers: SmallVec<[Buffer; 2]>,
    dicts: SmallVec<[Bound<'py, PyDict>; 2]>,
    /// What all the fields held at first.
    words: SmallVec<[u64; 16]>,
}

impl FlatRecords {
    pub fn of(py: Python, artefact: &Artefact) -> Option<Self> {
        let fields_of = |form: &Form| {
            let Form::Group(Group::Container(ContainerKind::Attributes, Items::Known { form, .. }), _) = form
            else {
                return None;
            };
            let Form::Group(Group::Fields(names), forms) = &**form else { return None };
            let field = |(name, form): (&anyjit_front::Text, &Form)| match *form {
                Form::Number { dtype, python } if dtype.parts() == 1 => {
                    Some(Field { key: PyString::intern(py, name).unbind(), dtype, python })
                }
                _ => None,
            };
            names.iter().zip(forms).map(field).collect()
        };
        let records = artefact.containers.iter().map(fields_of).collect::<Option<_>>()?;
        (!artefact.result.any(&Form::is_container)).then_some(Self(records))
    }

    /// Says whether the short cut serves these objects.
    pub fn copy_in<'py>(&self, leaves: &[Leaf<'py>], copies: &mut Copies<'py>) -> PyResult<bool> {
        for (object, fields) in leaves.iter().filter_map(Leaf::as_container).zip(&self.0) {
            let Some(dict) = dict_of(object)?.filter(|dict| !copies.dicts.iter().any(|other| other.is(dict)))
            else {
                return Ok(false);
            };
            let start = copies.words.len();
            for field in fields {
                let number = dict.get_item(&field.key)?.map(|value| number_of(&value)).transpose()?.flatten();
                let Some(number) =
                    number.filter(|own| (own.dtype, own.python) == (field.dtype, field.python))
                else {
                    return Ok(false);
                };
                copies.words.extend_from_slice(number.words());
            }
            let Some(buffer) = copies.heap.new_record(&copies.words[start..]) else { return Ok(false) };
            // SAFETY: the record is live. The call gets this reference, and the heap keeps the first.
            unsafe { buffer.retain() };
            copies.buffers.push(buffer);
            copies.dicts.push(dict);
        }
        Ok(true)
    }

    /// Those that `write_back` may store to.
    pub fn places<'py>(&self, leaves: &[Leaf<'py>]) -> Vec<Place<'py>> {
        let mut places = Vec::new();
        for (object, fields) in leaves.iter().filter_map(Leaf::as_container).zip(&self.0) {
            let names = fields.iter().map(|field| field.key.bind(object.py()).to_string());
            places.extend(names.map(|name| Place::Attribute(object.clone(), name.into())));
        }
        places
    }

    /// Stores the fields that have changed. The call's code must not be running.
    pub fn write_back(&self, copies: &Copies) -> PyResult<()> {
        let mut old = copies.words.iter();
        for ((fields, dict), buffer) in self.0.iter().zip(&copies.dicts).zip(&copies.buffers) {
            // SAFETY: the heap has a reference to it, and no code is using it now.
            let words = unsafe { &*buffer.container() }.words();
            for (field, word) in fields.iter().zip(words) {
                if old.next() != Some(word) {
                    dict.set_item(&field.key, to_scalar(dict.py(), field.dtype, field.python, &[*word])?)?;
                }
            }
        }
        Ok(())
    }
}

fn number_of(value: &Bound<PyAny>) -> PyResult<Option<Number>> {
    match (Leaf::if_usual(value), value.cast_exact::<pyo3::types::PyBool>()) {
        (Some(Leaf::Number(number)), _) => Ok(Some(number)),
        (_, Ok(truth)) => Ok(Some(Number::python(DType::Bool, truth.is_true().into()))),
        _ => Number::of_numpy_scalar(value),
    }
}
