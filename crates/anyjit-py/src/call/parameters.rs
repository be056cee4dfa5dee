//! Matching a call's arguments to a function's parameters, without Python.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;

use crate::globals::source::Source;

/// Those of a function with no `*args` or `**kwargs`.
pub struct Parameters {
    /// How many may be given by position.
    positional: usize,
    /// The name of each, unless it can only be given by position.
    names: Vec<Option<Py<PyString>>>,
    defaults: Source,
    keyword_defaults: Source,
}

impl Parameters {
    pub fn new(
        function: Bound<PyAny>,
        positional: usize,
        names: Vec<Option<Py<PyString>>>,
    ) -> PyResult<Self> {
        Ok(Self {
            positional,
            names,
            defaults: Source::new("field", function.clone(), "__defaults__")?,
            keyword_defaults: Source::new("field", function, "__kwdefaults__")?,
        })
    }

    #[inline(always)]
    pub fn are_all_given(&self, args: &Bound<PyTuple>, kwargs: Option<&Bound<PyDict>>) -> bool {
        let count = self.names.len();
        args.len() == count && self.positional == count && kwargs.is_none_or(|kwargs| kwargs.is_empty())
    }

    /// The values of those that follow the positional arguments, or none if the call does not fit.
    pub fn complete<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> Option<SmallVec<[Bound<'py, PyAny>; 8]>> {
        if args.len() > self.positional {
            return None;
        }
        let mut unused = kwargs.map_or(0, |kwargs| kwargs.len());
        let mut values = SmallVec::new();
        for (at, name) in self.names.iter().enumerate().skip(args.len()) {
            let given = kwargs.zip(name.as_ref()).and_then(|(kwargs, name)| kwargs.get_item(name).ok()?);
            unused -= usize::from(given.is_some());
            values.push(given.or_else(|| self.default(args.py(), at))?);
        }
        (unused == 0).then_some(values)
    }

    /// The default that the plain function has now.
    fn default<'py>(&self, py: Python<'py>, at: usize) -> Option<Bound<'py, PyAny>> {
        if at >= self.positional {
            let defaults = self.keyword_defaults.fetch(py).ok()??.cast_into::<PyDict>().ok()?;
            return defaults.get_item(self.names[at].as_ref()?).ok()?;
        }
        let defaults = self.defaults.fetch(py).ok()??.cast_into::<PyTuple>().ok()?;
        defaults.get_item((at + defaults.len()).checked_sub(self.positional)?).ok()
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        self.defaults.traverse(visit)?;
        self.keyword_defaults.traverse(visit)
    }
}
