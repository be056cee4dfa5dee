//! Copies Python's lists, dicts and sets into containers for one call. [`assembly`] goes the other way.

mod assembly;

use std::cell::RefCell;
use std::sync::Arc;

use anyjit_front::{ContainerKind, Form, Group, Items, MemberKey, NAN_KEY, ObjectKind};
use anyjit_ir::{Const, DType, ItemLayout, Layout, Type};
use anyjit_runtime::{Buffer, Busy, Container, Heap, KeyMasks, Loan};
use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::arrays::Array;
use super::by_reference::{self, ByReference, InRuntime};
use super::collections::{items_of, kind_of, part_of};
use super::derived::DerivedNumbers;
use super::generators::Suspended;
use super::layers::{Layer, Peeler, is_random_generator};
use super::numbers::Number;
use super::objects::own_attribute;
use super::originals::{Original, Snapshot};
use super::results::{Made, object_of};
use super::text::Arena;
use crate::package::refusal;

pub struct Exchange<'a, 'py> {
    /// The function that is called. Its world has the classes that forms name.
    function: Bound<'py, PyAny>,
    pub heap: RefCell<Heap>,
    /// Every array that was passed in, in the order of their buffers' numbers.
    pub arrays: Vec<Array<'py>>,
    /// The forms that [`Items::Recursive`] refers to.
    recursive: &'a [Form],
    /// The containers of those forms that are still to be copied in, and out. A linked list is too long to recurse on.
    to_copy_in: Vec<usize>,
    to_copy_out: RefCell<Vec<(Buffer, u32)>>,
    text: Arena,
    /// The `np.random.Generator`s that containers hold.
    pub generators: Vec<Bound<'py, PyAny>>,
    /// The Python object for each container that has one.
    objects: RefCell<FxHashMap<Buffer, Bound<'py, PyAny>>>,
    pub made: RefCell<Made<'py>>,
    /// What was passed in, by the address of its Python object.
    originals: FxHashMap<usize, Original<'a, 'py>>,
    /// The objects that have ids, in order. Those in containers come last.
    pub passed: Vec<Py<PyAny>>,
    pub derived: DerivedNumbers<'py>,
    pub terms: Terms<'a>,
    /// What is passed by reference, by the address of its Python object.
    pub lent: FxHashMap<usize, Lent<'a, 'py>>,
    /// The objects for the containers that are private to generators.
    private: RefCell<FxHashMap<Buffer, Bound<'py, PyAny>>>,
    /// One that could not be lent, since another call is changing it.
    pub busy: Option<Bound<'py, ByReference>>,
}

/// What a program does with the containers that may be passed by reference.
#[derive(Clone, Copy, Default)]
pub struct Terms<'a> {
    pub changes_containers: bool,
    pub private_to_generators: &'a [Form],
}

pub struct Lent<'a, 'py> {
    /// It is held so that its address stays its own.
    _object: Bound<'py, ByReference>,
    form: &'a Form,
    loan: Loan,
}

/// An item on its way in.
#[derive(Default)]
pub(super) struct Words {
    pub buffers: SmallVec<[u64; 4]>,
    pub rest: SmallVec<[u64; 16]>,
}

impl Words {
    /// Adds the zeros for something that is absent.
    pub fn skip(&mut self, form: &Form) {
        let layout = ItemLayout::of(&form.holes());
        self.buffers.extend(std::iter::repeat_n(0, layout.buffers));
        self.rest.extend(std::iter::repeat_n(0, layout.words - layout.buffers));
    }

    pub fn move_to(&mut self, item: &mut [u64]) {
        for (slot, word) in item.iter_mut().zip(self.buffers.drain(..).chain(self.rest.drain(..))) {
            *slot = word;
        }
    }
}

/// Where a container's form is in the table, if it is there.
fn table_entry(form: &Form) -> Option<u32> {
    if let Form::Group(Group::Container(_, Items::Recursive(at)), _) = form { Some(*at) } else { None }
}

/// An item's words with each array's buffer in front of its other words, as results have them.
pub(super) fn as_results(item: &[u64], holes: &[Type], words: &mut Vec<u64>) {
    let (mut buffers, mut rest) = item.split_at(holes.iter().filter(|hole| hole.is_array()).count());
    words.clear();
    for &hole in holes {
        words.extend(buffers.split_off(..usize::from(hole.is_array())).unwrap_or_default());
        words.extend(rest.split_off(..ItemLayout::words_of(hole)).unwrap_or_default());
    }
}

pub fn parts_of(form: &Form) -> (ContainerKind, &Form, bool) {
    match form {
        Form::Group(Group::Container(kind, Items::Known { form, declared }), _) => (*kind, form, *declared),
        _ => unreachable!("only containers have items"),
    }
}

pub(super) fn masks_of(py: Python, key: &Form) -> PyResult<KeyMasks> {
    let too_long = || refusal(py, "a key has more than 64 parts", "use a shorter one");
    // SAFETY: a key's text is in its exchange's arena, which lasts as long as the containers. Others have no text.
    Ok(unsafe { KeyMasks::new(key.key_masks().ok_or_else(too_long)?) })
}

fn check_same_form(value: &Bound<PyAny>, form: &Form, other: &Form) -> PyResult<()> {
    if std::ptr::eq(form, other) || form == other {
        return Ok(());
    }
    let cause = format!("one {} is passed twice, and is given items of two types", value.get_type().name()?);
    Err(refusal(value.py(), &cause, "pass a copy"))
}

pub(super) fn is_nan(word: u64, dtype: DType) -> bool {
    dtype.is_float() && Const::from_raw(dtype, word).as_f64().is_nan()
}

pub(super) fn out_of_memory() -> PyErr {
    PyMemoryError::new_err("there is no room to copy an argument")
}

impl<'a, 'py> Exchange<'a, 'py> {
    /// It begins with the arrays that are passed outside any container.
    pub fn new(
        function: Bound<'py, PyAny>,
        arrays: Vec<Array<'py>>,
        recursive: &'a [Form],
        passed: Vec<Py<PyAny>>,
    ) -> Self {
        let (heap, generators, objects, made, originals, derived) = Default::default();
        let (to_copy_in, to_copy_out, text) = Default::default();
        Self {
            function,
            heap,
            arrays,
            recursive,
            to_copy_in,
            to_copy_out,
            text,
            generators,
            objects,
            made,
            originals,
            passed,
            derived,
            terms: Terms::default(),
            lent: FxHashMap::default(),
            private: RefCell::default(),
            busy: None,
        }
    }

    /// A reference to the container for a value. One that is passed twice is one container.
    pub fn take_in(&mut self, value: &Bound<'py, PyAny>, form: &'a Form) -> PyResult<Buffer> {
        let buffer = self.container_for(value, form)?;
        while let Some(address) = self.to_copy_in.pop() {
            self.copy_in(address)?;
        }
        Ok(buffer)
    }

    fn container_for(&mut self, value: &Bound<'py, PyAny>, form: &'a Form) -> PyResult<Buffer> {
        let part = part_of(value)?;
        let address = part.as_ref().map_or(value.as_ptr() as usize, |part| part.key);
        let known = table_entry(form).map_or(form, |at| &self.recursive[at as usize]);
        let by_reference = value.cast::<ByReference>().ok();
        let is_new = !self.originals.contains_key(&address) && !self.lent.contains_key(&address);
        if let Some(object) = by_reference.filter(|_| is_new) {
            self.lend(object, known)?;
        }
        if let Some(lent) = self.lent.get(&address) {
            return check_same_form(value, lent.form, known).map(|()| lent.loan.buffer());
        }
        if is_new {
            let buffer = self.heap.get_mut().new_container().ok_or_else(out_of_memory)?;
            let object = by_reference.map_or(Ok(value.clone()), |own| own.get()._own(value.py()))?;
            let object = part.map_or(object, |part| part.target);
            let is_private = value.is_exact_instance_of::<ByReference>();
            // A generator is made anew after each step.
            if parts_of(known).0 != ContainerKind::Generator {
                self.objects.get_mut().insert(buffer, if is_private { &object } else { value }.clone());
            }
            self.originals.insert(address, Original::new(object, buffer, known));
            match table_entry(form) {
                Some(_) => self.to_copy_in.push(address),
                None => self.copy_in(address)?,
            }
        }
        let original = &self.originals[&address];
        check_same_form(value, original.form, known)?;
        // SAFETY: the exchange keeps the first reference, so the container is live.
        unsafe { original.buffer.retain() };
        Ok(original.buffer)
    }

    /// Has the call use a container's own memory, if its items can be there with just this form.
    fn lend(&mut self, object: &Bound<'py, ByReference>, form: &'a Form) -> PyResult<()> {
        let (own, item) = (object.get(), parts_of(form).1);
        if !by_reference::is_plain(item) {
            return self.check_is_free(object);
        }
        let is_private = object.is_exact_instance_of::<ByReference>();
        let is_usable = |items: &Arc<InRuntime>| {
            items.item == *item && !matches!(items.lend(self.terms.changes_containers), Err(Busy::Readers))
        };
        let items = match own.runtime_items().filter(is_usable) {
            Some(items) => Some(items),
            None => {
                self.check_is_free(object)?;
                own.move_to_runtime(object.py(), |plain| {
                    let Some(mut container) = self.lasting_copy(plain, form)? else { return Ok(None) };
                    if own.kind == ContainerKind::List && !is_private {
                        container.state = Container::TYPED_LIST;
                    }
                    InRuntime::new(container, item.clone()).map(Some)
                })?
            }
        };
        let Some(items) = items else { return Ok(()) };
        let Ok(loan) = items.lend(self.terms.changes_containers) else { return self.check_is_free(object) };
        if is_private { &mut self.private } else { &mut self.objects }
            .get_mut()
            .insert(loan.buffer(), object.clone().into_any());
        self.lent.insert(object.as_ptr() as usize, Lent { _object: object.clone(), form, loan });
        Ok(())
    }

    /// Fails if a call is changing a container. Waiting here, with other loans, could deadlock.
    fn check_is_free(&mut self, object: &Bound<'py, ByReference>) -> PyResult<()> {
        if object.get().runtime_items().is_none_or(|items| items.lend(false).is_ok()) {
            return Ok(());
        }
        self.busy = Some(object.clone());
        Err(PyValueError::new_err("a container is in use"))
    }

    /// A copy of a plain list, dict or set that can outlive the call, if no item would change.
    fn lasting_copy(&mut self, plain: &Bound<'py, PyAny>, form: &'a Form) -> PyResult<Option<Container>> {
        let (kind, item, is_declared) = parts_of(form);
        let entries = items_of(plain, kind)?;
        // With no items and no declaration, it may yet be given any.
        if entries.is_empty() && !is_declared {
            return Ok(None);
        }
        for entry in &entries {
            if !by_reference::has_form(entry, item)? {
                return Ok(None);
            }
        }
        let mut container = Container::default();
        container.lay_out(ItemLayout::of(&item.holes()).words, 0);
        self.copy_items(plain.py(), &entries, kind, item, &mut container)?;
        Ok(Some(container))
    }

    /// Whether the object at this address was taken in, and the call, which has ended, changed it.
    pub fn has_changed(&self, address: usize) -> bool {
        self.originals.get(&address).is_some_and(Original::has_ever_changed)
    }

    /// Whether the object at this address was taken in.
    pub fn has(&self, address: usize) -> bool {
        self.originals.contains_key(&address)
    }

    pub fn originals(&self) -> impl Iterator<Item = &Original<'a, 'py>> {
        self.originals.values()
    }

    /// The plain lists and dicts that have the items of typed ones, and that no scan of the arguments meets.
    pub fn hidden_originals(&self) -> impl Iterator<Item = &Bound<'py, PyAny>> {
        let hidden = self.originals.iter().filter(|&(&address, own)| address != own.object.as_ptr().addr());
        hidden.map(|(_, own)| &own.object).filter(|object| matches!(part_of(object), Ok(None)))
    }

    /// Gives the running call what Python has stored to one of its containers, and says whether that was possible.
    pub fn copy_in_again(&self, object: &Bound<'py, PyAny>) -> PyResult<bool> {
        let address = object.as_ptr().addr();
        let Some(original) = self.originals.get(&address) else { return Ok(false) };
        if original.object.is(object) {
            return original.copy_in_again();
        }
        // A `deque` is made of two lists, which have its address and the next for their keys.
        let Some(marks) = self.originals.get(&(address + 1)).filter(|_| original.has_plain_items()) else {
            return Ok(false);
        };
        for item in object.try_iter()? {
            if !by_reference::has_form(&item?, parts_of(original.form).1)? {
                return Ok(false);
            }
        }
        original.object.call_method0("read_again")?;
        Ok(original.copy_in_again()? && marks.copy_in_again()?)
    }

    fn copy_in(&mut self, address: usize) -> PyResult<()> {
        let Original { object, buffer, form, .. } = &self.originals[&address];
        let (value, buffer, (kind, item, _)) = (object.clone(), *buffer, parts_of(form));
        let layout = ItemLayout::of(&item.holes());
        let mut container = Container::default();
        container.lay_out(layout.words, layout.buffers);
        let mut entries = Vec::new();
        if let (ContainerKind::Generator, Form::Group(_, points)) = (kind, item) {
            container = self.generator(&value, points)?;
        } else if kind.has_fields() {
            let mut words = Words::default();
            container.state = self.fill_fields(&value, kind, item, &mut words)?;
            container.insert(0, 1).map_err(|_| out_of_memory())?;
            words.move_to(container.item_mut(0));
        } else {
            entries = items_of(&value, kind)?;
            self.copy_items(value.py(), &entries, kind, item, &mut container)?;
        }
        if kind == ContainerKind::List {
            entries = Vec::new();
            if kind_of(&self.objects.get_mut()[&buffer]).is_some_and(|(_, is_typed)| is_typed) {
                container.state = Container::TYPED_LIST;
            }
        }

        self.originals[&address].snapshot.replace(Snapshot::of(&container, layout.words, entries));
        // SAFETY: the buffer is a container that no code is using yet.
        unsafe { *buffer.container() = container };
        Ok(())
    }

    fn copy_items(
        &mut self,
        py: Python,
        items: &[Bound<'py, PyAny>],
        kind: ContainerKind,
        item: &'a Form,
        container: &mut Container,
    ) -> PyResult<()> {
        let key = match item {
            Form::Group(_, fields) if kind != ContainerKind::List => &fields[0],
            _ => &Form::None,
        };
        let masks = masks_of(py, key)?;
        let key: Vec<Type> =
            key.holes().into_iter().flat_map(|hole| vec![hole; ItemLayout::words_of(hole)]).collect();
        let mut words = Words::default();
        for each in items {
            self.fill(each, item, &mut words)?;
            if words.rest.iter().zip(&key).any(|(&word, hole)| is_nan(word, hole.dtype())) {
                return Err(PyValueError::new_err(NAN_KEY));
            }
            let end = container.len();
            let position = match kind {
                ContainerKind::List => container.insert(end, 1).map(|()| end),
                _ => container.claim(&words.rest[..key.len()], masks),
            };
            words.move_to(container.item_mut(position.map_err(|_| out_of_memory())?));
        }
        Ok(())
    }

    pub(super) fn fill(
        &mut self,
        value: &Bound<'py, PyAny>,
        form: &'a Form,
        words: &mut Words,
    ) -> PyResult<()> {
        let misfit = || {
            Err(PyTypeError::new_err(format!(
                "a container of {form} cannot hold this {}",
                value.get_type().name()?
            )))
        };
        match form {
            Form::Group(Group::Container(kind, _), _) => {
                let generator = value.is_instance_of::<Suspended>().then_some(ContainerKind::Generator);
                if !kind.has_fields() && kind_of(value).map(|own| own.0).or(generator) != Some(*kind) {
                    return misfit();
                }
                let buffer = self.container_for(value, form)?.0 as u64;
                words.buffers.push(buffer);
                words.rest.push(buffer);
                return Ok(());
            }
            Form::Group(Group::String | Group::Bytes, parts) => {
                let Some((array, address, length)) =
                    self.text.add(value, parts[0].holes()[0].dtype(), &mut self.arrays)?
                else {
                    return misfit();
                };
                words.buffers.push(Buffer::of_argument(array).0 as u64);
                words.rest.extend([address as u64, length as u64, 1]);
                return Ok(());
            }
            Form::Group(Group::Attributes(_, names), parts) => {
                for (name, part) in names.iter().zip(parts) {
                    let Some(attribute) = own_attribute(value, name)? else { return misfit() };
                    self.fill(&attribute, part, words)?;
                }
                return parts.get(names.len()).map_or(Ok(()), |handle| self.fill(value, handle, words));
            }
            Form::Group(Group::OneOf(objects), _) => {
                for (tag, object) in objects.iter() {
                    if object_of(&self.function, object.id)?.is(value) {
                        words.rest.push((*tag).into());
                        return Ok(());
                    }
                }
                return misfit();
            }
            Form::Group(Group::Variant, parts) => {
                let members = form.variant_members();
                let Some(own) = self.member_of_variant(value, &members)? else { return misfit() };
                for (at, part) in parts.iter().enumerate() {
                    if at == own { self.fill(value, part, words)? } else { words.skip(part) }
                }
                return Ok(());
            }
            // The scan has found it to be this very one.
            Form::Object(_) | Form::DType(_) | Form::Ellipsis => return Ok(()),
            Form::Union(members) if !members.iter().all(Form::is_scalar) => {
                return self.fill_member(value, members, words)?.map_or_else(misfit, Ok);
            }
            Form::Group(Group::Identified, parts) => {
                self.passed.push(value.clone().unbind());
                words.rest.push(self.passed.len() as u64);
                return self.fill(value, &parts[1], words);
            }
            Form::Group(Group::Hashed, parts) => {
                let layer = Peeler::plain().peel(value, 0)?;
                let (Layer::Number(number) | Layer::DerivedNumber(number)) = layer else { return misfit() };
                if parts[0].number_type().is_none() {
                    words.rest.extend_from_slice(number.view(DType::C128).words());
                }
                words.rest.push(number.low_bits_if_whole());
                return self.fill(value, &parts[1], words);
            }
            Form::Choice(forms) if !forms.is_empty() => {
                let is_present =
                    if forms[0] == Form::None { !value.is_none() } else { !value.is(value.py().Ellipsis()) };
                words.rest.push(is_present.into());
                if is_present {
                    return self.fill(value, &forms[1], words);
                }
                words.skip(&forms[1]);
                return Ok(());
            }
            _ => {}
        }
        let layer = Peeler::plain().peel(value, 0)?;
        if let Layer::DerivedNumber(number) = layer {
            self.derived.add(value, number);
        }
        match (layer, form) {
            (Layer::Number(number) | Layer::DerivedNumber(number), &Form::Number { dtype, .. })
                if dtype.is_complex() || !number.dtype.is_complex() =>
            {
                words.rest.extend_from_slice(number.convert(dtype)?.words());
            }
            (Layer::DerivedNumber(number), Form::DerivedNumber(..)) => {
                words.rest.extend_from_slice(number.words())
            }
            (Layer::Number(number) | Layer::DerivedNumber(number), Form::Union(members)) => {
                let Some(tag) = self.member_for(value, number, members)? else { return misfit() };
                words.rest.push(tag as u64);
                for dtype in Form::slots(members).iter().filter_map(Form::number_type) {
                    words.rest.extend_from_slice(number.view(dtype).words());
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
            (
                Layer::Group(shape, items),
                Form::Group(Group::Tuple | Group::Instance(_) | Group::Range { .. }, forms),
            ) if items.len() == forms.len() => {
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

    /// The position of a value's class among a variant's members. Those of one class differ in the attributes that they have.
    fn member_of_variant(&self, value: &Bound<'py, PyAny>, members: &[&Form]) -> PyResult<Option<usize>> {
        let mut fitting = Vec::new();
        for (at, member) in members.iter().enumerate() {
            let (class, names, parts) = match member.without_id() {
                Form::Group(Group::Attributes(class, names), parts) => (class, &names[..], parts),
                Form::Group(Group::Instance(class), parts) => (class, &[][..], parts),
                _ => continue,
            };
            let mut fits = object_of(&self.function, class.id)?.is(value.get_type());
            for name in names {
                fits = fits && own_attribute(value, name)?.is_some();
            }
            fitting.extend(fits.then_some((parts.len(), at)));
        }
        let is_object = |member: &&Form| member.member_key() == Some(MemberKey::Objects);
        Ok(fitting.into_iter().max().map(|(_, at)| at).or(members.iter().position(is_object)))
    }

    /// Fills a union that has arrays among its members, unless the value is none of them.
    fn fill_member(
        &mut self,
        value: &Bound<'py, PyAny>,
        members: &'a [Form],
        words: &mut Words,
    ) -> PyResult<Option<()>> {
        let tag = match Peeler::plain().peel(value, 0)? {
            Layer::Number(number) => self.member_for(value, number, members)?,
            Layer::Array(array) => members.iter().position(|member| {
                matches!(member, Form::Array { ty, .. } if (ty.dtype, ty.rank) == (array.ty.dtype, array.ty.rank))
            }),
            _ => None,
        };
        let Some(tag) = tag else { return Ok(None) };
        words.rest.push(tag as u64);
        let own = Form::slots(&members[tag..=tag]);
        for slot in Form::slots(members) {
            if slot == own[0] { self.fill(value, &members[tag], words)? } else { words.skip(&slot) }
        }
        Ok(Some(()))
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

    /// Runs `action` while the call is still running, and forgets the objects that it has made.
    pub fn in_passing<T>(&self, action: impl FnOnce() -> T) -> T {
        let objects = self.objects.borrow().clone();
        let outcome = action();
        drop((self.objects.replace(objects), self.made.take(), self.to_copy_out.take()));
        outcome
    }
}
