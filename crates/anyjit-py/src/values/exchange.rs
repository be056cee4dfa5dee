//! Copies Python's lists, dicts and sets into containers for one call, and makes Python's objects of containers.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use anyjit_front::{ContainerKind, Form, Group, Items, NAN_KEY, ObjectKind, Text, same_symbol, symbol};
use anyjit_ir::{Const, DType, ItemLayout, Layout, Type};
use anyjit_runtime::{Buffer, Container, Heap, KeyMasks};
use numpy::PyUntypedArrayMethods;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::arrays::Array;
use super::collections::{Lists, items_of, kind_of};
use super::derived::DerivedNumbers;
use super::layers::{Layer, Peeler, is_random_generator};
use super::numbers::Number;
use super::results::{Allocation, Assembler, Made, object_of};
use crate::compile::world::PyWorld;
use crate::package::{RESULTS, refusal};

/// The strings that symbols stand for.
pub type Strings = BTreeMap<u64, Text>;

pub struct Exchange<'py> {
    /// The function that is called. Its world has the classes that forms name.
    function: Bound<'py, PyAny>,
    pub heap: RefCell<Heap>,
    /// Every array that was passed in, in the order of their buffers' numbers.
    pub arrays: Vec<Array<'py>>,
    /// The program's own strings, and those among the arguments.
    pub strings: Strings,
    /// The `np.random.Generator`s that containers hold.
    pub generators: Vec<Bound<'py, PyAny>>,
    /// The Python object for each container and each array's allocation that has one.
    objects: RefCell<HashMap<Buffer, Bound<'py, PyAny>>>,
    pub made: RefCell<Made<'py>>,
    /// What was passed in, by the address of its Python object.
    originals: HashMap<usize, Original<'py>>,
    /// The objects that have ids, in order. Those in containers come last.
    pub passed: Vec<Py<PyAny>>,
    pub derived: DerivedNumbers<'py>,
}

/// A list, dict or set that was passed in, and the words that were copied from it.
pub struct Original<'py> {
    pub object: Bound<'py, PyAny>,
    buffer: Buffer,
    pub form: Form,
    /// How many words an item has.
    width: usize,
    /// For a dict or a set, a tuple for each item, which starts with its key.
    pub entries: Vec<Bound<'py, PyAny>>,
    pub length: usize,
    words: Vec<u64>,
}

impl Original<'_> {
    /// What the call has left of it.
    pub fn container(&self) -> &Container {
        // SAFETY: the exchange has a reference to it, and is not asked while the call runs.
        unsafe { &*self.buffer.container() }
    }

    pub fn item(&self, at: usize) -> &[u64] {
        &self.words[at * self.width..][..self.width]
    }

    pub fn has_changed(&self) -> bool {
        self.container().len() != self.length || self.container().words() != self.words
    }
}

/// An item on its way in.
#[derive(Default)]
struct Words {
    buffers: Vec<u64>,
    rest: Vec<u64>,
}

pub fn parts_of(form: &Form) -> (ContainerKind, &Form, bool) {
    match form {
        Form::Group(Group::Container(kind, Items::Known { form, declared }), _) => (*kind, form, *declared),
        _ => unreachable!("only containers have items"),
    }
}

fn is_nan(word: u64, dtype: DType) -> bool {
    dtype.is_float() && Const::from_raw(dtype, word).as_f64().is_nan()
}

fn out_of_memory() -> PyErr {
    PyMemoryError::new_err("there is no room to copy an argument")
}

impl<'py> Exchange<'py> {
    /// It begins with the arrays that are passed outside any container.
    pub fn new(
        function: Bound<'py, PyAny>,
        arrays: Vec<Array<'py>>,
        strings: Strings,
        passed: Vec<Py<PyAny>>,
    ) -> Self {
        let (heap, generators, objects, made, originals, derived) = Default::default();
        Self { function, heap, arrays, strings, generators, objects, made, originals, passed, derived }
    }

    /// A reference to the container for a value. One that is passed twice is one container.
    pub fn take_in(&mut self, value: &Bound<'py, PyAny>, form: &Form) -> PyResult<Buffer> {
        let address = value.as_ptr() as usize;
        if !self.originals.contains_key(&address) {
            let original = self.copy_in(value, form)?;
            self.objects.get_mut().insert(original.buffer, value.clone());
            self.originals.insert(address, original);
        }
        let original = &self.originals[&address];
        if original.form != *form {
            let cause = format!("one {form} is passed twice, and is given items of two types");
            return Err(refusal(value.py(), &cause, "pass a copy"));
        }
        // SAFETY: the exchange keeps the first reference, so the container is live.
        unsafe { original.buffer.retain() };
        Ok(original.buffer)
    }

    /// Whether the object at this address was taken in, and the call, which has ended, changed it.
    pub fn has_changed(&self, address: usize) -> bool {
        self.originals.get(&address).is_some_and(Original::has_changed)
    }

    pub fn originals(&self) -> impl Iterator<Item = &Original<'py>> {
        self.originals.values()
    }

    fn copy_in(&mut self, value: &Bound<'py, PyAny>, form: &Form) -> PyResult<Original<'py>> {
        let (kind, item, _) = parts_of(form);
        let layout = ItemLayout::of(&item.holes());
        let mut container = Container::default();
        container.lay_out(layout.words, layout.buffers);
        let key = if let (Form::Group(_, fields), true) = (item, kind != ContainerKind::List) {
            &fields[0]
        } else {
            &Form::None
        };
        let too_long = || refusal(value.py(), "a key has more than 64 parts", "use a shorter one");
        let masks = KeyMasks::new(key.key_masks().ok_or_else(too_long)?);
        let key = key.holes();
        let mut words = Words::default();
        let items = items_of(value, kind)?;
        for each in &items {
            self.fill(each, item, &mut words)?;
            if words.rest.iter().zip(&key).any(|(&word, hole)| is_nan(word, hole.dtype())) {
                return Err(PyValueError::new_err(NAN_KEY));
            }
            let end = container.len();
            let position = match kind {
                ContainerKind::List => container.insert(end, 1).map(|()| end),
                _ => container.claim(&words.rest[..key.len()], masks),
            };
            let slots = container.item_mut(position.map_err(|_| out_of_memory())?);
            for (slot, word) in slots.iter_mut().zip(words.buffers.drain(..).chain(words.rest.drain(..))) {
                *slot = word;
            }
        }
        if kind == ContainerKind::List && kind_of(value).is_some_and(|(_, is_typed)| is_typed) {
            container.state = Container::TYPED_LIST;
        }
        let buffer = self.heap.get_mut().new_container().ok_or_else(out_of_memory)?;
        let original = Original {
            object: value.clone(),
            buffer,
            form: form.clone(),
            width: layout.words,
            entries: if kind == ContainerKind::List { Vec::new() } else { items },
            length: container.len(),
            words: container.words().to_vec(),
        };
        // SAFETY: the buffer is a new container, which nothing else has.
        unsafe { *buffer.container() = container };
        Ok(original)
    }

    fn fill(&mut self, value: &Bound<'py, PyAny>, form: &Form, words: &mut Words) -> PyResult<()> {
        let misfit = || {
            Err(PyTypeError::new_err(format!(
                "a container of {form} cannot hold this {}",
                value.get_type().name()?
            )))
        };
        match form {
            Form::Group(Group::Container(kind, _), _) => {
                if kind_of(value).is_none_or(|own| own.0 != *kind) {
                    return misfit();
                }
                let buffer = self.take_in(value, form)?.0 as u64;
                words.buffers.push(buffer);
                words.rest.push(buffer);
                return Ok(());
            }
            Form::Group(Group::Identified, parts) => {
                self.passed.push(value.clone().unbind());
                words.rest.push(self.passed.len() as u64);
                return self.fill(value, &parts[1], words);
            }
            Form::Group(Group::Hashed, parts) => {
                let layer = Peeler::new(Lists::Boxed).peel(value, 0)?;
                let (Layer::Number(number) | Layer::DerivedNumber(number)) = layer else { return misfit() };
                if parts[0].number_type().is_none() {
                    words.rest.extend(number.view(DType::C128).words());
                }
                words.rest.push(number.low_bits_if_whole());
                return self.fill(value, &parts[1], words);
            }
            Form::Choice(forms) if !forms.is_empty() => {
                words.rest.push((!value.is_none()).into());
                if !value.is_none() {
                    return self.fill(value, &forms[1], words);
                }
                let layout = ItemLayout::of(&forms[1].holes());
                words.buffers.extend(vec![0; layout.buffers]);
                words.rest.extend(vec![0; layout.words - layout.buffers]);
                return Ok(());
            }
            _ => {}
        }
        let layer = Peeler::new(Lists::Boxed).peel(value, 0)?;
        if let Layer::DerivedNumber(number) = layer {
            self.derived.add(value, number);
        }
        match (layer, form) {
            (Layer::Number(number) | Layer::DerivedNumber(number), &Form::Number { dtype, .. })
                if dtype.is_complex() || !number.dtype.is_complex() =>
            {
                words.rest.extend(number.convert(dtype)?.words());
            }
            (Layer::DerivedNumber(number), Form::DerivedNumber(..)) => words.rest.extend(number.words()),
            (Layer::Number(number) | Layer::DerivedNumber(number), Form::Union(members)) => {
                let Some(tag) = self.member_for(value, number, members)? else { return misfit() };
                words.rest.push(tag as u64);
                for dtype in Form::slots(members).iter().filter_map(Form::number_type) {
                    words.rest.extend(number.view(dtype).words());
                }
            }
            (Layer::Array(array), &Form::Array { ty, writable })
                if (array.ty.dtype, array.ty.rank) == (ty.dtype, ty.rank)
                    && [array.ty.layout, Layout::Strided].contains(&ty.layout)
                    && (array.writable || !writable) =>
            {
                words.buffers.push(Buffer::of_argument(self.arrays.len()).0 as u64);
                words.rest.push(array.address() as u64);
                words.rest.extend(array.object.shape().iter().map(|&extent| extent as u64));
                words.rest.extend(array.strides_in_parts());
                self.arrays.push(array);
            }
            (Layer::Str(text) | Layer::StrSubclass(text), Form::Group(Group::Symbol, _)) => {
                let own = symbol(&text);
                let known = self.strings.entry(own).or_insert_with(|| text.as_str().into());
                if **known != text {
                    return Err(refusal(value.py(), &same_symbol(known, &text), "change one of them"));
                }
                words.rest.push(own);
            }
            (Layer::Group(shape, items), Form::Group(Group::Tuple | Group::Instance(_), forms))
                if items.len() == forms.len() =>
            {
                if is_random_generator(value, &shape)? {
                    self.generators.push(value.clone());
                }
                for (item, form) in items.iter().zip(forms) {
                    self.fill(item, form, words)?;
                }
            }
            // Another instance in the container has shadowing attributes, and this one reads its class's.
            (Layer::Group(_, mut items), Form::Group(Group::Instance(_), forms))
                if let [.., last] = &forms[..]
                    && let Form::Group(Group::Instance(shadowing), _) = last.without_id()
                    && let ObjectKind::RecordClass { fields: names, .. } = &shadowing.kind
                    && items.len() + 1 == forms.len() =>
            {
                let values = names.iter().map(|name| value.getattr(&**name)).collect::<PyResult<Vec<_>>>()?;
                items.push(PyTuple::new(value.py(), values)?.into_any());
                for (item, form) in items.iter().zip(forms) {
                    self.fill(item, form, words)?;
                }
            }
            (Layer::None, Form::None) => {}
            _ => return misfit(),
        }
        Ok(())
    }

    /// The position of a number's type among the members of a union.
    fn member_for(
        &self,
        value: &Bound<'py, PyAny>,
        number: Number,
        members: &[Form],
    ) -> PyResult<Option<usize>> {
        // The classes of enums come first.
        for (at, member) in members.iter().enumerate() {
            let is_own = match member {
                Form::DerivedNumber(class, _) => object_of(&self.function, class.id)?.is(value.get_type()),
                _ => *member == Form::Number { dtype: number.dtype, python: number.python },
            };
            if is_own {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// What keeps an array's memory alive once the call has ended.
    pub fn owner_of(&self, py: Python<'py>, buffer: Buffer) -> PyResult<Option<Bound<'py, PyAny>>> {
        if let Some(owner) = self.objects.borrow().get(&buffer) {
            return Ok(Some(owner.clone()));
        }
        // SAFETY: the call has ended, its heap is this one, and the map shows that this is the first time.
        let Some(owned) = (unsafe { self.heap.borrow_mut().adopt(buffer) }) else { return Ok(None) };
        let owner = Allocation(owned).into_bound_py_any(py)?;
        self.objects.borrow_mut().insert(buffer, owner.clone());
        Ok(Some(owner))
    }
}

impl<'py> Assembler<'_, 'py> {
    /// The Python value of the container in a buffer that compiled code gave.
    pub fn container(&self, buffer: Buffer, form: &Form) -> PyResult<Bound<'py, PyAny>> {
        if let Some(known) =
            self.exchange.and_then(|exchange| exchange.objects.borrow().get(&buffer).cloned())
        {
            return Ok(known);
        }
        // SAFETY: what gave the buffer has a reference to it, and is not running meanwhile.
        let container = unsafe { &*buffer.container() };
        let (kind, item, is_declared) = parts_of(form);
        let py = self.function.py();
        let (detail, items) = match item {
            Form::Group(_, points) if kind == ContainerKind::Generator => {
                let function = self.with_words(&[]).value(&points[0])?;
                let kept = match container.state as usize {
                    0 => Vec::new(),
                    state => self.items(container, &points[state])?,
                };
                ((function, container.state).into_bound_py_any(py)?, kept)
            }
            _ => {
                let declared =
                    PyWorld::without_objects(py).forms_to_python(&[item.clone()][..is_declared.into()])?;
                (declared, self.items(container, item)?)
            }
        };
        let made = RESULTS.call(py, "make_container", (kind.name(), detail, items))?;
        if let Some(exchange) = self.exchange {
            exchange.objects.borrow_mut().insert(buffer, made.clone());
        }
        Ok(made)
    }

    fn items(&self, container: &Container, form: &Form) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.items_at(container, form, 0..container.len())
    }

    /// The items that have these counts of others before them.
    pub fn items_at(
        &self,
        container: &Container,
        form: &Form,
        ordinals: impl Iterator<Item = usize>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let holes = form.holes();
        let mut words = Vec::new();
        let layout = ItemLayout::of(&holes);
        let item = |ordinal| {
            let (mut buffers, mut rest) =
                container.item(container.position(ordinal)).split_at(layout.buffers);
            words.clear();
            for &hole in &holes {
                words.extend(
                    buffers.split_off(..usize::from(matches!(hole, Type::Array(_)))).unwrap_or_default(),
                );
                words.extend(rest.split_off(..ItemLayout::words_of(hole)).unwrap_or_default());
            }
            self.with_words(&words).value(form)
        };
        ordinals.map(item).collect()
    }
}
