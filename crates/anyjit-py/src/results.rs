//! Puts Python values together from a form and the words that compiled code gave for its holes.

use anyjit_front::{Form, Group};
use anyjit_ir::{ArrayType, Const, DType, HANDLE, Kind, Type};
use anyjit_runtime::{Buffer, Owned};
use numpy::PyUntypedArrayMethods;
use numpy::npyffi::{self, NpyTypes, PY_ARRAY_API};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyList, PyTuple};

use crate::arguments::{Leaf, TYPE_NUMBERS};
use crate::exchange::{Exchange, Strings};
use crate::program::arrays_of;

/// Keeps an allocation alive for the arrays that use it.
#[pyclass(frozen, module = "anyjit._core")]
pub struct Allocation(#[expect(dead_code, reason = "it is held to be dropped")] pub Owned);

pub struct Assembler<'a, 'py> {
    /// The function that was called. Its world has the objects that forms name.
    pub dispatcher: &'a Bound<'py, PyAny>,
    pub words: &'a [u64],
    pub arguments: &'a [Leaf<'py>],
    /// A reference for each array among the words. With none, arrays are only looked at for a moment.
    pub owners: std::vec::IntoIter<Option<Owned>>,
    /// For a call with containers, what has its arrays in place of the two fields above.
    pub exchange: Option<&'a Exchange<'py>>,
    /// The program's own strings, and those among the arguments.
    pub strings: [&'a Strings; 2],
}

/// How many words a hole of this type takes.
pub fn width(ty: Type) -> usize {
    if let Type::Array(array) = ty { 2 + 2 * array.rank() } else { 1 }
}

fn descr(py: Python, dtype: DType) -> *mut npyffi::PyArray_Descr {
    // SAFETY: these are NumPy's built-in types, so this gives a new reference.
    unsafe { PY_ARRAY_API.PyArray_DescrFromType(py, TYPE_NUMBERS[dtype as usize] as i32) }
}

impl<'a, 'py> Assembler<'a, 'py> {
    pub fn with_words<'w>(&'w self, words: &'w [u64]) -> Assembler<'w, 'py> {
        Assembler { words, owners: Vec::new().into_iter(), ..*self }
    }

    fn take(&mut self, count: usize) -> &'a [u64] {
        self.words.split_off(..count).expect("compiled code fills every hole")
    }

    fn object(&self, id: u32) -> PyResult<Bound<'py, PyAny>> {
        self.dispatcher.getattr("_world")?.getattr("objects")?.get_item(id)
    }

    pub fn value(&mut self, form: &Form) -> PyResult<Bound<'py, PyAny>> {
        let py = self.dispatcher.py();
        match form {
            Form::None => Ok(py.None().into_bound(py)),
            Form::Ellipsis => Ok(py.Ellipsis().into_bound(py)),
            Form::Str(text) => (&**text).into_bound_py_any(py),
            // SAFETY: `descr` gives a new reference.
            Form::DType(dtype) => unsafe { Bound::from_owned_ptr_or_err(py, descr(py, *dtype).cast()) },
            Form::Object(object) => self.object(object.id),
            &Form::Number { dtype, python } => self.number(dtype, python),
            &Form::Array { ty, writable } => self.array(ty, writable),
            Form::Group(Group::Container(..), _) => {
                let buffer = Buffer(self.take(width(Type::Array(HANDLE)))[0] as usize);
                self.container(buffer, form)
            }
            Form::Group(Group::OneOf(objects), _) => {
                let tag = self.take(1)[0];
                self.object(
                    objects.iter().find(|(own, _)| u64::from(*own) == tag).unwrap_or(&objects[0]).1.id,
                )
            }
            Form::Group(Group::Symbol, _) => {
                let symbol = self.take(1)[0];
                self.strings
                    .iter()
                    .find_map(|strings| strings.get(&symbol))
                    .map_or("", |text| text)
                    .into_bound_py_any(py)
            }
            Form::Group(group, items) => {
                let items = items.iter().map(|item| self.value(item)).collect::<PyResult<Vec<_>>>()?;
                self.group(group, items)
            }
            Form::Choice(forms) => {
                let (chosen, mut value) = (self.take(1)[0] as usize, None);
                for (at, form) in forms.iter().enumerate() {
                    if at == chosen {
                        value = Some(self.value(form)?);
                        continue;
                    }
                    for hole in form.holes() {
                        self.take(width(hole));
                        drop(hole.is_array().then(|| self.owners.next()));
                    }
                }
                Ok(value.expect("the tag picks one of the forms"))
            }
        }
    }

    fn group(&self, group: &Group, items: Vec<Bound<'py, PyAny>>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.dispatcher.py();
        let (maker, detail) = match group {
            Group::Tuple => return PyTuple::new(py, items).map(Bound::into_any),
            Group::List => return PyList::new(py, items).map(Bound::into_any),
            Group::Instance(class) => ("instance", self.object(class.id)?),
            Group::Dict(names) => {
                ("dict", names.iter().map(|name| &**name).collect::<Vec<_>>().into_bound_py_any(py)?)
            }
            Group::Field(conversion) => ("field", conversion.into_bound_py_any(py)?),
            Group::Vector => ("vector", py.None().into_bound(py)),
            Group::Slice => ("slice", py.None().into_bound(py)),
            Group::Range { .. } => ("range", py.None().into_bound(py)),
            _ => ("text", py.None().into_bound(py)),
        };
        crate::objects_module(py)?.call_method1("put_together", (maker, detail, items))
    }

    fn number(&mut self, dtype: DType, python: bool) -> PyResult<Bound<'py, PyAny>> {
        let (py, words) = (self.dispatcher.py(), self.take(dtype.parts()));
        let part = |at: usize| Const::from_raw(dtype.part(), clean(words[at], dtype.part()));
        let (real, imag) = (part(0), part(words.len() - 1));
        match dtype.kind() {
            Kind::Bool if python => real.is_true().into_bound_py_any(py),
            Kind::Signed if python => (real.raw() as i64).into_bound_py_any(py),
            Kind::Unsigned if python => real.raw().into_bound_py_any(py),
            Kind::Float if python => real.as_f64().into_bound_py_any(py),
            Kind::Complex if python => {
                Ok(PyComplex::from_doubles(py, real.as_f64(), imag.as_f64()).into_any())
            }
            // SAFETY: a float64 scalar is a Python float, whose value may be set before anyone has seen it.
            _ if dtype == DType::F64 => unsafe {
                let class = npyffi::get_type_object(py, NpyTypes::PyDoubleArrType_Type);
                let scalar = Bound::from_owned_ptr_or_err(py, pyo3::ffi::PyType_GenericAlloc(class, 0))?;
                (*scalar.as_ptr().cast::<pyo3::ffi::PyFloatObject>()).ob_fval = real.as_f64();
                Ok(scalar)
            },
            _ => {
                let mut bytes = if dtype == DType::C64 {
                    [real.raw() | imag.raw() << 32, 0]
                } else {
                    [real.raw(), imag.raw()]
                };
                // SAFETY: the bytes hold a value of the dtype, whose new reference is given up afterwards.
                unsafe {
                    let descr = Bound::from_owned_ptr_or_err(py, descr(py, dtype).cast())?;
                    Bound::from_owned_ptr_or_err(
                        py,
                        PY_ARRAY_API.PyArray_Scalar(
                            py,
                            bytes.as_mut_ptr().cast(),
                            descr.as_ptr().cast(),
                            std::ptr::null_mut(),
                        ),
                    )
                }
            }
        }
    }

    fn array(&mut self, ty: ArrayType, mut writable: bool) -> PyResult<Bound<'py, PyAny>> {
        let (py, words, owner) =
            (self.dispatcher.py(), self.take(width(Type::Array(ty))), self.owners.next().flatten());
        let mut shape: Vec<isize> = words[2..2 + ty.rank()].iter().map(|&extent| extent as isize).collect();
        let unit = ty.dtype.part().bytes() as isize;
        let mut strides: Vec<isize> =
            words[2 + ty.rank()..].iter().map(|&stride| (stride as isize).wrapping_mul(unit)).collect();
        let buffer = Buffer(words[0] as usize);
        let argument =
            |at| self.exchange.map_or_else(|| arrays_of(self.arguments).nth(at), |own| own.arrays.get(at));
        let base = match buffer.argument().and_then(argument) {
            Some(argument) => {
                let mut axes = argument
                    .object
                    .shape()
                    .iter()
                    .zip(argument.object.strides())
                    .zip(shape.iter().zip(&strides));
                let is_same = axes
                    .all(|((&n, s), (&m, t))| n == m as usize && (s == t || n <= 1 || shape.contains(&0)));
                writable &= argument.writable;
                if is_same
                    && (argument.address(), argument.ty.dtype, argument.ty.rank, argument.writable)
                        == (words[1] as usize, ty.dtype, ty.rank, writable)
                {
                    return Ok(argument.object.clone().into_any());
                }
                Some(argument.object.clone().into_any())
            }
            None if let Some(exchange) = self.exchange => exchange.owner_of(py, buffer)?,
            None => owner.map(|owner| Allocation(owner).into_bound_py_any(py)).transpose()?,
        };
        let flags = if writable { npyffi::NPY_ARRAY_WRITEABLE } else { 0 };
        // SAFETY: compiled code gave a view of memory that `base` keeps alive, or that outlives this array's
        // one use. Both calls take over the references that they are given.
        unsafe {
            let (class, data) =
                (npyffi::get_type_object(py, NpyTypes::PyArray_Type), words[1] as *mut std::ffi::c_void);
            let made = PY_ARRAY_API.PyArray_NewFromDescr(
                py,
                class,
                descr(py, ty.dtype),
                ty.rank.into(),
                shape.as_mut_ptr(),
                strides.as_mut_ptr(),
                data,
                flags,
                std::ptr::null_mut(),
            );
            let array = Bound::from_owned_ptr_or_err(py, made)?;
            match base.map_or(0, |base| PY_ARRAY_API.PyArray_SetBaseObject(py, made.cast(), base.into_ptr()))
            {
                0 => Ok(array),
                _ => Err(PyErr::fetch(py)),
            }
        }
    }
}

/// Compiled code writes only as much of a word as its value needs.
fn clean(word: u64, dtype: DType) -> u64 {
    word & (u64::MAX >> (64 - 8 * dtype.bytes()))
}
