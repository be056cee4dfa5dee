//! The table of the objects that a call was given and may hand back, which compiled code knows by their ids.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyjit_front::ObjectPath;
use pyo3::prelude::*;

use crate::package::refusal;
use crate::values::collections::Lists;
use crate::values::layers::{Layer, Peeler};
use crate::values::objects::Plan;

/// The object at the end of each path. The roots are the arguments, and then the hidden values.
pub fn objects_at<'py>(
    py: Python<'py>,
    roots: &[Bound<'py, PyAny>],
    plan_of: impl Fn(usize) -> Option<Bound<'py, Plan>>,
    paths: &[ObjectPath],
) -> PyResult<Vec<Py<PyAny>>> {
    let mut parts = HashMap::from([(&[][..], roots.to_vec())]);
    let mut objects = Vec::with_capacity(paths.len());
    for path in paths {
        let mut object = py.None().into_bound(py);
        for (depth, &at) in path.iter().enumerate() {
            let siblings = match parts.entry(&path[..depth]) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(parts_of(&object, plan_of(path[0]))?),
            };
            let changed = || refusal(py, "an argument was changed while the call began", "call it again");
            object = siblings.get(at).ok_or_else(changed)?.clone();
        }
        objects.push(object.unbind());
    }
    Ok(objects)
}

fn parts_of<'py>(
    value: &Bound<'py, PyAny>,
    plan: Option<Bound<'py, Plan>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    match Peeler::new(Lists::Unrolled, plan).peel(value, 0)? {
        Layer::Group(_, parts) => Ok(parts),
        _ => Ok(Vec::new()),
    }
}
