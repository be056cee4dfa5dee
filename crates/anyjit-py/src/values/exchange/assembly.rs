//! Makes Python's objects of a call's containers.

use anyjit_front::{ContainerKind, Form};
use anyjit_runtime::{Buffer, Container};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::{Exchange, as_results, parts_of, table_entry};
use crate::compile::world::PyWorld;
use crate::package::RESULTS;
use crate::values::by_reference::{ByReference, InRuntime};
use crate::values::results::{Assembler, object_of};

impl<'py> Assembler<'_, 'py> {
    /// The Python value of the container in a buffer that compiled code gave. An object's handle comes with its class.
    pub fn container(&self, buffer: Buffer, form: &Form, class: Option<u32>) -> PyResult<Bound<'py, PyAny>> {
        let Some(exchange) = self.exchange else { return self.new_container(buffer, form, class) };
        if let Some(known) = exchange.objects.borrow().get(&buffer) {
            return Ok(known.clone());
        }
        // A call that is still running needs its container, so Python gets a copy.
        if !self.holds_arrays && exchange.terms.private_to_generators.contains(form) {
            return self.private_container(exchange, buffer, form);
        }
        let made = match table_entry(form) {
            Some(at) => {
                exchange.to_copy_out.borrow_mut().push((buffer, at));
                self.empty_container(parts_of(&exchange.recursive[at as usize]).0, class)?
            }
            None => self.new_container(buffer, form, class)?,
        };
        exchange.objects.borrow_mut().insert(buffer, made.clone());
        Ok(made)
    }

    /// Keeps a generator's container in the runtime's memory until its next step.
    fn private_container(
        &self,
        exchange: &Exchange<'_, 'py>,
        buffer: Buffer,
        form: &Form,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(known) = exchange.private.borrow().get(&buffer) {
            return Ok(known.clone());
        }
        let (kind, item, _) = parts_of(form);
        // SAFETY: the call has ended, the container is in its heap, and the map has it from now on.
        let items = InRuntime::new(std::mem::take(unsafe { &mut *buffer.container() }), item.clone())?;
        let made = ByReference::in_runtime(kind, items).into_bound_py_any(self.function.py())?;
        exchange.private.borrow_mut().insert(buffer, made.clone());
        Ok(made)
    }

    /// Gives their items to the containers that may hold their own kind, which are made empty.
    pub fn finish(&self, exchange: &Exchange<'_, 'py>) -> PyResult<()> {
        let next = || exchange.to_copy_out.borrow_mut().pop();
        while let Some((buffer, at)) = next() {
            let made = exchange.objects.borrow()[&buffer].clone();
            let (kind, item, _) = parts_of(&exchange.recursive[at as usize]);
            // SAFETY: the call has ended, and its heap is the exchange's.
            let container = unsafe { &*buffer.container() };
            if kind.has_fields() {
                self.update_fields(&made, kind, item, None, container.item(0))?;
            } else if kind == ContainerKind::Generator {
                made.call_method1(
                    "_become",
                    (self.new_container(buffer, &exchange.recursive[at as usize], None)?,),
                )?;
            } else {
                RESULTS.call(made.py(), "fill_container", (&made, self.items(container, item)?))?;
            }
        }
        Ok(())
    }

    fn empty_container(&self, kind: ContainerKind, class: Option<u32>) -> PyResult<Bound<'py, PyAny>> {
        let class = class.map(|id| object_of(self.function, id)).transpose()?;
        RESULTS.call(self.function.py(), "empty_container", (kind.name(), class))
    }

    fn new_container(&self, buffer: Buffer, form: &Form, class: Option<u32>) -> PyResult<Bound<'py, PyAny>> {
        // SAFETY: what gave the buffer has a reference to it, and is not running meanwhile.
        let container = unsafe { &*buffer.container() };
        let (kind, item, is_declared) = parts_of(form);
        let py = self.function.py();
        if kind.has_fields() {
            let made = self.empty_container(kind, class)?;
            return self.update_fields(&made, kind, item, None, container.item(0)).map(|()| made);
        }
        let (detail, items) = match item {
            Form::Group(_, points) if kind == ContainerKind::Generator => {
                let function = self.with_words(&[]).value(&points[0])?;
                let kept = match container.state as usize {
                    0 => Vec::new(),
                    state => self.items(container, &points[state])?,
                };
                ((function, container.state, points.len()).into_bound_py_any(py)?, kept)
            }
            _ => {
                let declared = if is_declared { std::slice::from_ref(item) } else { &[] };
                let declared = PyWorld::without_objects(py).forms_to_python(declared)?;
                (declared, self.items(container, item)?)
            }
        };
        RESULTS.call(py, "make_container", (kind.name(), detail, items))
    }

    fn items(&self, container: &Container, form: &Form) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.items_at(container, form, 0..container.len())
    }

    /// The items that have these counts of others before them.
    pub fn items_at(
        &self,
        container: &Container,
        form: &Form,
        ordinals: impl Iterator<Item = usize>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let holes = form.holes();
        let mut words = Vec::new();
        let item = |ordinal| {
            as_results(container.item(container.position(ordinal)), &holes, &mut words);
            self.with_words(&words).value(form)
        };
        ordinals.map(item).collect()
    }
}
