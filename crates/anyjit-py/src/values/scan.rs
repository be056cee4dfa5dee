//! One pass over a call's arguments, which gives a key for their forms and lists their leaves.

use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};

use pyo3::intern;
use pyo3::prelude::*;
use smallvec::SmallVec;

use super::arrays::Array;
use anyjit_device::Kept;
use anyjit_front::Form;

use super::by_reference::{self, ByReference};
use super::collections::{Described, Lists};
use super::layers::{Layer, Leaf, Peeler, Shape, is_random_generator};
use super::objects::Plan;
use super::places::Place;
use crate::device::storage::ResidentArray;

/// What a part of a key stands for.
pub enum Tag {
    Number,
    Array,
    Container,
    None,
    Ellipsis,
    DType,
    Str,
    Object,
    Group,
    Class,
    Context,
    Overlap,
    FloatErrors,
}

pub struct Scan<'py> {
    key: Key,
    leaves: SmallVec<[Leaf<'py>; 8]>,
    pub peeler: Peeler<'py>,
    /// Whether there is another way to pass the same values.
    pub has_lists: bool,
    /// The most strings that an earlier way has met.
    pub strings_before: u32,
    /// Whether there is a record whose fields may be assigned.
    pub has_mutable_records: bool,
    /// Whether there is a dataclass, a named tuple or the like.
    pub has_instances: bool,
    /// The addresses of the lists and dicts that are passed item by item. Those of globals come last.
    unrolled: Vec<usize>,
    /// How many leaves and unrolled lists the arguments have, once globals follow them.
    arguments: Option<(usize, usize)>,
    /// The `np.random.Generator`s, whose locks a call takes.
    pub generators: Vec<Bound<'py, PyAny>>,
    /// The hidden values, if the program may hand back a part of what it is given.
    pub hidden_values: Vec<Bound<'py, PyAny>>,
    /// Whether an array is on a device.
    pub has_residents: bool,
    /// Whether an array or a list that is written is also reached in another way.
    pub overlaps: bool,
    /// Whether compiled code has begun to run on these values.
    pub has_run: Cell<bool>,
    /// Whether a call that has failed took what a signal's handler raised, which a second run would miss.
    pub was_interrupted: Cell<bool>,
    /// If the call may leave arrays on the device, those that are there.
    pub kept: RefCell<Option<Vec<Kept>>>,
}

/// Words that are equal exactly when the forms are. Hashing into a key appends to it.
struct Key(SmallVec<[u64; 32]>);

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        self.0.extend(bytes.chunks(8).map(word));
    }

    fn write_u8(&mut self, number: u8) {
        self.0.push(number.into());
    }

    fn write_usize(&mut self, number: usize) {
        self.0.push(number as u64);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

impl<'py> Scan<'py> {
    #[inline(always)]
    pub fn new(lists: Lists, plan: Option<Bound<'py, Plan>>) -> Self {
        let key = Key(SmallVec::new());
        let leaves = SmallVec::new();
        let peeler = Peeler::new(lists, plan);
        Self {
            key,
            leaves,
            peeler,
            has_lists: false,
            strings_before: 0,
            has_mutable_records: false,
            has_instances: false,
            unrolled: Vec::new(),
            arguments: None,
            generators: Vec::new(),
            hidden_values: Vec::new(),
            has_residents: false,
            overlaps: false,
            has_run: Cell::new(false),
            was_interrupted: Cell::new(false),
            kept: RefCell::new(None),
        }
    }

    pub fn of_global(lists: Lists, plan: Option<Bound<'py, Plan>>) -> Self {
        Self { peeler: Peeler::for_globals(lists, plan), ..Self::new(lists, None) }
    }

    /// Ends the arguments, and drops the globals of any program that has been tried.
    #[inline(always)]
    pub fn begin_globals(&mut self) {
        match self.arguments {
            Some((leaves, unrolled)) => {
                self.leaves.truncate(leaves);
                self.unrolled.truncate(unrolled);
            }
            None => self.arguments = Some((self.leaves.len(), self.unrolled.len())),
        }
    }

    /// Hidden arguments are no part of the key.
    #[inline(always)]
    pub fn add_hidden(&mut self, leaf: Leaf<'py>) {
        self.leaves.push(leaf);
    }

    /// Adds those leaves of a global's own scan whose positions pass a test.
    pub fn take_global(&mut self, global: Self, is_passed: impl Fn(usize) -> bool) {
        self.unrolled.extend(global.unrolled);
        self.generators.extend(global.generators);
        self.peeler.objects.shared_dicts.extend(global.peeler.objects.shared_dicts);
        let passed = global.leaves.into_iter().enumerate().filter(|(at, _)| is_passed(*at));
        self.leaves.extend(passed.map(|(_, leaf)| leaf));
    }

    /// The leaves of the arguments, and those of the globals.
    pub fn split_leaves(&mut self) -> (&mut [Leaf<'py>], &mut [Leaf<'py>]) {
        let count = self.arguments.map_or(self.leaves.len(), |(leaves, _)| leaves);
        self.leaves.split_at_mut(count)
    }

    /// The addresses of the unrolled lists and dicts of the arguments, and those of the globals.
    pub fn unrolled(&self) -> (&[usize], &[usize]) {
        self.unrolled.split_at(self.arguments.map_or(self.unrolled.len(), |(_, unrolled)| unrolled))
    }

    /// Whether one of these addresses is that of a container among the leaves.
    pub fn has_container_among(&self, addresses: &[usize]) -> bool {
        self.leaves.iter().filter_map(Leaf::as_container).any(|own| addresses.contains(&own.as_ptr().addr()))
    }

    #[inline(always)]
    pub fn add(&mut self, value: &Bound<'py, PyAny>) -> PyResult<()> {
        let Some(leaf) = Leaf::if_usual(value) else { return self.add_layers(value, 0) };
        self.add_leaf(leaf);
        Ok(())
    }

    #[inline(always)]
    pub fn add_all(&mut self, py: Python<'py>, values: &[Py<PyAny>]) -> PyResult<()> {
        values.iter().try_for_each(|value| self.add_layers(value.bind(py), 0))
    }

    #[inline(always)]
    pub fn add_leaf(&mut self, leaf: Leaf<'py>) {
        self.key.0.push(leaf.key());
        self.leaves.push(leaf);
    }

    fn add_layers(&mut self, value: &Bound<'py, PyAny>, depth: u32) -> PyResult<()> {
        match self.peeler.peel(value, depth)? {
            Layer::Number(number) => self.add_leaf(Leaf::Number(number)),
            Layer::DerivedNumber(number) => {
                self.add_word(Tag::Class, value.get_type().as_ptr() as usize);
                self.add_leaf(Leaf::Number(number));
            }
            Layer::Array(array) => {
                self.has_residents |= array.resident.is_some();
                self.add_leaf(Leaf::Array(array));
            }
            Layer::Container(described) => {
                // There is no other way to pass a typed container of numbers.
                self.has_lists |= !value.is_instance_of::<ByReference>()
                    || !described.form.item().is_some_and(by_reference::is_plain);
                self.add_container(value, &described);
            }
            Layer::Text(elements) => {
                self.add_word(Tag::Str, usize::MAX);
                self.add_leaf(Leaf::Array(elements));
            }
            Layer::None => self.add_word(Tag::None, 0),
            Layer::Ellipsis => self.add_word(Tag::Ellipsis, 0),
            Layer::DType(dtype) => self.add_word(Tag::DType, dtype as usize),
            Layer::Str(text) => self.add_text(&text),
            Layer::StrSubclass(text) => {
                self.add_word(Tag::Class, 0);
                self.add_text(&text);
            }
            // The function's world keeps each such object alive, so its address stays its own.
            Layer::Object => self.add_word(Tag::Object, value.as_ptr() as usize),
            Layer::Group(Shape::Attributes(names, handle), items) => {
                self.has_mutable_records = true;
                self.add_word(Tag::Group, items.len());
                self.add_word(Tag::Class, value.get_type_ptr() as usize);
                for (name, item) in names.iter().zip(&items) {
                    self.add_text(name);
                    match Leaf::if_usual(item) {
                        Some(leaf) => self.add_leaf(leaf),
                        None => self.add_layers(item, depth + 1)?,
                    }
                }
                if let Some(handle) = handle {
                    // The lists in it are containers whatever the way, but the dicts may be records.
                    self.has_lists |= handle.form.item().is_some_and(|item| item.any(&Form::is_container));
                    self.add_container(value, &handle);
                }
            }
            Layer::Group(shape, items) => {
                self.add_word(Tag::Group, items.len());
                if matches!(shape, Shape::List | Shape::Dict(_)) {
                    self.has_lists = true;
                    self.unrolled.push(value.as_ptr().addr());
                }
                self.has_instances |= matches!(shape, Shape::Instance(_));
                self.has_mutable_records |= self.peeler.is_for_globals
                    && matches!(shape, Shape::Instance(_))
                    && value.get_type().hasattr(intern!(value.py(), "__dataclass_fields__"))?;
                if is_random_generator(value, &shape)? {
                    self.generators.push(value.clone());
                }
                match shape {
                    Shape::Dict(names) => names.iter().for_each(|name| self.add_text(name)),
                    Shape::Instance(class) => self.add_word(Tag::Class, class.as_ptr() as usize),
                    _ => self.add_word(Tag::Class, value.get_type().as_ptr() as usize),
                }
                for item in items.iter() {
                    self.add_layers(item, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn add_container(&mut self, value: &Bound<'py, PyAny>, described: &Described) {
        self.add_leaf(Leaf::Container(value.clone()));
        described.form.hash(&mut self.key);
        for class in described.classes.iter() {
            self.add_word(Tag::Class, class.as_ptr() as usize);
        }
    }

    pub fn add_word(&mut self, tag: Tag, word: usize) {
        self.key.0.extend([tag as u64, word as u64]);
    }

    fn add_text(&mut self, text: &str) {
        self.add_word(Tag::Str, text.len());
        self.key.write(text.as_bytes());
    }

    /// The places that adding some values reads. If that is refused, they are those up to there.
    pub fn places_read_by(&mut self, add: impl FnOnce(&mut Self) -> PyResult<()>) -> Vec<Place<'py>> {
        self.peeler.objects.places = Some(Vec::new());
        let _ = add(self);
        self.peeler.objects.places.take().unwrap_or_default()
    }

    pub fn note_overlap(&mut self) {
        self.overlaps = true;
        self.add_word(Tag::Overlap, 0);
    }

    pub fn key(&self) -> &[u64] {
        &self.key.0
    }

    /// How many strings could be constants, in this way or an earlier one.
    pub fn string_count(&self) -> u32 {
        self.strings_before.max(self.peeler.strings)
    }

    pub fn lists(&self) -> Lists {
        self.peeler.lists
    }

    pub fn leaves(&self) -> &[Leaf<'py>] {
        &self.leaves
    }

    pub fn arrays(&self) -> impl Iterator<Item = &Array<'py>> {
        self.leaves.iter().filter_map(Leaf::as_array)
    }

    /// [`Array::short_row_length`] for each array with several axes among the arguments.
    pub fn row_lengths(&mut self) -> Vec<u32> {
        let arrays = self.split_leaves().0.iter().filter_map(Leaf::as_array);
        arrays.filter(|array| array.ty.rank > 1).map(|array| array.short_row_length().into()).collect()
    }

    pub fn residents(&self) -> Vec<&Bound<'py, ResidentArray>> {
        self.arrays().filter_map(|array| array.resident.as_ref()).collect()
    }
}
