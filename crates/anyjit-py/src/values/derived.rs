//! Instances of subclasses of Python's numbers. Compiled code cannot make one, so one that it gives was passed in.

use std::collections::HashMap;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

use super::layers::{Layer, Peeler};
use super::numbers::Number;
use super::results::Assembler;
use crate::package::refusal;

/// Those in a call's containers, by the address of their class and by their bits.
#[derive(Default)]
pub struct DerivedNumbers<'py>(HashMap<(usize, Vec<u64>), Vec<Bound<'py, PyAny>>>);

impl<'py> DerivedNumbers<'py> {
    pub fn add(&mut self, value: &Bound<'py, PyAny>, number: Number) {
        let equals = self.0.entry((value.get_type_ptr().addr(), number.words().to_vec())).or_default();
        equals.push(value.clone());
    }
}

pub fn is_enum(class: &Bound<PyType>) -> PyResult<bool> {
    static ENUM: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    class.is_subclass(ENUM.import(class.py(), "enum", "Enum")?)
}

/// Whether any has an attribute, in its dict or in a slot.
fn have_state(objects: &[&Bound<PyAny>]) -> PyResult<bool> {
    for object in objects {
        let py = object.py();
        if py.get_type::<PyAny>().call_method1(intern!(py, "__getstate__"), (object,))?.is_truthy()? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn bits_of(value: &Bound<PyAny>) -> PyResult<Vec<u64>> {
    match Peeler::plain().peel(value, 0)? {
        Layer::Number(number) | Layer::DerivedNumber(number) => Ok(number.words().to_vec()),
        _ => Ok(Vec::new()),
    }
}

impl<'py> Assembler<'_, 'py> {
    /// The instance of this class that has a plain number's value.
    pub fn derived_number(
        &self,
        class: &Bound<'py, PyType>,
        plain: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if is_enum(class)? {
            return class.call1((plain,));
        }
        let py = class.py();
        let key = (class.as_ptr().addr(), bits_of(plain)?);
        let mut direct = Vec::new();
        for object in self.passed.iter().map(|object| object.bind(py)) {
            if object.get_type().is(class) && bits_of(object)? == key.1 {
                direct.push(object.clone());
            }
        }
        let held = self.exchange.and_then(|exchange| exchange.derived.0.get(&key));
        let equals: Vec<_> = direct.iter().chain(held.into_iter().flatten()).collect();
        let Some(&first) = equals.first() else { return Ok(plain.clone()) };
        // Equal ones with no attributes differ only as equal numbers do.
        if equals.iter().any(|other| !other.is(first)) && have_state(&equals)? {
            let cause = format!(
                "the call gives one of several equal instances of {}, and cannot tell which",
                class.name()?
            );
            return Err(refusal(py, &cause, "return its position, or use a dataclass"));
        }
        Ok(first.clone())
    }
}
