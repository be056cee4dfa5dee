//! The test that a value from outside a function is still the one that a program was compiled for.

use std::sync::atomic::{AtomicU64, Ordering};

use anyjit_ir::DType;
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::{PyTraverseError, PyVisit};

use super::source::Source;
use crate::values::collections::Lists;
use crate::values::layers::Leaf;
use crate::values::numbers::Number;
use crate::values::objects::Plan;
use crate::values::places::Place;
use crate::values::scan::Scan;

/// No source has this stamp.
const UNSTAMPED: u64 = u64::MAX;

#[pyclass(frozen, module = "anyjit._core")]
pub struct Guard {
    source: Source,
    /// What was there when it was made.
    pub value: Option<Py<PyAny>>,
    /// With none, only that very object will do.
    pub contents: Option<Contents>,
    /// Whether the same object always passes.
    is_immutable: bool,
    /// The source's stamp when it last held `value`, if that is immutable.
    stamp: AtomicU64,
}

/// What a program assumes of a value.
pub struct Contents {
    /// What the compiler knows the value by, if a part of it is passed.
    pub label: Py<PyAny>,
    pub lists: Lists,
    plan: Option<Py<Plan>>,
    key: Box<[u64]>,
    /// Each leaf that is a constant. The others are passed.
    pub constants: Vec<Option<Number>>,
    pub has_lists: bool,
    has_residents: bool,
    /// Whether the same object may come to have other leaves.
    has_mutable_parts: bool,
}

/// Which values a call gives a program's guards.
#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Current,
    /// Those that it has just been compiled for. A property may give another at each read.
    AsCompiled,
}

#[pymethods]
impl Guard {
    /// One for the object that is in a place now, or for there being none.
    #[staticmethod]
    fn of_identity(kind: &str, owner: Bound<PyAny>, name: &str) -> PyResult<Self> {
        let py = owner.py();
        let source = Source::new(kind, owner, name)?;
        let value = source.fetch(py)?.map(Bound::unbind);
        Ok(Self { source, value, contents: None, is_immutable: true, stamp: UNSTAMPED.into() })
    }

    /// One for the form and the numbers of a value that has been read from a place.
    ///
    /// `passed` has the positions, among its leaves, of the numbers that are to be hidden arguments.
    #[new]
    #[pyo3(signature = (place, value, label, is_boxed, passed, plan = None))]
    fn new(
        place: (String, Bound<PyAny>, String),
        value: Bound<PyAny>,
        label: Py<PyAny>,
        is_boxed: bool,
        passed: Vec<usize>,
        plan: Option<Py<Plan>>,
    ) -> PyResult<Self> {
        let lists = if is_boxed { Lists::Boxed } else { Lists::Unrolled };
        let mut scan = Scan::of_global(lists, plan.as_ref().map(|plan| plan.bind(value.py()).clone()));
        scan.add(&value)?;
        let constant = |(at, leaf): (usize, &Leaf)| match leaf {
            Leaf::Number(number) if !passed.contains(&at) || !can_be_passed(number) => Some(*number),
            _ => None,
        };
        let contents = Contents {
            label,
            lists,
            plan,
            key: scan.key().into(),
            constants: scan.leaves().iter().enumerate().map(constant).collect(),
            has_lists: scan.has_lists,
            has_residents: scan.has_residents,
            has_mutable_parts: scan.has_lists || scan.has_mutable_records,
        };
        Ok(Self {
            source: Source::new(&place.0, place.1, &place.2)?,
            value: Some(value.unbind()),
            is_immutable: !contents.has_mutable_parts && contents.constants.iter().all(Option::is_some),
            contents: Some(contents),
            stamp: UNSTAMPED.into(),
        })
    }

    /// The key of its form, and the bits of each leaf that is a constant.
    fn describe(&self) -> (Vec<u64>, Vec<Option<Vec<u64>>>) {
        let Some(contents) = &self.contents else { return Default::default() };
        let bits = contents.constants.iter().map(|constant| constant.map(|number| number.words().to_vec()));
        (contents.key.to_vec(), bits.collect())
    }

    #[getter]
    fn has_lists(&self) -> bool {
        self.contents.as_ref().is_some_and(|contents| contents.has_lists)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.source.traverse(&visit)?;
        visit.call(self.contents.as_ref().and_then(|contents| contents.plan.as_ref()))?;
        visit.call(&self.value)
    }
}

/// A flag picks among types more often than not, and has only two values to compile for.
fn can_be_passed(number: &Number) -> bool {
    number.dtype != DType::Bool
}

impl Guard {
    /// Tests the value. If it passes and `is_used`, its hidden arguments are added to the scan.
    #[inline(always)]
    pub fn check<'py>(
        &self,
        py: Python<'py>,
        scan: &mut Scan<'py>,
        is_used: bool,
        values: Values,
    ) -> PyResult<bool> {
        if self.source.stamp() == Some(self.stamp.load(Ordering::Relaxed)) {
            return Ok(true);
        }
        self.check_value(self.read(py, values)?, scan, is_used, values)
    }

    pub fn read<'py>(&self, py: Python<'py>, values: Values) -> PyResult<Option<Bound<'py, PyAny>>> {
        match values {
            Values::Current => self.source.fetch(py),
            Values::AsCompiled => Ok(self.value.as_ref().map(|value| value.bind(py).clone())),
        }
    }

    /// Like `check`, for the value that has just been read.
    pub fn check_value<'py>(
        &self,
        value: Option<Bound<'py, PyAny>>,
        scan: &mut Scan<'py>,
        is_used: bool,
        values: Values,
    ) -> PyResult<bool> {
        if self.is_immutable && value.as_ref().map(Bound::as_ptr) == self.value.as_ref().map(Py::as_ptr) {
            if values == Values::Current {
                self.stamp.store(self.source.stamp().unwrap_or(UNSTAMPED), Ordering::Relaxed);
            }
            return Ok(true);
        }
        let (Some(value), Some(contents)) = (value, &self.contents) else { return Ok(false) };
        // An array or a number that is passed whole is the usual case.
        if let ([key], [None], false) = (&*contents.key, &*contents.constants, contents.has_residents)
            && let Some(leaf) = Leaf::if_usual(&value)
        {
            let fits = leaf.key() == *key;
            if fits && is_used {
                scan.add_hidden(leaf);
            }
            return Ok(fits);
        }
        contents.check(&value, scan, is_used)
    }

    /// Whether what it tests can change while no name is rebound.
    pub fn has_mutable_parts(&self) -> bool {
        matches!(self.source, Source::Attribute { .. })
            || self.contents.as_ref().is_some_and(|contents| contents.has_mutable_parts)
    }

    /// The source's value and any stamp that stands for it, if a call would see nothing new while that value stays.
    pub fn stamped(&self, py: Python) -> Option<(Option<u64>, Option<Py<PyAny>>)> {
        if self.has_mutable_parts() {
            return None;
        }
        let value = self.source.fetch(py).ok()?;
        Some((self.source.stamp(), value.map(Bound::unbind)))
    }

    /// The object that is in its place now, unless finding it would run Python code.
    pub fn peek<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyAny>> {
        if matches!(self.source, Source::Attribute { .. }) { None } else { self.source.fetch(py).ok()? }
    }

    /// The object whose attribute it reads, and the attribute's name, unless that runs Python code.
    pub fn attribute<'py>(&self, py: Python<'py>) -> Option<(&Bound<'py, PyAny>, &Bound<'py, PyString>)> {
        let Source::Attribute { owner, name } = &self.source else { return None };
        (!self.source.may_run_python(py)).then(|| (owner.bind(py), name.bind(py)))
    }

    /// The places that a call reads through it, but for a name's own.
    pub fn places<'py>(&self, py: Python<'py>, plan: Option<Bound<'py, Plan>>) -> PyResult<Vec<Place<'py>>> {
        let mut places = Vec::new();
        if let Some((owner, name)) = self.attribute(py) {
            places.push(Place::Attribute(owner.clone(), name.to_str()?.into()));
        }
        let Some(contents) = &self.contents else { return Ok(places) };
        if contents.has_mutable_parts
            && !self.source.may_run_python(py)
            && let Some(value) = self.source.fetch(py)?
        {
            let mut scan = Scan::of_global(contents.lists, plan);
            places.extend(scan.places_read_by(|scan| scan.add(&value)));
        }
        Ok(places)
    }

    /// The one by which its value's objects are taken apart.
    pub fn plan<'py>(&self, py: Python<'py>) -> Option<Bound<'py, Plan>> {
        Some(self.contents.as_ref()?.plan.as_ref()?.bind(py).clone())
    }

    pub fn has_stamp(&self, stamp: u64) -> bool {
        self.source.stamp() == Some(stamp)
    }
}

impl Contents {
    fn check<'py>(&self, value: &Bound<'py, PyAny>, scan: &mut Scan<'py>, is_used: bool) -> PyResult<bool> {
        let mut own =
            Scan::of_global(self.lists, self.plan.as_ref().map(|plan| plan.bind(value.py()).clone()));
        if let Err(error) = own.add(value) {
            // The compile that follows says what is wrong with the value, and where it is read.
            return if crate::package::is_refusal(value.py(), &error)? { Ok(false) } else { Err(error) };
        }
        let is_same = |(leaf, constant): (&Leaf, &Option<Number>)| match (leaf, constant) {
            (Leaf::Number(number), Some(constant)) => number.words() == constant.words(),
            _ => true,
        };
        let fits = *own.key() == *self.key
            && own.has_residents == self.has_residents
            && own.leaves().iter().zip(&self.constants).all(is_same);
        if fits {
            scan.take_global(own, |at| is_used && self.constants[at].is_none());
        }
        Ok(fits)
    }
}
