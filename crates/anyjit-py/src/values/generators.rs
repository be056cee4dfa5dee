//! Generators that call themselves, between two steps that Python asks for.
//!
//! Any other generator is passed as a plain record, whose form has all the generators inside it. Here that would be a
//! compile for each depth. So these are containers, and all those of one function have one type.

use anyjit_front::{ContainerKind, Form, Group, Items};
use anyjit_ir::ItemLayout;
use anyjit_runtime::Container;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::collections::{Described, form_of, merge};
use super::exchange::{Exchange, Words};
use super::layers::Peeler;
use crate::package::refusal;

/// The base of the class in `_generators.py`.
#[pyclass(subclass, frozen, module = "anyjit._core")]
pub struct Suspended;

#[pymethods]
impl Suspended {
    #[new]
    #[pyo3(signature = (*_args, **_named))]
    fn new(_args: &Bound<PyTuple>, _named: Option<&Bound<PyDict>>) -> Self {
        Self
    }
}

/// A generator's function, how many forms its type has, its state in the runtime, and what it keeps.
type Parts<'py> = (Bound<'py, PyAny>, usize, usize, Bound<'py, PyAny>);

fn parts_of<'py>(generator: &Bound<'py, PyAny>) -> PyResult<Parts<'py>> {
    generator.call_method0("_parts")?.extract()
}

/// The form of a generator as a container, if it is one that is passed so.
pub fn describe<'py>(
    value: &Bound<'py, PyAny>,
    depth: u32,
    peeler: &mut Peeler<'py>,
) -> PyResult<Option<Described<'py>>> {
    let is_inside = !peeler.objects.queues.is_empty();
    if !value.is_instance_of::<Suspended>() || !(is_inside || value.getattr("_is_recursive")?.is_truthy()?) {
        return Ok(None);
    }
    peeler.attempt(|peeler| {
        let was_in_record = std::mem::replace(&mut peeler.objects.is_in_record, true);
        let mut classes = Vec::new();
        let points = points_of(value, depth, peeler, &mut classes)?;
        peeler.objects.is_in_record = was_in_record;
        let item = Form::Group(Group::Tuple, points);
        Ok(Some(Described {
            form: Form::container(ContainerKind::Generator, Items::Linked(Some(item.into()))),
            classes,
        }))
    })
}

/// Its function, and then what those of that function which it leads to keep at each point.
fn points_of<'py>(
    value: &Bound<'py, PyAny>,
    depth: u32,
    peeler: &mut Peeler<'py>,
    classes: &mut Vec<Bound<'py, PyAny>>,
) -> PyResult<Vec<Form>> {
    let (function, count, ..) = parts_of(value)?;
    let misfit =
        || refusal(value.py(), "this generator keeps what Python cannot hold for it", "return a list");
    let mut points = vec![Form::UNKNOWN; count];
    points[0] = form_of(&function, peeler, depth + 1, classes)?.ok_or_else(misfit)?;
    let key = function.as_ptr() as usize;
    if let Some((_, queue)) = peeler.objects.queues.iter_mut().find(|own| own.0 == key) {
        queue.push(value.clone());
        return Ok(points);
    }
    peeler.objects.queues.push((key, vec![value.clone()]));
    while let Some(next) = peeler.objects.queues.last_mut().and_then(|(_, queue)| queue.pop()) {
        let (_, _, state, kept) = parts_of(&next)?;
        if state > 0 {
            peeler.parts = 0;
            let kept = form_of(&kept, peeler, depth + 1, classes)?;
            points[state] = kept.and_then(|kept| merge(points[state].clone(), kept)).ok_or_else(misfit)?;
        }
    }
    peeler.objects.queues.pop();
    Ok(points)
}

impl<'a, 'py> Exchange<'a, 'py> {
    /// The container for a generator whose type has these points.
    pub(super) fn generator(&mut self, value: &Bound<'py, PyAny>, points: &'a [Form]) -> PyResult<Container> {
        let (_, _, state, kept) = parts_of(value)?;
        let mut container = Container::default();
        if state > 0 {
            let layout = ItemLayout::of(&points[state].holes());
            let mut words = Words::default();
            self.fill(&kept, &points[state], &mut words)?;
            container.lay_out(layout.words, layout.buffers);
            container.insert(0, 1).map_err(|_| PyMemoryError::new_err("there is no room for a generator"))?;
            words.move_to(container.item_mut(0));
            container.state = state as _;
        }
        Ok(container)
    }
}
