//! One pass over a call's arguments, which gives a key for their forms and lists their leaves.

use std::hash::{Hash, Hasher};

use pyo3::prelude::*;
use smallvec::SmallVec;

use super::arrays::Array;
use super::collections::Lists;
use super::layers::{Layer, Leaf, Peeler, Shape};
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
}

pub struct Scan<'py> {
    key: Key,
    leaves: SmallVec<[Leaf<'py>; 8]>,
    peeler: Peeler,
    /// Whether there is another way to pass the same values.
    pub has_lists: bool,
    /// Whether an array is on a device.
    pub has_residents: bool,
    /// Whether an array that is written shares memory with another.
    pub overlaps: bool,
}

/// Words that are equal exactly when the forms are. Hashing into a key appends to it.
struct Key(SmallVec<[u64; 12]>);

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        self.0.extend(bytes.chunks(8).map(word));
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

impl<'py> Scan<'py> {
    #[inline(always)]
    pub fn new(lists: Lists) -> Self {
        let (key, leaves, peeler) = (Key(SmallVec::new()), SmallVec::new(), Peeler::new(lists));
        Self { key, leaves, peeler, has_lists: false, has_residents: false, overlaps: false }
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
        let bytes = match &leaf {
            Leaf::Number(number) => {
                [Tag::Number as u8, number.dtype as u8, number.python.into(), 0, 0, 0, 0, 0]
            }
            Leaf::Array(Array { ty, writable, .. }) => {
                [Tag::Array as u8, ty.dtype as u8, (*writable).into(), ty.rank, ty.layout as u8, 0, 0, 0]
            }
            Leaf::Container(_) => [Tag::Container as u8, 0, 0, 0, 0, 0, 0, 0],
        };
        self.key.0.push(u64::from_le_bytes(bytes));
        self.leaves.push(leaf);
    }

    fn add_layers(&mut self, value: &Bound<'py, PyAny>, depth: u32) -> PyResult<()> {
        match self.peeler.peel(value, depth)? {
            Layer::Number(number) => self.add_leaf(Leaf::Number(number)),
            Layer::IntEnum(number) => {
                self.add_word(Tag::Class, value.get_type().as_ptr() as usize);
                self.add_leaf(Leaf::Number(number));
            }
            Layer::Array(array) => {
                self.has_residents |= array.resident.is_some();
                self.add_leaf(Leaf::Array(array));
            }
            Layer::Container(described) => {
                self.has_lists = true;
                self.add_leaf(Leaf::Container(value.clone()));
                described.form.hash(&mut self.key);
                described.classes.iter().for_each(|class| self.add_word(Tag::Class, class.as_ptr() as usize));
            }
            Layer::None => self.add_word(Tag::None, 0),
            Layer::Ellipsis => self.add_word(Tag::Ellipsis, 0),
            Layer::DType(dtype) => self.add_word(Tag::DType, dtype as usize),
            Layer::Str(text) => self.add_text(&text),
            // The function's world keeps each such object alive, so its address stays its own.
            Layer::Object => self.add_word(Tag::Object, value.as_ptr() as usize),
            Layer::Group(shape, items) => {
                self.add_word(Tag::Group, items.len());
                self.has_lists |= matches!(shape, Shape::List | Shape::Dict(_));
                match shape {
                    Shape::Dict(names) => names.iter().for_each(|name| self.add_text(name)),
                    Shape::Instance(class) => self.add_word(Tag::Class, class.as_ptr() as usize),
                    _ => self.add_word(Tag::Class, value.get_type().as_ptr() as usize),
                }
                items.iter().try_for_each(|item| self.add_layers(item, depth + 1))?;
            }
        }
        Ok(())
    }

    pub fn add_word(&mut self, tag: Tag, word: usize) {
        self.key.0.extend([tag as u64, word as u64]);
    }

    fn add_text(&mut self, text: &str) {
        self.add_word(Tag::Str, text.len());
        self.key.write(text.as_bytes());
    }

    pub fn note_overlap(&mut self) {
        self.overlaps = true;
        self.add_word(Tag::Overlap, 0);
    }

    pub fn key(&self) -> &[u64] {
        &self.key.0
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

    pub fn residents(&self) -> Vec<&Bound<'py, ResidentArray>> {
        self.arrays().filter_map(|array| array.resident.as_ref()).collect()
    }
}
