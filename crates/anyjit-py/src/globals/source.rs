//! Where a value is kept, and a quick way to see that it has not been replaced.

use std::ptr;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFunction, PyString, PyType};
use pyo3::{PyTraverseError, PyVisit, ffi};

use crate::device::keeping;

include!(concat!(env!("OUT_DIR"), "/type_lookup.rs"));

/// The start of a dict, up to Python 3.13. Each change gives it a new version (PEP 509).
#[repr(C)]
struct VersionedDict {
    base: ffi::PyObject,
    length: ffi::Py_ssize_t,
    version: u64,
}

pub enum Source {
    /// The value itself.
    Fixed(Py<PyAny>),
    Item {
        dict: Py<PyDict>,
        name: Py<PyString>,
        has_version: bool,
    },
    /// The pointer at this offset in a cell or a function.
    Field {
        owner: Py<PyAny>,
        offset: usize,
    },
    /// What a class or one of its bases defines.
    Member {
        class: Py<PyType>,
        name: Py<PyString>,
    },
    /// Whatever `getattr` gives.
    Attribute {
        owner: Py<PyAny>,
        name: Py<PyString>,
    },
}

impl Source {
    pub fn new(kind: &str, owner: Bound<PyAny>, name: &str) -> PyResult<Self> {
        let py = owner.py();
        let key = PyString::intern(py, name).unbind();
        // SAFETY: the object is live.
        let is_cell = unsafe { ffi::PyCell_Check(owner.as_ptr()) } != 0;
        let is_function = owner.is_instance_of::<PyFunction>();
        let offset = match (kind, name) {
            ("fixed", _) => return Ok(Self::Fixed(owner.unbind())),
            ("item", _) => {
                let has_version = py.version_info() < (3, 14);
                return Ok(Self::Item { dict: owner.cast_into()?.unbind(), name: key, has_version });
            }
            ("member", _) => return Ok(Self::Member { class: owner.cast_into()?.unbind(), name: key }),
            ("attribute", _) => return Ok(Self::Attribute { owner: owner.unbind(), name: key }),
            ("field", "cell_contents") if is_cell => std::mem::offset_of!(ffi::PyCellObject, ob_ref),
            ("field", "__code__") if is_function => std::mem::offset_of!(ffi::PyFunctionObject, func_code),
            ("field", "__defaults__") if is_function => {
                std::mem::offset_of!(ffi::PyFunctionObject, func_defaults)
            }
            ("field", "__kwdefaults__") if is_function => {
                std::mem::offset_of!(ffi::PyFunctionObject, func_kwdefaults)
            }
            _ => return Err(PyValueError::new_err(format!("there is no {kind} `{name}` to guard"))),
        };
        Ok(Self::Field { owner: owner.unbind(), offset })
    }

    /// The value that is there now, if any.
    #[inline]
    pub fn fetch<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let borrowed = match self {
            Self::Fixed(value) => value.as_ptr(),
            Self::Item { dict, name, .. } => return dict.bind(py).get_item(name),
            Self::Attribute { owner, name } => {
                if keeping::is_offered() && self.may_run_python(py) {
                    keeping::withdraw_offer(py)?;
                }
                return owner.bind(py).getattr_opt(name);
            }
            Self::Field { owner, offset } => field(owner, *offset),
            // SAFETY: both objects are live and of the right types, and the GIL is held.
            Self::Member { class, name } => unsafe { _PyType_Lookup(class.as_ptr().cast(), name.as_ptr()) },
        };
        // SAFETY: the pointer is null, or its owner still holds it, since no Python code has run.
        Ok(unsafe { Bound::from_borrowed_ptr_or_opt(py, borrowed) })
    }

    /// Whether `fetch` may run a property or the like.
    pub fn may_run_python(&self, py: Python) -> bool {
        let Self::Attribute { owner, name } = self else { return false };
        let class = owner.bind(py).get_type_ptr();
        // SAFETY: the class and the name are live, and the class holds the member that is found.
        unsafe {
            // On Windows our address for `PyObject_GenericGetAttr` is an import stub's, so ask `object` for it.
            let generic = ffi::PyBaseObject_Type.tp_getattro;
            let member = _PyType_Lookup(class, name.as_ptr());
            let is_computed = !member.is_null()
                && (*ffi::Py_TYPE(member)).tp_descr_get.is_some()
                && ffi::Py_TYPE(member) != &raw mut ffi::PyMemberDescr_Type
                && ffi::PyFunction_Check(member) == 0;
            let own = (*class).tp_getattro;
            is_computed || !own.zip(generic).is_some_and(|(own, generic)| ptr::fn_addr_eq(own, generic))
        }
    }

    /// A number that stays the same only while the value does, if there is one. It needs no GIL.
    ///
    /// That of a field is the value's address, so whoever keeps the stamp must keep the value too.
    #[inline(always)]
    pub fn stamp(&self) -> Option<u64> {
        match self {
            Self::Fixed(_) => Some(0),
            Self::Item { dict, has_version: true, .. } => {
                // SAFETY: the dict is live, and begins so in this version of Python. The word is aligned, so a
                // read beside another thread's store gives the old version or the new.
                Some(unsafe {
                    ptr::read_volatile(&raw const (*dict.as_ptr().cast::<VersionedDict>()).version)
                })
            }
            Self::Field { owner, offset } => Some(field(owner, *offset).addr() as u64),
            Self::Member { class, .. } => {
                let class = class.as_ptr().cast::<ffi::PyTypeObject>();
                // SAFETY: the class is live, and the word is aligned.
                let version = unsafe { ptr::read_volatile(&raw const (*class).tp_version_tag) };
                // Python resets it when the class or a base changes.
                (version != 0).then_some(version.into())
            }
            Self::Item { .. } | Self::Attribute { .. } => None,
        }
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        match self {
            Self::Fixed(owner) | Self::Field { owner, .. } | Self::Attribute { owner, .. } => {
                visit.call(owner)
            }
            Self::Item { dict, .. } => visit.call(dict),
            Self::Member { class, .. } => visit.call(class),
        }
    }
}

#[inline(always)]
fn field(owner: &Py<PyAny>, offset: usize) -> *mut ffi::PyObject {
    // SAFETY: `Source::new` has checked that the live owner's type has an aligned pointer at this offset.
    unsafe { ptr::read_volatile(owner.as_ptr().byte_add(offset).cast()) }
}
