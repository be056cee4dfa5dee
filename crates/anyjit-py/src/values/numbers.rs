//! Numbers, from Python's and NumPy's scalars to words and back.

use anyjit_ir::{Const, DType, Kind};
use numpy::npyffi::{self, NPY_TYPES, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::PyComplex;

use crate::package::unsupported;

/// NumPy's number for each of `DType::ALL`. Of two C types with one size, NumPy's sized type is the `long`.
const TYPE_NUMBERS: [NPY_TYPES; 13] = {
    use NPY_TYPES::*;
    let has_narrow_long = size_of::<std::ffi::c_long>() == 4;
    [
        NPY_BOOL,
        NPY_BYTE,
        NPY_SHORT,
        if has_narrow_long { NPY_LONG } else { NPY_INT },
        if has_narrow_long { NPY_LONGLONG } else { NPY_LONG },
        NPY_UBYTE,
        NPY_USHORT,
        if has_narrow_long { NPY_ULONG } else { NPY_UINT },
        if has_narrow_long { NPY_ULONGLONG } else { NPY_ULONG },
        NPY_FLOAT,
        NPY_DOUBLE,
        NPY_CFLOAT,
        NPY_CDOUBLE,
    ]
};

const BY_TYPE_NUMBER: [Option<DType>; 16] = {
    let mut table = [None; 16];
    let mut at = 0;
    while at < TYPE_NUMBERS.len() {
        table[TYPE_NUMBERS[at] as usize] = Some(DType::ALL[at]);
        at += 1;
    }
    table
};

#[derive(Clone, Copy)]
pub struct Number {
    /// A Python `int` is `I64`, or `U64` if it needs that.
    pub dtype: DType,
    pub python: bool,
    /// The bits of its real and imaginary parts.
    parts: [u64; 2],
}

impl Number {
    pub fn python(dtype: DType, bits: u64) -> Self {
        Self { dtype, python: true, parts: [bits, 0] }
    }

    pub fn of_int(value: &Bound<PyAny>) -> PyResult<Self> {
        match (value.extract::<i64>(), || value.extract::<u64>()) {
            (Ok(signed), _) => Ok(Self::python(DType::I64, signed as u64)),
            (_, unsigned) if let Ok(bits) = unsigned() => Ok(Self::python(DType::U64, bits)),
            _ => Err(PyOverflowError::new_err("a Python int must fit in 64 bits; pass it as a float")),
        }
    }

    pub fn of_complex(value: &Bound<PyComplex>) -> Self {
        Self { dtype: DType::C128, python: true, parts: [value.real().to_bits(), value.imag().to_bits()] }
    }

    /// Gives none for a value that is not one of NumPy's scalars.
    pub fn of_numpy_scalar(value: &Bound<PyAny>) -> PyResult<Option<Self>> {
        let py = value.py();
        let mut bytes = [0u64; 2];
        if !is_numpy(value, NpyTypes::PyGenericArrType_Type) {
            return Ok(None);
        }
        // SAFETY: the value is a NumPy scalar, and by then its dtype is known to take at most 16 bytes.
        let dtype = unsafe {
            let descr = PY_ARRAY_API.PyArray_DescrFromScalar(py, value.as_ptr());
            let dtype = dtype_of(Bound::from_owned_ptr_or_err(py, descr.cast())?.cast_unchecked())?;
            PY_ARRAY_API.PyArray_ScalarAsCtype(py, value.as_ptr(), bytes.as_mut_ptr().cast());
            dtype
        };
        let parts = if dtype == DType::C64 { [bytes[0], bytes[0] >> 32] } else { bytes };
        Ok(Some(Self {
            dtype,
            python: false,
            parts: parts.map(|part| Const::from_raw(dtype.part(), part).raw()),
        }))
    }

    #[inline(always)]
    pub fn words(&self) -> &[u64] {
        &self.parts[..self.dtype.parts()]
    }

    /// What a union's slot of this dtype holds for it.
    pub fn view(self, dtype: DType) -> Self {
        let is_zero = dtype.is_integer() && self.dtype.kind() >= Kind::Float;
        let cast = |part| {
            if is_zero { 0 } else { Const::from_raw(self.dtype.part(), part).cast(dtype.part()).raw() }
        };
        Self { dtype, parts: self.parts.map(cast), ..self }
    }

    /// Its low 64 bits if its real part is a whole number that 64 bits hold, and otherwise 0.
    pub fn low_bits_if_whole(self) -> u64 {
        let real = Const::from_raw(self.dtype.part(), self.parts[0]);
        let whole = real.as_int().or((real.as_f64().fract() == 0.0).then_some(real.as_f64() as i128));
        whole.filter(|&whole| DType::I64.limits().hull(DType::U64.limits()).contains(whole)).unwrap_or(0)
            as u64
    }

    /// Converts it to a type that a signature or a container declares.
    pub fn convert(self, to: DType) -> PyResult<Self> {
        if to == self.dtype {
            return Ok(self);
        }
        let parts @ [real, _] = self.parts.map(|part| Const::from_raw(self.dtype.part(), part));
        let whole = real.as_int().or_else(|| real.as_f64().is_finite().then(|| real.as_f64() as i128));
        if to.is_integer() && !whole.is_some_and(|whole| to.limits().contains(whole)) {
            return Err(PyOverflowError::new_err(format!(
                "the argument {real} is out of bounds for {}",
                to.name()
            )));
        }
        Ok(Self { dtype: to, parts: parts.map(|part| part.cast(to.part()).raw()), ..self })
    }
}

/// The scalar for the words that compiled code gave.
#[inline]
pub fn to_scalar<'py>(
    py: Python<'py>,
    dtype: DType,
    python: bool,
    words: &[u64],
) -> PyResult<Bound<'py, PyAny>> {
    match (dtype, python) {
        (DType::F64, true) => f64::from_bits(words[0]).into_bound_py_any(py),
        (DType::I64, true) => (words[0] as i64).into_bound_py_any(py),
        // SAFETY: a float64 scalar is a Python float, whose value may be set before anyone has seen it.
        (DType::F64, false) => unsafe {
            let class = npyffi::get_type_object(py, NpyTypes::PyDoubleArrType_Type);
            let scalar = Bound::from_owned_ptr_or_err(py, pyo3::ffi::PyType_GenericAlloc(class, 0))?;
            (*scalar.as_ptr().cast::<pyo3::ffi::PyFloatObject>()).ob_fval = f64::from_bits(words[0]);
            Ok(scalar)
        },
        _ => to_rarer_scalar(py, dtype, python, words),
    }
}

fn to_rarer_scalar<'py>(
    py: Python<'py>,
    dtype: DType,
    python: bool,
    words: &[u64],
) -> PyResult<Bound<'py, PyAny>> {
    // Compiled code writes only as much of a word as its value needs.
    let used = u64::MAX >> (64 - 8 * dtype.part().bytes());
    let [real, imag] = [0, words.len() - 1].map(|at| Const::from_raw(dtype.part(), words[at] & used));
    if python {
        return match dtype.kind() {
            Kind::Bool => real.is_true().into_bound_py_any(py),
            Kind::Signed => (real.raw() as i64).into_bound_py_any(py),
            Kind::Unsigned => real.raw().into_bound_py_any(py),
            Kind::Float => real.as_f64().into_bound_py_any(py),
            Kind::Complex => Ok(PyComplex::from_doubles(py, real.as_f64(), imag.as_f64()).into_any()),
        };
    }
    let mut bytes =
        if dtype == DType::C64 { [real.raw() | imag.raw() << 32, 0] } else { [real.raw(), imag.raw()] };
    let descr = to_descr(py, dtype)?;
    let no_base = std::ptr::null_mut();
    // SAFETY: the bytes hold a value of the dtype, and the call gives a new reference or null.
    unsafe {
        let scalar =
            PY_ARRAY_API.PyArray_Scalar(py, bytes.as_mut_ptr().cast(), descr.as_ptr().cast(), no_base);
        Bound::from_owned_ptr_or_err(py, scalar)
    }
}

pub fn to_descr(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyAny>> {
    let number = TYPE_NUMBERS[dtype as usize] as i32;
    // SAFETY: for one of NumPy's built-in types, this gives a new reference.
    unsafe { Bound::from_owned_ptr_or_err(py, PY_ARRAY_API.PyArray_DescrFromType(py, number).cast()) }
}

/// The dtype for one of NumPy's usual type numbers. Others may still be an alias that [`dtype_of`] takes.
#[inline(always)]
pub fn usual_dtype(type_number: i32) -> Option<DType> {
    *BY_TYPE_NUMBER.get(type_number as usize)?
}

pub fn dtype_of(descr: &Bound<PyArrayDescr>) -> PyResult<DType> {
    let kind = match descr.kind() {
        _ if descr.is_native_byteorder() == Some(false) => None,
        b'b' => Some(Kind::Bool),
        b'u' => Some(Kind::Unsigned),
        b'i' => Some(Kind::Signed),
        b'f' => Some(Kind::Float),
        b'c' => Some(Kind::Complex),
        _ => None,
    };
    match kind.and_then(|kind| DType::of(kind, descr.itemsize() as u32)) {
        Some(dtype) => Ok(dtype),
        None => unsupported(
            descr.py(),
            &format!("the dtype {descr}"),
            "convert it with astype, to a native number type",
        ),
    }
}

pub fn is_numpy(value: &Bound<PyAny>, class: NpyTypes) -> bool {
    // SAFETY: this only compares a live object's type with one of NumPy's.
    unsafe { pyo3::ffi::PyObject_TypeCheck(value.as_ptr(), npyffi::get_type_object(value.py(), class)) != 0 }
}
