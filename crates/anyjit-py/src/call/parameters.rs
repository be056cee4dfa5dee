//! Matching a call's arguments to a function's parameters, without Python.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use smallvec::SmallVec;

/// Those of a function with no `*args` or `**kwargs`.
#[derive(FromPyObject)]
pub struct Parameters(
    /// How many may be given by position.
    usize,
    Vec<Parameter>,
);

#[derive(FromPyObject)]
struct Parameter(
    /// Its name, unless it can only be given by position.
    Option<Py<PyString>>,
    /// Its default, if it has one.
    Vec<Py<PyAny>>,
);

impl Parameters {
    #[inline(always)]
    pub fn are_all_given(&self, args: &Bound<PyTuple>, kwargs: Option<&Bound<PyDict>>) -> bool {
        let Self(positional, all) = self;
        args.len() == all.len() && *positional == all.len() && kwargs.is_none_or(|kwargs| kwargs.is_empty())
    }

    /// The values of those that follow the positional arguments, or none if the call does not fit.
    pub fn complete<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> Option<SmallVec<[Bound<'py, PyAny>; 8]>> {
        let Self(positional, all) = self;
        let (mut unused, mut values) = (kwargs.map_or(0, |kwargs| kwargs.len()), SmallVec::new());
        for Parameter(name, default) in all.get(args.len()..).filter(|_| args.len() <= *positional)? {
            let given = kwargs.zip(name.as_ref()).and_then(|(kwargs, name)| kwargs.get_item(name).ok()?);
            unused -= usize::from(given.is_some());
            values.push(given.or_else(|| Some(default.first()?.bind(args.py()).clone()))?);
        }
        (unused == 0).then_some(values)
    }

    pub fn defaults(&self) -> impl Iterator<Item = &Py<PyAny>> {
        self.1.iter().flat_map(|Parameter(_, default)| default)
    }
}
