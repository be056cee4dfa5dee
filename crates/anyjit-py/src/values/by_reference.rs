//! The lists, dicts and sets that are passed by reference: those of `anyjit.typed`, and a generator's own.
//!
//! The items of one are in a Python object, or else in the runtime's memory. They move there when a call first takes
//! them, if they are plain numbers or tuples of those, and move back when Python does what only its own object can.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyjit::Artefact;
use anyjit_front::{ContainerKind, Form, Group, Items};
use anyjit_ir::ItemLayout;
use anyjit_runtime::{Busy, Container, Loan, SharedContainer, lock};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use super::layers::{Layer, Peeler, Shape};
use super::numbers::to_scalar;
use crate::package::RESULTS;

/// How long to sleep between looks at a container that another thread's call is changing.
const PAUSE: Duration = Duration::from_micros(100);

/// The base of `anyjit.typed`'s classes. A generator's container is an instance of this class itself.
#[pyclass(frozen, subclass, module = "anyjit._core")]
pub struct ByReference {
    pub kind: ContainerKind,
    items: Mutex<Place>,
    /// How many times the Python object has been handed out, and so may have changed.
    hand_outs: AtomicU64,
}

/// Goes through a list by position, as Python's own iterator does, wherever the items are meanwhile.
#[pyclass(module = "anyjit._core")]
struct ListIterator {
    list: Option<Py<ByReference>>,
    at: usize,
}

#[pymethods]
impl ListIterator {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(list) = self.list.as_ref().map(Py::get) else { return Ok(None) };
        let item = match list.borrow(py, false)? {
            Some((items, loan)) if self.at < loan.container().len() => {
                Some(value_of(py, &items.item, &mut loan.container().item(self.at))?)
            }
            Some(_) => None,
            None => list._own(py)?.cast::<PyList>()?.get_item(self.at).ok(),
        };
        self.at += 1;
        self.list.take_if(|_| item.is_none());
        Ok(item)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.list)
    }
}

enum Place {
    Python(Py<PyAny>),
    Runtime(Arc<InRuntime>),
}

pub struct InRuntime {
    container: Arc<SharedContainer>,
    pub item: Form,
}

/// Whether items of this form are only numbers, each of one type.
pub fn is_plain(item: &Form) -> bool {
    match item {
        Form::Number { .. } => true,
        Form::Group(Group::Tuple, parts) => parts.iter().all(is_plain),
        _ => false,
    }
}

/// Appends the words of a value, if it has exactly this plain form.
fn append_words(value: &Bound<PyAny>, form: &Form, words: &mut Vec<u64>) -> PyResult<bool> {
    if !value.is_exact_instance_of::<PyTuple>() && !form.is_scalar() {
        return Ok(false);
    }
    match (Peeler::plain().peel(value, 0), form) {
        (Ok(Layer::Number(number)), &Form::Number { dtype, python }) => {
            words.extend_from_slice(number.words());
            Ok((number.dtype, number.python) == (dtype, python))
        }
        (Ok(Layer::Group(Shape::Tuple, items)), Form::Group(_, parts)) if items.len() == parts.len() => {
            for (item, part) in items.iter().zip(parts) {
                if !append_words(item, part, words)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        _ => Ok(false),
    }
}

pub(super) fn words_of(value: &Bound<PyAny>, form: &Form) -> PyResult<Option<Vec<u64>>> {
    let mut words = Vec::new();
    Ok(append_words(value, form, &mut words)?.then_some(words))
}

/// Whether a value has exactly this plain form, so that it would come back as it is.
pub fn has_form(value: &Bound<PyAny>, form: &Form) -> PyResult<bool> {
    Ok(words_of(value, form)?.is_some())
}

fn value_of<'py>(py: Python<'py>, form: &Form, words: &mut &[u64]) -> PyResult<Bound<'py, PyAny>> {
    match form {
        &Form::Number { dtype, python } => {
            to_scalar(py, dtype, python, words.split_off(..dtype.parts()).expect("an item has its words"))
        }
        Form::Group(_, parts) => {
            let parts = parts.iter().map(|part| value_of(py, part, words)).collect::<PyResult<Vec<_>>>()?;
            PyTuple::new(py, parts).map(Bound::into_any)
        }
        _ => unreachable!("the items are plain"),
    }
}

fn out_of_memory<E>(_: E) -> PyErr {
    PyMemoryError::new_err("there is no room for the container")
}

impl InRuntime {
    pub fn new(container: Container, item: Form) -> PyResult<Arc<Self>> {
        let container = SharedContainer::new(container).ok_or(()).map_err(out_of_memory)?;
        Ok(Self { container, item }.into())
    }

    pub fn lend(&self, writes: bool) -> Result<Loan, Busy> {
        self.container.lend(writes)
    }

    /// The form of a dict's keys and that of its values.
    fn entry(&self) -> (&Form, &Form) {
        let Form::Group(_, parts) = &self.item else { unreachable!("an entry is a tuple") };
        (&parts[0], &parts[1])
    }

    /// Where a list's index or a dict's key is, if it is of the very type that this can look up.
    fn find(&self, kind: ContainerKind, container: &Container, key: &Bound<PyAny>) -> PyResult<Found> {
        if kind == ContainerKind::List {
            let Ok(index) = key.extract::<isize>() else { return Ok(Found::Unknown) };
            let at = if index < 0 { index + container.len() as isize } else { index };
            return Ok(usize::try_from(at)
                .ok()
                .filter(|&at| at < container.len())
                .map_or(Found::Unknown, Found::At));
        }
        // NaN is unequal to itself, and is never a key here.
        let words = if key.eq(key).unwrap_or(false) { words_of(key, self.entry().0)? } else { None };
        Ok(words
            .map_or(Found::Unknown, |words| container.find(&words).map_or(Found::Absent(words), Found::At)))
    }
}

enum Found {
    At(usize),
    /// The words of a key that is not there.
    Absent(Vec<u64>),
    Unknown,
}

impl ByReference {
    pub fn in_runtime(kind: ContainerKind, items: Arc<InRuntime>) -> Self {
        Self { kind, items: Mutex::new(Place::Runtime(items)), hand_outs: AtomicU64::new(0) }
    }

    pub fn runtime_items(&self) -> Option<Arc<InRuntime>> {
        if let Place::Runtime(items) = &*lock(&self.items) { Some(items.clone()) } else { None }
    }

    /// Moves the items to the runtime if `copy` can, and if nothing else may use their Python object meanwhile.
    pub fn move_to_runtime<'py>(
        &self,
        py: Python<'py>,
        copy: impl FnOnce(&Bound<'py, PyAny>) -> PyResult<Option<Arc<InRuntime>>>,
    ) -> PyResult<Option<Arc<InRuntime>>> {
        let object = self._own(py)?;
        let before = self.hand_outs.load(Ordering::Relaxed);
        // SAFETY: the object is live, and the GIL is held.
        if unsafe { pyo3::ffi::Py_REFCNT(object.as_ptr()) } > 2 {
            return Ok(None);
        }
        let items = copy(&object)?.filter(|_| self.hand_outs.load(Ordering::Relaxed) == before);
        if let Some(items) = &items {
            *lock(&self.items) = Place::Runtime(items.clone());
        }
        Ok(items)
    }

    /// Waits until no call is changing the items. With readers, there is no loan to change them.
    pub fn borrow(&self, py: Python, writes: bool) -> PyResult<Option<(Arc<InRuntime>, Loan)>> {
        while let Some(items) = self.runtime_items() {
            match items.lend(writes) {
                Ok(loan) => return Ok(Some((items, loan))),
                Err(Busy::Readers) => break,
                Err(Busy::Writer(thread)) if thread == std::thread::current().id() => {
                    let message = "a typed container cannot be used while a compiled call is changing it";
                    return Err(PyRuntimeError::new_err(message));
                }
                Err(Busy::Writer(_)) => py.detach(|| std::thread::sleep(PAUSE)),
            }
            py.check_signals()?;
        }
        Ok(None)
    }

    fn python_items<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyAny>> {
        self.hand_outs.fetch_add(1, Ordering::Relaxed);
        if let Place::Python(object) = &*lock(&self.items) { Some(object.bind(py).clone()) } else { None }
    }

    fn copy_out<'py>(&self, py: Python<'py>, items: &InRuntime, loan: &Loan) -> PyResult<Bound<'py, PyAny>> {
        let container = loan.container();
        let item = |ordinal| value_of(py, &items.item, &mut container.item(container.position(ordinal)));
        let all = PyList::new(py, (0..container.len()).map(item).collect::<PyResult<Vec<_>>>()?)?;
        RESULTS.call(py, "make_container", (self.kind.name(), (), all))
    }
}

#[pymethods]
impl ByReference {
    #[new]
    fn new(items: Bound<PyAny>) -> Self {
        let kind = if items.is_instance_of::<PyList>() { ContainerKind::List } else { ContainerKind::Dict };
        Self { kind, items: Mutex::new(Place::Python(items.unbind())), hand_outs: AtomicU64::new(0) }
    }

    fn __len__(&self, py: Python) -> PyResult<usize> {
        match self.borrow(py, false)? {
            Some((_, loan)) => Ok(loan.container().len()),
            None => self._own(py)?.len(),
        }
    }

    fn __iter__(this: Py<Self>) -> ListIterator {
        ListIterator { list: Some(this), at: 0 }
    }

    /// The plain object that has the items from now on. A call that is reading the old ones keeps those.
    pub fn _own<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        loop {
            if let Some(object) = self.python_items(py) {
                return Ok(object);
            }
            let Some((items, loan)) = self.borrow(py, false)? else { continue };
            let object = self.copy_out(py, &items, &loan)?;
            // Another thread may have got there first.
            let mut place = lock(&self.items);
            if matches!(&*place, Place::Runtime(own) if Arc::ptr_eq(own, &items)) {
                *place = Place::Python(object.unbind());
            }
        }
    }

    /// A plain object with the items, which must not be changed.
    pub fn _read<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.borrow(py, false)? {
            Some((items, loan)) => self.copy_out(py, &items, &loan),
            None => self._own(py),
        }
    }

    /// An item or a key's value in a tuple, or an empty one if the key is absent. `None` leaves it to Python.
    fn _get<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let py = key.py();
        let Some((items, loan)) = self.borrow(py, false)? else { return Ok(None) };
        let at = match items.find(self.kind, loan.container(), key)? {
            Found::At(at) => at,
            Found::Absent(_) => return Ok(Some(PyTuple::empty(py))),
            Found::Unknown => return Ok(None),
        };
        let item = value_of(py, &items.item, &mut loan.container().item(at))?;
        PyTuple::new(py, [if self.kind == ContainerKind::List { item } else { item.get_item(1)? }]).map(Some)
    }

    /// Stores to an index or a key, or appends for `None`. It gives false to leave that to Python.
    fn _set(&self, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<bool> {
        let Some((items, mut loan)) = self.borrow(key.py(), true)? else { return Ok(false) };
        let is_list = self.kind == ContainerKind::List;
        let Some(words) = words_of(value, if is_list { &items.item } else { items.entry().1 })? else {
            return Ok(false);
        };
        let container = loan.container_mut();
        // Compiled code gives an empty container its layout only as it adds an item.
        container.lay_out(ItemLayout::of(&items.item.holes()).words, 0);
        let end = container.len();
        let at = match items.find(self.kind, container, key)? {
            _ if is_list && key.is_none() => container.insert(end, 1).map(|()| end).map_err(out_of_memory)?,
            Found::At(at) => at,
            Found::Absent(key) => {
                let masks = super::exchange::masks_of(value.py(), items.entry().0)?;
                container.claim(&key, masks).map_err(out_of_memory)?
            }
            Found::Unknown => return Ok(false),
        };
        let item = container.item_mut(at);
        let start = item.len() - words.len();
        item[start..].copy_from_slice(&words);
        Ok(true)
    }

    /// Removes what is at an index or a key. It gives false to leave that to Python.
    fn _remove(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        let Some((items, mut loan)) = self.borrow(key.py(), true)? else { return Ok(false) };
        let Found::At(at) = items.find(self.kind, loan.container(), key)? else { return Ok(false) };
        match self.kind {
            ContainerKind::List => loan.container_mut().remove(at..at + 1, drop),
            _ => loan.container_mut().discard(at, drop),
        }
        Ok(true)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        // No Python code runs under this lock, so the collector never finds it taken.
        match self.items.try_lock().as_deref() {
            Ok(Place::Python(object)) => visit.call(object),
            _ => Ok(()),
        }
    }
}

/// The forms of the containers that a program hands to Python only as variables of generators.
pub fn private_to_generators(artefact: &Artefact) -> Vec<Form> {
    fn sort<'f>(form: &'f Form, kept: &mut Vec<&'f Form>, others: &mut Vec<&'f Form>) {
        match (form, form.item()) {
            (Form::Group(Group::Container(ContainerKind::Generator, _), _), Some(Form::Group(_, points))) => {
                for point in points {
                    let variables = if let Form::Group(_, variables) = point { &variables[..] } else { &[] };
                    for variable in variables {
                        if may_be_private(variable) {
                            kept.push(variable)
                        } else {
                            sort(variable, kept, others)
                        }
                    }
                }
            }
            (_, Some(item)) => {
                others.push(form);
                sort(item, kept, others);
            }
            (Form::Group(_, parts) | Form::Choice(parts) | Form::Union(parts), _) => {
                parts.iter().for_each(|part| sort(part, kept, others))
            }
            _ => {}
        }
    }

    fn may_be_private(form: &Form) -> bool {
        let Form::Group(Group::Container(kind, Items::Known { form, declared: false }), _) = form else {
            return false;
        };
        matches!(kind, ContainerKind::List | ContainerKind::Dict | ContainerKind::Set) && is_plain(form)
    }

    let (mut kept, mut others) = (Vec::new(), Vec::new());
    let written_back = artefact.containers.iter().chain(&artefact.recursive).filter_map(Form::item);
    written_back.chain([&artefact.result]).for_each(|form| sort(form, &mut kept, &mut others));
    kept.into_iter().filter(|form| !others.contains(form)).cloned().collect()
}
