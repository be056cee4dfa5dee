//! Takes Python values apart into what decides their type, and the numbers and arrays that fill it.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use anyjit_device::HostArray;
use anyjit_ir::{ArrayType, Const, DType, Kind, Layout};
use numpy::npyffi::{self, NPY_TYPES, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyList, PyRange, PySlice, PyString, PyTuple};
use smallvec::SmallVec;

use crate::collections::{self, Described, Lists};
use crate::error;
use crate::storage::ResidentArray;

/// Each item of a tuple or list is part of its type, so a long one would compile slowly and often.
const MAX_ITEMS: usize = 1000;
pub const MAX_DEPTH: u32 = 32;

/// NumPy's number for each of `DType::ALL`.
pub const TYPE_NUMBERS: [NPY_TYPES; 13] = {
    use NPY_TYPES::*;
    [
        NPY_BOOL,
        NPY_BYTE,
        NPY_SHORT,
        NPY_INT,
        NPY_LONG,
        NPY_UBYTE,
        NPY_USHORT,
        NPY_UINT,
        NPY_ULONG,
        NPY_FLOAT,
        NPY_DOUBLE,
        NPY_CFLOAT,
        NPY_CDOUBLE,
    ]
};

#[derive(Clone)]
pub enum Leaf<'py> {
    Number { dtype: DType, python: bool, parts: [u64; 2] },
    Array(Array<'py>),
    Container(Bound<'py, PyAny>),
}

#[derive(Clone)]
pub struct Array<'py> {
    pub object: Bound<'py, PyUntypedArray>,
    pub ty: ArrayType,
    pub writable: bool,
    /// The array on a device, if the object is only its shadow.
    pub resident: Option<Bound<'py, ResidentArray>>,
}

pub type Leaves<'py> = SmallVec<[Leaf<'py>; 8]>;

/// The outermost layer of a value.
pub enum Layer<'py> {
    Leaf(Leaf<'py>),
    None,
    Ellipsis,
    Str(String),
    DType(DType),
    Group(Shape<'py>, Vec<Bound<'py, PyAny>>),
    Container(Box<Described<'py>>),
    Object,
}

pub enum Shape<'py> {
    Tuple,
    List,
    Slice,
    Range,
    Method,
    Dict(Vec<String>),
    Instance(Bound<'py, PyAny>),
}

impl Array<'_> {
    pub fn address(&self) -> usize {
        // SAFETY: the object is a live array.
        unsafe { (*npyffi::_PyArray_GET_ITEM_DATA(self.object.as_array_ptr())).data as usize }
    }

    fn axes(&self) -> impl Iterator<Item = (usize, isize)> {
        self.object.shape().iter().copied().zip(self.object.strides().iter().copied())
    }

    pub fn span(&self) -> Range<usize> {
        HostArray::span_of(self.address(), self.ty.dtype.bytes() as usize, self.axes())
    }

    /// Refuses a writable array unless each axis steps over all that the finer ones span.
    pub fn check_distinct(&self) -> PyResult<()> {
        if self.ty.layout != Layout::Strided || !self.writable {
            return Ok(());
        }
        let mut axes: SmallVec<[_; 4]> = self.axes().filter(|&(extent, _)| extent != 1).collect();
        axes.sort_unstable_by_key(|(_, stride)| stride.unsigned_abs());
        let span = axes.iter().try_fold(self.ty.dtype.bytes() as usize, |span, &(extent, stride)| {
            (stride.unsigned_abs() >= span).then(|| span + extent.saturating_sub(1) * stride.unsigned_abs())
        });
        match span {
            Some(_) => Ok(()),
            None => unsupported(
                &self.object,
                "writing to an array whose own elements may overlap".into(),
                "pass a copy of it",
            ),
        }
    }

    pub fn on_host(&self) -> HostArray {
        let element_bytes = self.ty.dtype.bytes() as usize;
        HostArray {
            address: self.address(),
            element_bytes,
            axes: self.axes().collect(),
            is_writable: self.writable,
            resident: self.resident.as_ref().map(|array| array.get().storage.get().resident.clone()),
        }
    }
}

fn unsupported<T>(value: &Bound<PyAny>, what: String, help: &str) -> PyResult<T> {
    Err(error(value.py(), "TypingError", format!("{what} is not supported in compiled code\nhelp: {help}")))
}

fn dtype_of(descr: &Bound<PyArrayDescr>) -> PyResult<DType> {
    let kind = match descr.kind() {
        b'b' => Some(Kind::Bool),
        b'u' => Some(Kind::Unsigned),
        b'i' => Some(Kind::Signed),
        b'f' => Some(Kind::Float),
        b'c' => Some(Kind::Complex),
        _ => None,
    };
    let dtype = kind
        .filter(|_| descr.is_native_byteorder() != Some(false))
        .and_then(|kind| DType::of(kind, descr.itemsize() as u32));
    dtype.map_or_else(
        || {
            unsupported(
                descr,
                format!("the dtype {descr}"),
                "convert it with astype, to a native number type",
            )
        },
        Ok,
    )
}

#[inline(always)]
fn array<'py>(object: &Bound<'py, PyUntypedArray>) -> PyResult<Layer<'py>> {
    // SAFETY: the object is a live array, and so has a live dtype.
    let (flags, descr) = unsafe {
        let fields = &*npyffi::_PyArray_GET_ITEM_DATA(object.as_array_ptr());
        (fields.flags, &*npyffi::_PyDataType_GET_ITEM_DATA(fields.descr))
    };
    let usual = TYPE_NUMBERS
        .iter()
        .position(|&number| number as i32 == descr.type_num && descr.byteorder as u8 != b'>');
    if usual.is_none() && object.dtype().has_fields() {
        return taken_apart(object, 0);
    }
    let dtype = usual.map_or_else(|| dtype_of(&object.dtype()), |at| Ok(DType::ALL[at]))?;
    if flags & npyffi::NPY_ARRAY_ALIGNED == 0 {
        return unsupported(object, "an array that is not aligned".into(), "pass a copy of it");
    }
    let layout = match () {
        _ if flags & npyffi::NPY_ARRAY_C_CONTIGUOUS != 0 => Layout::C,
        _ if flags & npyffi::NPY_ARRAY_F_CONTIGUOUS != 0 => Layout::F,
        _ => Layout::Strided,
    };
    let ty = ArrayType { dtype, rank: object.ndim() as u8, layout };
    Ok(Layer::Leaf(Leaf::Array(Array {
        object: object.clone(),
        ty,
        writable: flags & npyffi::NPY_ARRAY_WRITEABLE != 0,
        resident: None,
    })))
}

fn python_number<'py>(dtype: DType, parts: [u64; 2]) -> PyResult<Layer<'py>> {
    Ok(Layer::Leaf(Leaf::Number { dtype, python: true, parts }))
}

fn integer<'py>(value: &Bound<'py, PyAny>) -> PyResult<Layer<'py>> {
    match value.extract::<i64>() {
        Ok(number) => python_number(DType::I64, [number as u64, 0]),
        Err(_) => python_number(
            DType::U64,
            [value.extract().map_err(|_| PyOverflowError::new_err("a Python int must fit in 64 bits"))?, 0],
        ),
    }
}

fn numpy_scalar<'py>(value: &Bound<'py, PyAny>) -> PyResult<Layer<'py>> {
    let (py, mut bytes) = (value.py(), [0u64; 2]);
    // SAFETY: the value is a NumPy scalar, and by then its dtype is known to take at most 16 bytes.
    let dtype = unsafe {
        let descr = Bound::from_owned_ptr_or_err(
            py,
            PY_ARRAY_API.PyArray_DescrFromScalar(py, value.as_ptr()).cast(),
        )?;
        let dtype = dtype_of(descr.cast_unchecked())?;
        PY_ARRAY_API.PyArray_ScalarAsCtype(py, value.as_ptr(), bytes.as_mut_ptr().cast());
        dtype
    };
    let parts = if dtype == DType::C64 { [bytes[0], bytes[0] >> 32] } else { bytes };
    Ok(Layer::Leaf(Leaf::Number {
        dtype,
        python: false,
        parts: parts.map(|part| Const::from_raw(dtype.part(), part).raw()),
    }))
}

/// The usual kinds of argument are tried first.
#[inline(always)]
pub fn peel<'py>(value: &Bound<'py, PyAny>, depth: u32, lists: Lists) -> PyResult<Layer<'py>> {
    if let Ok(float) = value.cast_exact::<PyFloat>() {
        return python_number(DType::F64, [float.value().to_bits(), 0]);
    }
    if value.is_exact_instance_of::<PyInt>() {
        return integer(value);
    }
    if let Ok(object) = value.cast_exact::<PyUntypedArray>() {
        return array(object);
    }
    peel_unusual(value, depth, lists)
}

#[inline(never)]
fn peel_unusual<'py>(value: &Bound<'py, PyAny>, depth: u32, lists: Lists) -> PyResult<Layer<'py>> {
    let py = value.py();
    // SAFETY: this only compares a live object's type with one of NumPy's.
    let is_numpy = |class| unsafe {
        pyo3::ffi::PyObject_TypeCheck(value.as_ptr(), npyffi::get_type_object(py, class)) != 0
    };
    if let Ok(resident) = value.cast::<ResidentArray>() {
        let mut layer = array(resident.get().shadow.bind(py))?;
        if let Layer::Leaf(Leaf::Array(array)) = &mut layer {
            array.resident = Some(resident.clone());
        }
        return Ok(layer);
    }
    let dtype = match value.cast::<PyArrayDescr>() {
        Ok(dtype) => Some(dtype.clone()),
        _ if is_numpy(NpyTypes::PyVoidArrType_Type) => Some(value.getattr("dtype")?.cast_into()?),
        _ => value.cast::<PyUntypedArray>().ok().map(|array| array.dtype()),
    };
    let is_masked = || value.hasattr("_mask").unwrap_or(false);
    if dtype.is_some_and(|dtype| dtype.has_fields()) && !is_masked() {
        return taken_apart(value, depth);
    }
    if let Ok(object) = value.cast::<PyUntypedArray>() {
        if !value.get_type().is(py.import("numpy")?.getattr("memmap")?) {
            return unsupported(
                value,
                format!("the array subclass {}", value.get_type().name()?),
                "pass np.asarray(...) of it",
            );
        }
        return array(object);
    }
    let items = |shape, items| group(value, depth, shape, items);
    let attributes =
        |names: &[&str]| names.iter().map(|name| value.getattr(name)).collect::<PyResult<Vec<_>>>();
    match () {
        _ if value.is_none() => Ok(Layer::None),
        _ if value.is_exact_instance_of::<PyBool>() => {
            python_number(DType::Bool, [value.is_truthy()?.into(), 0])
        }
        _ if value.is_exact_instance_of::<PyTuple>() => items(Shape::Tuple, value.extract()?),
        _ if value.is_instance_of::<PyString>() => value.extract().map(Layer::Str),
        _ if is_numpy(NpyTypes::PyGenericArrType_Type) => numpy_scalar(value),
        _ if value.is_instance_of::<PyInt>() => integer(value),
        _ if value.is_instance_of::<PyFloat>() => {
            python_number(DType::F64, [value.extract::<f64>()?.to_bits(), 0])
        }
        _ if value.is_instance_of::<PyComplex>() => {
            let number = value.cast::<PyComplex>()?;
            python_number(DType::C128, [number.real().to_bits(), number.imag().to_bits()])
        }
        _ if value.is(py.Ellipsis()) => Ok(Layer::Ellipsis),
        _ if value.is_instance_of::<PyArrayDescr>() => dtype_of(value.cast()?).map(Layer::DType),
        _ if let Some(described) = collections::describe(value, depth, lists)? => {
            Ok(Layer::Container(described.into()))
        }
        _ if value.is_exact_instance_of::<PyList>() => items(Shape::List, value.extract()?),
        _ if value.is_instance_of::<PySlice>() => {
            items(Shape::Slice, attributes(&["start", "stop", "step"])?)
        }
        _ if value.is_instance_of::<PyRange>() => {
            items(Shape::Range, attributes(&["start", "stop", "step"])?)
        }
        _ if value.is_exact_instance_of::<PyDict>() => match value.cast::<PyDict>()?.keys().extract() {
            Ok(names) => items(Shape::Dict(names), value.cast::<PyDict>()?.values().extract()?),
            Err(_) => {
                unsupported(value, "a dict whose keys or values differ in type".into(), "give each one type")
            }
        },
        _ if collections::kind_of(value).is_some() => unsupported(
            value,
            format!("a {} whose items differ in type", value.get_type().name()?),
            "give them one type",
        ),
        _ if !value.is_callable()
            && !value.is_instance_of::<PyModule>()
            && value.hasattr("__cuda_array_interface__").unwrap_or(false) =>
        {
            peel_unusual(&py.import("anyjit._interchange")?.call_method1("adopt", (value,))?, depth, lists)
        }
        _ => taken_apart(value, depth),
    }
}

/// A record, a method or anything else that the Python half of the package knows the parts of.
#[cold]
fn taken_apart<'py>(value: &Bound<'py, PyAny>, depth: u32) -> PyResult<Layer<'py>> {
    let found = crate::objects_module(value.py())?.call_method1("take_apart", (value,))?;
    let Some((class, parts)) = found.extract::<Option<(Bound<PyAny>, _)>>()? else {
        return Ok(Layer::Object);
    };
    group(value, depth, if class.is_none() { Shape::Method } else { Shape::Instance(class) }, parts)
}

fn group<'py>(
    value: &Bound<'py, PyAny>,
    depth: u32,
    shape: Shape<'py>,
    items: Vec<Bound<'py, PyAny>>,
) -> PyResult<Layer<'py>> {
    if items.len() <= MAX_ITEMS && depth < MAX_DEPTH {
        return Ok(Layer::Group(shape, items));
    }
    let what = format!("a {} of over {MAX_ITEMS} items or {MAX_DEPTH} levels", value.get_type().name()?);
    unsupported(value, what, "use an array, or a list whose items have one type")
}

/// Words that are equal exactly when the values' forms are, and the leaves that fill those.
#[derive(Default)]
pub struct Scan<'py> {
    pub key: SmallVec<[u64; 12]>,
    pub leaves: Leaves<'py>,
    pub lists: Lists,
    /// Whether there is another way to pass the same values.
    pub has_lists: bool,
}

/// Hashing into a scan appends to its key.
impl Hasher for Scan<'_> {
    fn write(&mut self, bytes: &[u8]) {
        self.key.extend(
            bytes.chunks(8).map(|chunk| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))),
        );
    }

    fn finish(&self) -> u64 {
        self.key.len() as u64
    }
}

impl<'py> Scan<'py> {
    pub fn add(&mut self, value: &Bound<'py, PyAny>, depth: u32) -> PyResult<()> {
        match peel(value, depth, self.lists)? {
            Layer::Container(described) => {
                self.add_word(20, described.objects.len());
                described.form.hash(self);
                described.objects.iter().for_each(|object| self.add_word(8, object.as_ptr() as usize));
                self.leaves.push(Leaf::Container(value.clone()));
                self.has_lists = true;
            }
            Layer::Leaf(leaf) => {
                match &leaf {
                    Leaf::Container(_) => {}
                    Leaf::Number { dtype, python, .. } => {
                        self.key.push(u64::from_le_bytes([u8::from(*python), *dtype as u8, 0, 0, 0, 0, 0, 0]))
                    }
                    Leaf::Array(Array { ty, writable, .. }) => {
                        self.key.push(u64::from_le_bytes([
                            2 + u8::from(*writable),
                            ty.dtype as u8,
                            ty.rank,
                            ty.layout as u8,
                            0,
                            0,
                            0,
                            0,
                        ]));
                    }
                }
                self.leaves.push(leaf);
            }
            Layer::None => self.key.push(4),
            Layer::Ellipsis => self.key.push(5),
            Layer::DType(dtype) => self.add_word(6, dtype as usize),
            Layer::Str(text) => self.add_text(&text),
            // The function's world keeps each such object alive, so its address stays its own.
            Layer::Object => self.add_word(8, value.as_ptr() as usize),
            Layer::Group(shape, items) => {
                self.add_word(9, items.len());
                self.has_lists |= matches!(shape, Shape::List | Shape::Dict(_));
                match shape {
                    Shape::Dict(names) => names.iter().for_each(|name| self.add_text(name)),
                    _ => self.add_word(10, value.get_type().as_ptr() as usize),
                }
                items.iter().try_for_each(|item| self.add(item, depth + 1))?;
            }
        }
        Ok(())
    }

    pub fn add_word(&mut self, tag: u8, word: usize) {
        self.key.extend([tag.into(), word as u64]);
    }

    fn add_text(&mut self, text: &str) {
        self.add_word(7, text.len());
        self.key.extend(text.bytes().map(u64::from));
    }
}
