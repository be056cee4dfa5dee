//! Puts Python values together from a form and the words that compiled code gave for its holes.

use anyjit_front::{Form, Group, NUMPY_TEXT, STAND_INS, empty_vector_with_id};
use anyjit_ir::{ArrayType, DType, HANDLE, Type};
use anyjit_runtime::{Buffer, Held, Owned};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::arrays::View;
use super::exchange::Exchange;
use super::layers::Leaf;
use super::numbers::{to_descr, to_scalar};
use super::ownership::{Owner, only_array};
use super::text;
use crate::package::{RESULTS, error};

/// Keeps an allocation alive for the arrays that use it.
#[pyclass(frozen, module = "anyjit._core")]
pub struct Allocation(#[expect(dead_code, reason = "it is held to be dropped")] pub Owned);

/// The same, for an array that Python was given during a call.
#[pyclass(frozen, module = "anyjit._core")]
struct Loaned(#[expect(dead_code, reason = "it is held to be dropped")] Held);

/// The strings that symbols stand for.
pub type Strings = FxHashMap<u64, anyjit_front::Text>;

pub struct Assembler<'a, 'py> {
    /// The function that was called. Its world has the objects that forms name.
    pub function: &'a Bound<'py, PyAny>,
    pub words: &'a [u64],
    pub arguments: &'a [Leaf<'py>],
    /// A reference for each array among the words. With none, arrays are only looked at for a moment.
    pub owners: std::vec::IntoIter<Option<Owned>>,
    /// Whether the call is still running, and Python may keep the arrays.
    pub holds_arrays: bool,
    /// Whether that call's own arrays must first be brought back from its device.
    pub fetches_arrays: bool,
    /// For a call with containers, what has its arrays in place of the two fields above.
    pub exchange: Option<&'a Exchange<'a, 'py>>,
    pub strings: &'a Strings,
    /// The objects that have ids, in order.
    pub passed: &'a [Py<PyAny>],
    /// Unless an exchange has them.
    pub made: Option<Box<Made<'py>>>,
}

/// What has been made, and may be asked for again.
#[derive(Clone, Default)]
pub struct Made<'py> {
    /// By their ids. An array's is followed by its type and its words.
    objects: FxHashMap<MadeKey, Bound<'py, PyAny>>,
    owners: FxHashMap<Buffer, Owner<'py>>,
}

type MadeKey = SmallVec<[u64; 8]>;

/// The id of an array that is no view, or that has lost track of being one.
const NO_ID: i64 = 0;

/// How many words a hole of this type takes.
pub fn width(ty: Type) -> usize {
    if let Type::Array(array) = ty { 2 + 2 * array.rank() } else { 1 }
}

/// The object that a function's forms know by this id.
pub fn object_of<'py>(function: &Bound<'py, PyAny>, id: u32) -> PyResult<Bound<'py, PyAny>> {
    function.getattr("_world")?.getattr("objects")?.get_item(id)
}

/// For a vector's sample, whether each number is Python's. A union has a list, with that and a column for each member.
fn item_types<'py>(py: Python<'py>, sample: &Form) -> PyResult<Bound<'py, PyAny>> {
    let is_python = |form: &Form| matches!(form, Form::Number { python: true, .. });
    match sample {
        Form::Group(_, parts) => {
            let parts = parts.iter().map(|part| item_types(py, part)).collect::<PyResult<Vec<_>>>()?;
            PyTuple::new(py, parts).map(Bound::into_any)
        }
        Form::Union(members) => {
            let slots = Form::slots(members);
            let column =
                |member: &Form| slots.iter().position(|slot| slot.number_type() == member.number_type());
            members
                .iter()
                .map(|member| (is_python(member), column(member)))
                .collect::<Vec<_>>()
                .into_bound_py_any(py)
        }
        _ => is_python(sample).into_bound_py_any(py),
    }
}

impl<'a, 'py> Assembler<'a, 'py> {
    pub fn with_words<'w>(&'w self, words: &'w [u64]) -> Assembler<'w, 'py> {
        Assembler { words, owners: Vec::new().into_iter(), made: None, ..*self }
    }

    pub(super) fn take(&mut self, count: usize) -> &'a [u64] {
        self.words.split_off(..count).expect("compiled code fills every hole")
    }

    fn object(&self, id: u32) -> PyResult<Bound<'py, PyAny>> {
        object_of(self.function, id)
    }

    #[inline(always)]
    pub fn value(&mut self, form: &Form) -> PyResult<Bound<'py, PyAny>> {
        let py = self.function.py();
        match *form {
            Form::None => Ok(py.None().into_bound(py)),
            Form::Number { dtype, python } => to_scalar(py, dtype, python, self.take(dtype.parts())),
            Form::Array { ty, writable } => self.array(ty, writable, Some(NO_ID)),
            _ => self.rarer_value(form),
        }
    }

    fn rarer_value(&mut self, form: &Form) -> PyResult<Bound<'py, PyAny>> {
        let py = self.function.py();
        match form {
            Form::None | Form::Number { .. } | Form::Array { .. } => self.value(form),
            Form::Ellipsis => Ok(py.Ellipsis().into_bound(py)),
            Form::Str(text) => (&**text).into_bound_py_any(py),
            Form::DType(dtype) => to_descr(py, *dtype),
            Form::Object(object) => self.object(object.id),
            &Form::DerivedNumber(ref class, dtype) => {
                let plain = to_scalar(py, dtype, true, self.take(dtype.parts()))?;
                self.derived_number(self.object(class.id)?.cast()?, &plain)
            }
            Form::Group(Group::Container(..), _) => {
                let buffer = Buffer(self.take(width(Type::Array(HANDLE)))[0] as usize);
                self.container(buffer, form, None)
            }
            Form::Group(Group::Attributes(class, names), parts) => {
                parts[..names.len()].iter().for_each(|part| self.skip(part));
                let handle = parts.get(names.len()).expect("an object that is handed back has a handle");
                let buffer = Buffer(self.take(width(Type::Array(HANDLE)))[0] as usize);
                self.container(buffer, handle, Some(class.id))
            }
            Form::Group(Group::String | Group::Bytes, parts) => {
                let ty = parts[0].holes()[0];
                let words = self.take(width(ty));
                let _owner = self.owners.next();
                self.fetch(Buffer(words[0] as usize))?;
                // SAFETY: the owner, the exchange or the running call keeps the elements alive.
                unsafe { text::from_elements(py, ty.dtype(), words[1] as usize, words[2] as usize) }
            }
            Form::Group(Group::OneOf(objects), _) => {
                let tag = self.take(1)[0];
                self.object(
                    objects.iter().find(|(own, _)| u64::from(*own) == tag).unwrap_or(&objects[0]).1.id,
                )
            }
            Form::Group(Group::Variant, parts) => {
                let members = parts.iter().map(|part| self.value(part)).collect::<PyResult<Vec<_>>>()?;
                Ok(members
                    .into_iter()
                    .find(|member| !member.is_none())
                    .expect("a variant is one of its members"))
            }
            Form::Group(Group::Symbol, _) => {
                let symbol = self.take(1)[0];
                self.strings.get(&symbol).map_or("", |text| text).into_bound_py_any(py)
            }
            Form::Group(Group::Identified, parts) => {
                let id = self.take(1)[0] as i64;
                self.identified(id, &parts[1])
            }
            Form::Group(Group::FlatList, parts) => {
                let count = self.value(&parts[0])?;
                let storage = self.value(&parts[1])?;
                self.skip(&parts[2]);
                self.group(&Group::FlatList, vec![count, storage, item_types(py, &parts[2])?])
            }
            Form::Group(Group::Hashed, parts) => {
                self.skip(&parts[0]);
                self.value(&parts[1])
            }
            Form::Group(Group::View, parts) => {
                let form = match &parts[0] {
                    Form::Group(Group::Flagged, parts) => self.flagged(&parts[1]),
                    form => form.clone(),
                };
                let Form::Array { ty, writable } = form else { return self.value(&form) };
                self.array(ty, writable, None)
            }
            Form::Group(Group::Flagged, parts) => {
                let form = self.flagged(&parts[1]);
                self.value(&form)
            }
            // Python's own object is made anew from the container, so it must be made only once.
            Form::Group(group @ Group::Instance(class), parts)
                if class.name.starts_with(STAND_INS) && form.any(&Form::is_container) =>
            {
                let count = form.holes().into_iter().map(width).sum();
                let key: MadeKey =
                    [NO_ID as u64, class.id.into()].iter().chain(&self.words[..count]).copied().collect();
                let items = parts.iter().map(|part| self.value(part)).collect::<PyResult<Vec<_>>>()?;
                let made = self.group(group, items)?;
                Ok(self.with_made(|known| known.objects.entry(key).or_insert(made).clone()))
            }
            Form::Group(group, items) => {
                let items = items.iter().map(|item| self.value(item)).collect::<PyResult<Vec<_>>>()?;
                self.group(group, items)
            }
            Form::Union(members) => self.member(members),
            Form::Choice(forms) => {
                let chosen = self.take(1)[0] as usize;
                let mut value = None;
                for (at, form) in forms.iter().enumerate() {
                    if at == chosen {
                        value = Some(self.value(form)?);
                    } else {
                        self.skip(form);
                    }
                }
                Ok(value.expect("the tag picks one of the forms"))
            }
        }
    }

    fn identified(&mut self, id: i64, form: &Form) -> PyResult<Bound<'py, PyAny>> {
        if let Form::Group(Group::Flagged, parts) = form {
            let form = self.flagged(&parts[1]);
            return self.identified(id, &form);
        }
        if let Some(dtype) = empty_vector_with_id(id) {
            return self.empty_vector(id, dtype, form);
        }
        let key: MadeKey = smallvec![id as u64];
        let known = match (id, form) {
            (NO_ID, _) => return self.value(form),
            (NUMPY_TEXT, _) => {
                let plain = self.value(form)?;
                return RESULTS.call(plain.py(), "put_together", ("numpy text", (), [plain]));
            }
            (1.., _) => {
                self.passed.get(id as usize - 1).map(|object| object.bind(self.function.py()).clone())
            }
            (_, &Form::Array { ty, writable }) => return self.array(ty, writable, Some(id)),
            _ => self.with_made(|made| made.objects.get(&key).cloned()),
        };
        if let Some(object) = known {
            self.skip(form);
            return Ok(object);
        }
        let object = self.value(form)?;
        self.with_made(|made| made.objects.insert(key, object.clone()));
        Ok(object)
    }

    /// Takes the flag that says whether an array is writable, and gives the array's form.
    fn flagged(&mut self, form: &Form) -> Form {
        let writable = self.take(1)[0] as u8 != 0;
        if let &Form::Array { ty, .. } = form { Form::Array { ty, writable } } else { form.clone() }
    }

    /// What NumPy makes of an empty list, in place of the array that stands for it.
    fn empty_vector(&mut self, id: i64, dtype: DType, form: &Form) -> PyResult<Bound<'py, PyAny>> {
        let (py, key): (_, MadeKey) = (self.function.py(), smallvec![id as u64, self.words[0]]);
        self.skip(form);
        let vector = RESULTS.call(py, "put_together", ("empty", to_descr(py, dtype)?, Vec::<u8>::new()))?;
        Ok(self.with_made(|made| made.objects.entry(key).or_insert(vector).clone()))
    }

    fn with_made<T>(&mut self, action: impl FnOnce(&mut Made<'py>) -> T) -> T {
        match self.exchange {
            Some(exchange) => action(&mut exchange.made.borrow_mut()),
            None => action(self.made.get_or_insert_default()),
        }
    }

    pub(super) fn skip(&mut self, form: &Form) {
        for hole in form.holes() {
            self.take(width(hole));
            if hole.is_array() {
                self.owners.next();
            }
        }
    }

    /// The member of a union that its tag picks.
    fn member(&mut self, members: &[Form]) -> PyResult<Bound<'py, PyAny>> {
        let member = &members[self.take(1)[0] as usize];
        let mut value = None;
        let own = Form::slots(std::slice::from_ref(member));
        for slot in Form::slots(members) {
            if slot == own[0] {
                value = Some(self.value(member)?);
            } else {
                self.skip(&slot);
            }
        }
        Ok(value.expect("each member has a slot"))
    }

    fn group(&self, group: &Group, items: Vec<Bound<'py, PyAny>>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.function.py();
        let (maker, detail) = match group {
            Group::Tuple => return PyTuple::new(py, items).map(Bound::into_any),
            Group::List => return PyList::new(py, items).map(Bound::into_any),
            Group::Iterator => return items[0].try_iter().map(Bound::into_any),
            Group::Instance(class) => ("instance", self.object(class.id)?),
            Group::Dict(names) => {
                ("dict", names.iter().map(|name| &**name).collect::<Vec<_>>().into_bound_py_any(py)?)
            }
            Group::Field(conversion) => ("field", conversion.into_bound_py_any(py)?),
            Group::FlatList => ("flat list", py.None().into_bound(py)),
            Group::Slice => ("slice", py.None().into_bound(py)),
            Group::Range { .. } => ("range", py.None().into_bound(py)),
            _ => ("text", py.None().into_bound(py)),
        };
        RESULTS.call(py, "put_together", (maker, detail, items))
    }

    /// One with no id at all is a view that is in no other place.
    fn array(&mut self, ty: ArrayType, writable: bool, id: Option<i64>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.function.py();
        let words = self.take(width(Type::Array(ty)));
        let buffer = Buffer(words[0] as usize);
        let owner = self.owners.next().flatten();
        let mut view = View::from_words(ty, writable, &words[1..]);
        let is_view = id != Some(NO_ID);
        // With one reference to its buffer, an array is in one place.
        let is_shared = self.exchange.is_some() || owner.as_ref().is_some_and(Owned::is_shared);
        let id = id.filter(|_| is_view || is_shared);
        let argument = |at| match self.exchange {
            Some(exchange) => exchange.arrays.get(at),
            None => self.arguments.iter().filter_map(Leaf::as_array).nth(at),
        };
        let array = match buffer.argument().and_then(argument) {
            Some(argument) => {
                // The arrays in a container are all read-only if one is, and each is still itself.
                let is_held = self.exchange.is_some() && !is_view;
                let is_writable = view.writable && argument.writable;
                view.writable = is_writable || is_held && argument.writable;
                if !is_view && view.is_all_of(argument) {
                    return Ok(argument.object.clone().into_any());
                }
                view.writable = is_writable;
                // SAFETY: the argument keeps its memory.
                unsafe { view.into_array(py, Some(argument.object.clone().into_any())) }?
            }
            None if self.holds_arrays => {
                self.fetch(buffer)?;
                // SAFETY: the running call has a reference to each array that it hands over.
                let held = unsafe { Held::new(buffer) };
                let base = held.map(|held| Loaned(held).into_bound_py_any(py)).transpose()?;
                // SAFETY: the base keeps the buffer.
                unsafe { view.into_array(py, base) }?
            }
            None => match owner {
                // SAFETY: compiled code has given the view with its buffer.
                Some(memory) if !is_shared => unsafe { only_array(py, view, memory) }?,
                memory => self.shared_array(buffer, memory, view, is_view)?,
            },
        };
        let Some(id) = id else { return Ok(array) };
        let mut key: MadeKey = smallvec![id as u64, ty.dtype as u64, writable.into()];
        key.extend_from_slice(words);
        Ok(self.with_made(|made| made.objects.entry(key).or_insert(array).clone()))
    }

    fn fetch(&self, buffer: Buffer) -> PyResult<()> {
        if !self.fetches_arrays || buffer == Buffer(0) || buffer.argument().is_some() {
            return Ok(());
        }
        // A driver in Python needs the GIL.
        let py = self.function.py();
        // SAFETY: whoever set the flag has asked the runtime, and the running call holds the buffer.
        if py.detach(|| unsafe { anyjit_runtime::share_buffer(buffer) }) {
            return Ok(());
        }
        Err(error(py, "DeviceError", "an array could not be brought back from the device"))
    }

    /// An array over an allocation that others may be over too.
    fn shared_array(
        &mut self,
        buffer: Buffer,
        memory: Option<Owned>,
        view: View,
        is_view: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, exchange) = (self.function.py(), self.exchange);
        self.with_made(|made| {
            if let Some(owner) = made.owners.get_mut(&buffer) {
                // SAFETY: compiled code has given the view with its buffer.
                return unsafe { owner.array(view, is_view) };
            }
            // SAFETY: the call has ended, its heap is the exchange's, and the map shows that this is the first time.
            let adopted = exchange.and_then(|exchange| unsafe { exchange.heap.borrow_mut().adopt(buffer) });
            let Some(memory) = adopted.or(memory) else {
                // SAFETY: the memory is foreign, or compiled code is waiting for a line to be printed.
                return unsafe { view.into_array(py, None) };
            };
            // SAFETY: compiled code has given the view with its buffer.
            let (owner, array) = unsafe { Owner::new(py, view, memory, is_view) }?;
            made.owners.insert(buffer, owner);
            Ok(array)
        })
    }
}
