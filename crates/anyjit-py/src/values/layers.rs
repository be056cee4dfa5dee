//! Telling what kind of value a Python object is, one layer at a time.

use anyjit_ir::DType;
use numpy::npyffi::NpyTypes;
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyComplex, PyDict, PyFloat, PyFunction, PyInt, PyList, PyRange, PySlice, PyString, PyTuple,
    PyType,
};

use super::arrays::Array;
use super::by_reference::ByReference;
use super::collections::{self, Described, Lists};
use super::numbers::{Number, dtype_of, is_numpy};
use super::objects::{Plan, SharedDict, Walk};
use super::places::Place;
use super::scan::Tag;
use super::{generators, text};
use crate::call::dispatcher::Dispatcher;
use crate::device::keeping;
use crate::device::storage::ResidentArray;
use crate::package::{CLASSES, DEVICE_ARRAYS, OBJECTS, unsupported};
use anyjit_front::Text;
use pyo3::types::PyBytes;
use smallvec::SmallVec;

/// Each item of a tuple or list is part of its type, so a long one would compile slowly and often.
pub const MAX_ITEMS: usize = 1000;
pub const MAX_DEPTH: u32 = 32;
/// Items at all levels. A few tuples that hold each other twice stand for billions.
pub const MAX_PARTS: u32 = 100_000;

/// The outermost layer of a value.
pub enum Layer<'py> {
    Number(Number),
    /// An instance of a subclass of Python's numbers, such as a member of an `IntEnum`.
    DerivedNumber(Number),
    Array(Array<'py>),
    Container(Box<Described<'py>>),
    None,
    Ellipsis,
    Str(String),
    /// An instance of a subclass of `str`.
    StrSubclass(String),
    /// A string that is passed at run time, or `bytes`, as its elements.
    Text(Array<'py>),
    DType(DType),
    Group(Shape<'py>, Vec<Bound<'py, PyAny>>),
    /// Anything else, which is known by its identity.
    Object,
}

/// The kinds of value whose items are passed one by one.
pub enum Shape<'py> {
    Tuple,
    List,
    Slice,
    Range,
    Method,
    Dict(Vec<String>),
    /// A named tuple, a dataclass or a record, of this class.
    Instance(Bound<'py, PyAny>),
    /// An ordinary object with the attributes of these names, and the form of its handle if it has one.
    Attributes(SmallVec<[Text; 6]>, Option<Box<Described<'py>>>),
}

/// A part of a value that is passed at run time.
pub enum Leaf<'py> {
    Number(Number),
    Array(Array<'py>),
    Container(Bound<'py, PyAny>),
}

impl<'py> Leaf<'py> {
    /// The leaf for the usual kinds of argument. This is a short cut: [`Peeler::peel`] takes them too.
    #[inline(always)]
    pub fn if_usual(value: &Bound<'py, PyAny>) -> Option<Self> {
        if let Ok(float) = value.cast_exact::<PyFloat>() {
            return Some(Self::Number(Number::python(DType::F64, float.value().to_bits())));
        }
        if value.is_exact_instance_of::<PyInt>() {
            return Some(Self::Number(Number::python(DType::I64, value.extract::<i64>().ok()? as u64)));
        }
        Array::if_usual(value.cast_exact().ok()?).map(Self::Array)
    }

    /// What stands for its form in a scan's key.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        u64::from_le_bytes(match self {
            Self::Number(number) => {
                [Tag::Number as u8, number.dtype as u8, number.python.into(), 0, 0, 0, 0, 0]
            }
            Self::Array(array @ Array { ty, writable, .. }) => {
                let writable = (*writable).into();
                let is_permuted = array.is_permuted().into();
                let row = array.short_row_length();
                [Tag::Array as u8, ty.dtype as u8, writable, ty.rank, ty.layout as u8, is_permuted, row, 0]
            }
            Self::Container(_) => [Tag::Container as u8, 0, 0, 0, 0, 0, 0, 0],
        })
    }

    pub fn as_array(&self) -> Option<&Array<'py>> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    pub fn as_container(&self) -> Option<&Bound<'py, PyAny>> {
        if let Self::Container(value) = self { Some(value) } else { None }
    }
}

/// Takes the layers off some values, and holds them together to the limits.
pub struct Peeler<'py> {
    pub lists: Lists,
    /// With none, objects have no attributes and no string is a constant.
    pub plan: Option<Bound<'py, Plan>>,
    pub objects: Walk<'py>,
    pub(super) parts: u32,
    /// How many strings it has met outside any container.
    pub strings: u32,
    /// The values are globals, and no call would wait for a library that is still computing one.
    pub is_for_globals: bool,
}

impl<'py> Peeler<'py> {
    #[inline(always)]
    pub fn new(lists: Lists, plan: Option<Bound<'py, Plan>>) -> Self {
        Self { lists, plan, objects: Walk::default(), parts: 0, strings: 0, is_for_globals: false }
    }

    pub fn for_globals(lists: Lists, plan: Option<Bound<'py, Plan>>) -> Self {
        Self { is_for_globals: true, ..Self::new(lists, plan) }
    }

    /// One for a number, an array, a tuple or a record, whose outer layer is the same in any call.
    pub fn plain() -> Self {
        Self::new(Lists::Boxed, None)
    }

    /// Whether the next string is to be a constant. The plan's last bit stands for all the later ones too.
    fn keeps_string(&mut self) -> bool {
        let bit = self.strings.min(u64::BITS - 1);
        self.strings += 1;
        self.is_for_globals
            || self.plan.as_ref().is_some_and(|plan| plan.get().constant_strings >> bit & 1 != 0)
    }

    /// `depth` counts the layers around the value.
    pub fn peel(&mut self, value: &Bound<'py, PyAny>, depth: u32) -> PyResult<Layer<'py>> {
        let layer = match Leaf::if_usual(value) {
            Some(Leaf::Number(number)) => Layer::Number(number),
            Some(Leaf::Array(array)) => Layer::Array(array),
            _ => self.unusual(value, depth)?,
        };
        let Layer::Group(_, items) = &layer else { return Ok(layer) };
        self.parts = self.parts.saturating_add(items.len().try_into().unwrap_or(u32::MAX));
        let limit = if items.len() > MAX_ITEMS || depth >= MAX_DEPTH {
            format!("{MAX_ITEMS} items or {MAX_DEPTH} levels")
        } else if self.parts > MAX_PARTS {
            format!("{MAX_PARTS} items at all its levels")
        } else {
            return Ok(layer);
        };
        let what = format!("a {} of over {limit}", value.get_type().name()?);
        unsupported(value.py(), &what, "use an array, or a list whose items have one type")
    }

    fn collection(&mut self, value: &Bound<'py, PyAny>, depth: u32) -> PyResult<Layer<'py>> {
        if let Some(places) = &mut self.objects.places {
            places.extend(Place::of_items(value));
        }
        let described = collections::describe(value, depth, self)?;
        described.map_or_else(|| unrolled(value), |own| Ok(Layer::Container(own.into())))
    }

    fn unusual(&mut self, value: &Bound<'py, PyAny>, depth: u32) -> PyResult<Layer<'py>> {
        self.objects.leave(depth);
        if let Some(layer) = self.planned_object(value, depth)? {
            return Ok(layer);
        }
        if value.is_exact_instance_of::<PyBytes>()
            || value.is_exact_instance_of::<PyString>() && !self.keeps_string()
        {
            return text::elements_of(value).map(Layer::Text);
        }
        if let Some(layer) = plain_layer(value)? {
            return Ok(layer);
        }
        if value.is_instance_of::<ByReference>() {
            return self.collection(value, depth);
        }
        if self.is_for_globals
            && let Some(copy) = aligned_copy(value)?
        {
            return self.unusual(&copy, depth);
        }
        if self.is_for_globals && value.is_exact_instance_of::<PyInt>() && Number::of_int(value).is_err() {
            return taken_apart(&OBJECTS.call(value.py(), "large_integer", (value,))?);
        }
        if let Some(layer) = numpy_layer(value)? {
            return Ok(layer);
        }
        if let Some(layer) = subclass_layer(value)? {
            return Ok(layer);
        }
        if let Some(generator) = generators::describe(value, depth, self)? {
            return Ok(Layer::Container(generator.into()));
        }
        if collections::kind_of(value).is_some() {
            return self.collection(value, depth);
        }
        if !value.is_callable() && is_cuda_array(value)? {
            if self.is_for_globals {
                let what = "another library's device array as a global, closure variable or helper's default";
                return unsupported(value.py(), what, "pass it as an argument, or wrap it with to_device");
            }
            return self.unusual(&DEVICE_ARRAYS.call(value.py(), "adopt", (value,))?, depth);
        }
        match taken_apart(value)? {
            Layer::Object
                if !self.is_for_globals
                    && let Some(handle) = as_handle(value)? =>
            {
                Ok(handle)
            }
            Layer::Object
                if !self.is_for_globals
                    && OBJECTS.call(value.py(), "is_ordinary", (value.get_type(),))?.is_truthy()? =>
            {
                Ok(Layer::Group(Shape::Attributes(SmallVec::new(), None), Vec::new()))
            }
            layer @ Layer::Group(Shape::Instance(_), _) => self.note_record(value).map(|()| layer),
            layer => Ok(layer),
        }
    }

    /// For a dataclass, or a `deque` or the like.
    fn note_record(&mut self, value: &Bound<'py, PyAny>) -> PyResult<()> {
        self.objects.shared_dicts.extend(SharedDict::of(value, false)?);
        if let Some(places) = &mut self.objects.places {
            places.extend(Place::of_record(value)?);
        }
        Ok(())
    }
}

/// The layer of a logger, a stream or a progress bar, which compiled code holds only by a number.
fn as_handle<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Layer<'py>>> {
    let found: Option<(Bound<PyAny>, _)> = OBJECTS.call(value.py(), "as_handle", (value,))?.extract()?;
    Ok(found.map(|(class, parts)| Layer::Group(Shape::Instance(class), parts)))
}

/// A read-only copy of an array that is not aligned, as those that Dask unpickles often are not.
fn aligned_copy<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let Ok(array) = value.cast_exact::<PyUntypedArray>() else { return Ok(None) };
    if array.is_aligned() || array.dtype().has_fields() {
        return Ok(None);
    }
    keeping::withdraw_offer(value.py())?;
    let copy = value.call_method1("copy", ("K",))?;
    copy.getattr("flags")?.setattr("writeable", false)?;
    Ok(Some(copy))
}

/// Whether a value that has been taken apart is a `np.random.Generator`.
pub fn is_random_generator(value: &Bound<PyAny>, shape: &Shape) -> PyResult<bool> {
    // Records are taken apart as their own classes, and so are not looked at.
    let is_stand_in = matches!(shape, Shape::Instance(class) if !class.is(value.get_type()));
    Ok(is_stand_in && value.get_type().hasattr(pyo3::intern!(value.py(), "bit_generator"))?)
}

/// A class that has the protocol may raise to say why one of its arrays cannot be shared.
fn is_cuda_array(value: &Bound<PyAny>) -> PyResult<bool> {
    const NAME: &str = "__cuda_array_interface__";
    // A user's `__getattr__` may answer for any name, and have effects.
    if value.get_type().hasattr(pyo3::intern!(value.py(), "__getattr__"))?
        && !value.get_type().hasattr(NAME)?
    {
        let own = value.getattr(pyo3::intern!(value.py(), "__dict__"));
        return Ok(own.and_then(|own| own.contains(NAME)).unwrap_or(false));
    }
    match value.hasattr(NAME) {
        Err(error) if value.get_type().hasattr(NAME)? => Err(error),
        found => Ok(found.unwrap_or(false)),
    }
}

/// For the classes that need no choice, and are not also NumPy's.
fn plain_layer<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Layer<'py>>> {
    let bounds =
        || ["start", "stop", "step"].into_iter().map(|name| value.getattr(name)).collect::<PyResult<_>>();
    Ok(Some(if value.is_none() {
        Layer::None
    } else if let Ok(truth) = value.cast_exact::<PyBool>() {
        Layer::Number(Number::python(DType::Bool, truth.is_true().into()))
    } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
        Layer::Group(Shape::Tuple, tuple.iter().collect())
    } else if let Ok(text) = value.cast::<PyString>() {
        let Ok(text) = text.to_cow() else {
            return unsupported(
                value.py(),
                "a string with a lone surrogate",
                "pass its code points in an array",
            );
        };
        if value.is_exact_instance_of::<PyString>() {
            return Ok(Some(Layer::Str(text.into_owned())));
        }
        CLASSES.call(value.py(), "check_plain_string", (value.get_type(),))?;
        Layer::StrSubclass(text.into_owned())
    } else if value.is(value.py().Ellipsis()) {
        Layer::Ellipsis
    } else if value.is_instance_of::<PySlice>() {
        Layer::Group(Shape::Slice, bounds()?)
    } else if value.is_instance_of::<PyRange>() {
        Layer::Group(Shape::Range, bounds()?)
    } else if value.is_instance_of::<PyFunction>()
        || value.is_instance_of::<PyModule>()
        || value.is_instance_of::<PyType>()
        || value.is_instance_of::<Dispatcher>()
    {
        Layer::Object
    } else {
        return Ok(None);
    }))
}

/// For arrays, NumPy's scalars and dtypes, structured or not.
fn numpy_layer<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Layer<'py>>> {
    let py = value.py();
    if let Ok(resident) = value.cast::<ResidentArray>() {
        let shadow = Array::new(resident.get().shadow.bind(py))?;
        return Ok(Some(Layer::Array(Array { resident: Some(resident.clone()), ..shadow })));
    }
    let array = value.cast::<PyUntypedArray>().ok();
    let descr = value.cast::<PyArrayDescr>().ok();
    let is_scalar = is_numpy(value, NpyTypes::PyGenericArrType_Type);
    let dtype = match is_scalar && !value.is_instance_of::<PyBytes>() {
        true => Some(value.getattr("dtype")?.cast_into()?),
        false => array.map(|array| array.dtype()).or(descr.cloned()),
    };
    let is_subclass = array.is_some() && !value.is_exact_instance_of::<PyUntypedArray>();
    if dtype.as_ref().is_some_and(|dtype| dtype.has_fields()) || is_subclass && value.hasattr("_mask")? {
        return taken_apart(value).map(Some);
    }
    if is_subclass && !value.get_type().is(py.import("numpy")?.getattr("memmap")?) {
        let what = format!("the array subclass {}", value.get_type().name()?);
        return unsupported(py, &what, "pass np.asarray(...) of it");
    }
    if dtype.is_some_and(|dtype| has_stand_in(&dtype)) {
        return taken_apart(value).map(Some);
    }
    if let Some(array) = array {
        return Ok(Some(Layer::Array(Array::new(array)?)));
    }
    match descr {
        Some(descr) => Ok(Some(Layer::DType(dtype_of(descr)?))),
        None => Ok(Number::of_numpy_scalar(value)?.map(Layer::Number)),
    }
}

/// Whether the library has a record that stands in for arrays of this dtype.
fn has_stand_in(dtype: &Bound<PyArrayDescr>) -> bool {
    b"mMUS".contains(&dtype.kind()) || dtype.char() == b'e' || dtype.is_native_byteorder() == Some(false)
}

/// For Python's numbers and their subclasses, which some of NumPy's scalars are too.
fn subclass_layer<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Layer<'py>>> {
    let number = if value.is_instance_of::<PyInt>() {
        Some(Number::of_int(value)?)
    } else if value.is_instance_of::<PyFloat>() {
        Some(Number::python(DType::F64, value.extract::<f64>()?.to_bits()))
    } else {
        value.cast::<PyComplex>().ok().map(Number::of_complex)
    };
    let is_exact = value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyComplex>();
    if number.is_some() && !is_exact {
        CLASSES.call(value.py(), "check_plain_number", (value.get_type(),))?;
        return Ok(number.map(Layer::DerivedNumber));
    }
    Ok(number.map(Layer::Number))
}

/// A list, dict or set that is not passed as a container.
fn unrolled<'py>(value: &Bound<'py, PyAny>) -> PyResult<Layer<'py>> {
    if value.is_exact_instance_of::<PyList>() {
        return Ok(Layer::Group(Shape::List, value.extract()?));
    }
    let Ok(dict) = value.cast_exact::<PyDict>() else {
        let what = format!("a {} whose items differ in type", value.get_type().name()?);
        return unsupported(value.py(), &what, "give them one type");
    };
    match dict.keys().extract() {
        Ok(names) => Ok(Layer::Group(Shape::Dict(names), dict.values().extract()?)),
        Err(_) => unsupported(value.py(), "a dict whose keys or values differ in type", "give each one type"),
    }
}

/// A record, a method or anything else that the Python half of the package knows the parts of.
fn taken_apart<'py>(value: &Bound<'py, PyAny>) -> PyResult<Layer<'py>> {
    let found: Option<(Bound<PyAny>, _)> = OBJECTS.call(value.py(), "take_apart", (value,))?.extract()?;
    Ok(found.map_or(Layer::Object, |(class, parts)| {
        Layer::Group(if class.is_none() { Shape::Method } else { Shape::Instance(class) }, parts)
    }))
}
