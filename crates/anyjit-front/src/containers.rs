//! Containers: moving items in and out of them. `anyjit/lib/python/containers.py` gives them Python's methods.

use anyjit_ir::{
    Binary, Compare, Const, ContainerOp, DType, Exit, HANDLE, ItemLayout, Layout, Op, Type, Value,
};

use crate::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::inference::Mismatch;
use crate::value::{Array, Number, Val};
use crate::{ContainerKind, Form, Group, Items, Text, symbol};

const ASKS: [&str; 3] = ["position", "last_position", "identity"];
const CHANGES: [&str; 3] = ["remove", "clear", "discard"];

#[derive(Clone, Copy)]
pub(crate) struct Container {
    pub kind: ContainerKind,
    /// The variable for the type of its items.
    pub items: u32,
    pub handle: Value,
}

impl Val<'_> {
    pub fn as_container(&self) -> Option<Container> {
        let Self::Group(Group::Container(kind, Items::Inferred(items)), parts) = self else { return None };
        let Self::Array(handle) = parts[0] else { return None };
        Some(Container { kind: *kind, items: *items, handle: handle.value })
    }

    /// Whether it is a list, dict or set that is a container, or a view of such a dict.
    pub fn is_collection(&self) -> bool {
        self.as_container().is_some_and(|container| container.kind != ContainerKind::Generator)
            || matches!(self, Self::Group(Group::Instance(class), _) if &*class.name == crate::generators::DEFERRED)
    }

    /// Whether it is a structured array or one of its records.
    pub fn is_record(&self) -> bool {
        matches!(self, Self::Group(Group::Instance(class), _) if class.name.starts_with("anyjit._compiler._records."))
    }

    pub fn is_string(&self) -> bool {
        matches!(self, Self::Str(_) | Self::Group(Group::Symbol, _))
    }
}

impl<'a> Evaluator<'a> {
    pub fn container_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        let container = args.first().and_then(Val::as_container);
        Ok(Some(match (name, container, args) {
            ("new_container", _, [Val::Str(kind), sample @ ..]) => {
                let Some(kind) = ContainerKind::ALL.into_iter().find(|known| known.name() == &**kind) else {
                    return Ok(None);
                };
                let items = match sample {
                    [sample] => self.item_form(sample).map(|form| self.inference.declared(form))?,
                    _ => self.inference.variable_at(self.origin_at(self.frame().at)),
                };
                self.new_container(kind, items)
            }
            ("is_container", _, [_]) => self.bool(container.is_some()),
            ("boxed", Some(_), [val]) => val.clone(),
            ("boxed", None, [val]) if val.as_unboxed().is_some() => return self.refuse_unboxed(val),
            ("length", Some(container), [_]) if container.kind != ContainerKind::Generator => {
                Val::int(self.length_of(container))
            }
            ("length", None, [view]) if view.is_collection() => {
                let items = self.iterable(view.clone())?;
                self.call_named("builtins.len", Arguments::of([items]))?
            }
            ("state_of", Some(container), [_]) => {
                Val::int(self.method(container.handle, ContainerOp::State, &[]))
            }
            ("is_typed", Some(container), [_]) => {
                let is_typed = self.inference.rely_on(container.items) != Form::UNKNOWN;
                self.bool(is_typed)
            }
            ("sample_of", Some(container), [_]) => {
                let form = self.inference.rely_on(container.items);
                let mut parts = Vec::new();
                for ty in form.holes() {
                    let is_handle = ty == Type::Array(HANDLE);
                    parts.push(if is_handle {
                        self.b.emit_one(Op::Container(ContainerOp::New), &[], ty)
                    } else {
                        self.placeholder(ty)
                    });
                }
                let mut parts = parts.into_iter();
                Val::from_form(&form, &mut self.b, &mut |_, _| parts.next().expect("each hole has a part"))
            }
            ("item_at", Some(container), [_, position]) => {
                let (form, position) = (self.inference.rely_on(container.items), self.index_value(position)?);
                if form == Form::UNKNOWN {
                    return Err(Stop::Left(Exit::Unreachable));
                }
                self.read_item(container.handle, position, &form)
            }
            ("store_at" | "insert_at", Some(container), [_, position, item]) => {
                let (position, (_, parts)) = (self.index_value(position)?, self.admit(container, item)?);
                if name == "insert_at" {
                    self.make_room(container.handle, "insert", &parts, &[position]);
                }
                self.write_item(container.handle, position, &parts);
                Val::None
            }
            ("put", Some(container), [_, item]) => {
                let (form, mut parts) = self.admit(container, item)?;
                let key = self.key_of(&form, &mut parts)?;
                let position = self.make_room(container.handle, "claim", &parts, &key);
                self.write_item(container.handle, position, &parts);
                Val::None
            }
            ("find", Some(container), [_, key]) => Val::int(self.find(container, key)?),
            ("method", Some(container), [_, Val::Str(method), operands @ ..]) => {
                let named = |names: &[&'static str]| names.iter().copied().find(|name| *name == &**method);
                let Some(op) =
                    named(&ASKS).map(ContainerOp::Ask).or(named(&CHANGES).map(ContainerOp::Change))
                else {
                    return Ok(None);
                };
                let operands =
                    operands.iter().map(|val| self.index_value(val)).collect::<Outcome<Vec<_>>>()?;
                Val::int(self.method(container.handle, op, &operands))
            }
            ("is_record", _, [val]) => self.bool(val.is_record()),
            ("any_layout", _, [Val::Array(array)]) => {
                let zero = self.b.int(0);
                let args = [vec![array.value, zero], self.b.shape(array.value), self.b.strides(array.value)]
                    .concat();
                let value = self.b.emit_one(Op::Restride, &args, self.b.ty(array.value).with_any_layout());
                Val::Array(Array { value, ..*array })
            }
            _ => return Ok(None),
        }))
    }

    /// Calls one of the functions in the library that give containers their meaning.
    pub fn in_library(&mut self, name: &str, args: impl IntoIterator<Item = Val<'a>>) -> Outcome<Val<'a>> {
        self.call_named(&format!("anyjit.lib.python.containers.{name}"), Arguments::of(args))
    }

    pub fn new_container(&mut self, kind: ContainerKind, items: u32) -> Val<'a> {
        let value = self.b.emit_one(Op::Container(ContainerOp::New), &[], Type::Array(HANDLE));
        let handle = Val::Array(Array { value, writable: self.b.bool(true), frozen: false });
        Val::group(Group::Container(kind, Items::Inferred(items)), [handle])
    }

    pub fn empty_container(&mut self, kind: ContainerKind, range: ruff_text_size::TextRange) -> Val<'a> {
        let items = self.inference.variable_at(self.origin_at(range));
        self.new_container(kind, items)
    }

    pub fn method(&mut self, handle: Value, op: ContainerOp, operands: &[Value]) -> Value {
        self.b.emit_one(Op::Container(op), &[&[handle], operands].concat(), Type::INDEX)
    }

    pub fn length_of(&mut self, container: Container) -> Value {
        let length = self.method(container.handle, ContainerOp::Length, &[]);
        // The builder learns its range from these.
        let length = self.b.binary_with(Binary::Max, length, 0);
        self.b.binary_with(Binary::Min, length, anyjit_ir::Interval::EXTENT.high as i64)
    }

    pub fn symbol_of(&mut self, text: &Text) -> Val<'a> {
        if !self.inference.strings.contains(text) {
            self.inference.strings.push(text.clone());
        }
        let value = self.b.constant(Const::int(DType::U64, symbol(text).into()));
        Val::group(Group::Symbol, [Val::Number(Number::real(DType::U64, false, value))])
    }

    /// The form of something that is to be kept in a container.
    pub fn stored_form(&mut self, val: &Val<'a>) -> Outcome<Form> {
        match val {
            _ if val.as_unboxed().is_some() => self.refuse_unboxed(val),
            Val::Group(Group::Text, _) => {
                self.refuse("text that is formatted at run time cannot be stored", "store the numbers in it")
            }
            Val::Group(group, items) if val.as_container().is_none() && val.form(&self.b).is_some() => {
                let forms = items.iter().map(|item| self.stored_form(item));
                Ok(Form::Group(group.clone(), forms.collect::<Outcome<_>>()?))
            }
            Val::Maybe(maybe) => {
                Ok(Form::Choice(vec![self.stored_form(&maybe.otherwise)?, self.stored_form(&maybe.value)?]))
            }
            _ => val.form(&self.b).map_or_else(
                || {
                    self.refuse(
                        format!("this {} cannot be stored", self.describe(val)),
                        "store numbers, arrays, strings or containers",
                    )
                },
                Ok,
            ),
        }
    }

    /// `stored_form`, with room for any string where it has one.
    fn item_form(&mut self, item: &Val<'a>) -> Outcome<Form> {
        fn generalise(form: &mut Form) {
            match form {
                Form::Str(_) => *form = Form::symbol(),
                Form::Group(_, parts) | Form::Choice(parts) => parts.iter_mut().for_each(generalise),
                _ => {}
            }
        }
        let mut form = self.stored_form(item)?;
        generalise(&mut form);
        Ok(form)
    }

    /// Widens a container's type for an item. Gives that type, and the item's parts in it.
    fn admit(&mut self, container: Container, item: &Val<'a>) -> Outcome<(Form, Vec<Value>)> {
        let form = self.item_form(item)?;
        if let Err(Mismatch(old, new)) = self.inference.admit(container.items, &form) {
            let cause = format!("this {} cannot hold both {old} and {new}", container.kind.name());
            return self.refuse(cause, "keep its items to one type, or use a tuple");
        }
        let (form, mut parts) = (self.inference.rely_on(container.items), Vec::new());
        self.conform(item, &form, &mut parts, &mut None)?;
        Ok((form, parts))
    }

    /// Appends the values that fill a form's holes. With `is_exact`, a number that does not fit clears that.
    pub fn conform(
        &mut self,
        val: &Val<'a>,
        form: &Form,
        parts: &mut Vec<Value>,
        is_exact: &mut Option<Value>,
    ) -> Outcome<()> {
        match (val, form) {
            (Val::Maybe(maybe), Form::Choice(forms))
                if maybe.otherwise.form(&self.b).as_ref() == forms.first() =>
            {
                parts.push(self.b.cast(maybe.present, DType::I64));
                let first = parts.len();
                self.conform(&maybe.value, &forms[1], parts, is_exact)?;
                // Equal keys must have equal words.
                for part in &mut parts[first..] {
                    if let Type::Scalar(dtype) = self.b.ty(*part) {
                        let zero = self.b.zero(dtype);
                        *part = self.b.select(maybe.present, *part, zero);
                    }
                }
            }
            (_, Form::Choice(forms)) if !forms.is_empty() => {
                let is_present = val.form(&self.b).as_ref() != forms.first();
                parts.push(self.b.int(is_present.into()));
                match is_present {
                    true => self.conform(val, &forms[1], parts, is_exact)?,
                    false => parts.extend(forms[1].holes().into_iter().map(|ty| self.placeholder(ty))),
                }
            }
            (Val::Maybe(_), _) => {
                return self.unwrap(val.clone()).and_then(|val| self.conform(&val, form, parts, is_exact));
            }
            (&Val::Number(number), &Form::Number { dtype, .. })
                if number.imag.is_none() || dtype.is_complex() =>
            {
                let converted =
                    if is_exact.is_some() { self.cast(number, dtype) } else { self.adapt(number, dtype)? };
                if let Some(is_exact) =
                    is_exact.as_mut().filter(|_| dtype != number.dtype && !dtype.is_complex())
                {
                    let is_same = self.compare_numbers(Compare::Eq, number, converted)?;
                    *is_exact = self.b.and(*is_exact, is_same);
                }
                parts.extend(converted.parts());
            }
            (Val::Array(array), Form::Array { ty, writable }) => {
                let own = self.b.ty(array.value).array();
                if (own.dtype, own.rank) != (ty.dtype, ty.rank)
                    || ![own.layout, Layout::Strided].contains(&ty.layout)
                {
                    let cause = format!("this container holds only a contiguous {form}");
                    return self.refuse(
                        cause,
                        "declare its arrays with any strides, as in float64[:], or store a copy",
                    );
                }
                if *writable {
                    self.check_writable(*array, "a read-only array cannot be stored among writable ones")?;
                }
                parts.push(array.value);
            }
            (Val::Str(text), Form::Group(Group::Symbol, _)) => {
                self.symbol_of(text).flatten(&mut self.b, parts)
            }
            (Val::Group(Group::Container(..), _), Form::Group(Group::Container(..), _)) => {
                val.flatten(&mut self.b, parts)
            }
            (Val::Group(group, items), Form::Group(other, forms))
                if items.len() == forms.len()
                    && (group == other || val.items().is_some() && is_exact.is_some()) =>
            {
                items
                    .iter()
                    .zip(forms)
                    .try_for_each(|(item, form)| self.conform(item, form, parts, is_exact))?;
            }
            _ if val.form(&self.b).as_ref() == Some(form) => {}
            _ => {
                let cause = format!("this container has {form} here, and not {}", self.describe(val));
                return self.refuse(cause, "keep its keys to one type, and its values to one");
            }
        }
        Ok(())
    }

    /// The words of the key at the start of an item's parts, in which -0.0 becomes 0.0.
    fn key_of(&mut self, item: &Form, parts: &mut [Value]) -> Outcome<Vec<Value>> {
        let Form::Group(_, fields) = item else { unreachable!("the library makes a tuple of each entry") };
        let holes = fields[0].holes();
        if holes.iter().any(|hole| hole.is_array()) {
            return self
                .refuse(format!("{} cannot be a key", fields[0]), "use numbers, strings or tuples of them");
        }
        let word = |part: &mut Value| {
            if self.b.dtype(*part).is_float() {
                *part = self.b.binary_with(Binary::Add, *part, 0);
            }
            self.word_of(*part)
        };
        Ok(parts[..holes.len()].iter_mut().map(word).collect())
    }

    fn find(&mut self, container: Container, key: &Val<'a>) -> Outcome<Value> {
        let (form, missing) = (self.inference.rely_on(container.items), self.b.int(-1));
        let Form::Group(_, fields) = &form else { return Ok(missing) };
        let (mut parts, mut is_exact) = (Vec::new(), Some(self.b.bool(true)));
        self.conform(key, &fields[0], &mut parts, &mut is_exact)?;
        let words = self.key_of(&form, &mut parts)?;
        let position = self.method(container.handle, ContainerOp::Ask("find"), &words);
        Ok(is_exact.map_or(position, |is_exact| self.b.select(is_exact, position, missing)))
    }

    fn word_of(&mut self, scalar: Value) -> Value {
        let bits = match self.b.dtype(scalar) {
            DType::F64 => self.b.emit_one(Op::Bitcast, &[scalar], Type::INDEX),
            DType::F32 => self.b.emit_one(Op::Bitcast, &[scalar], Type::Scalar(DType::U32)),
            _ => scalar,
        };
        self.b.cast(bits, DType::I64)
    }

    /// Calls a method that adds an item with these parts, and so must know their layout.
    pub fn make_room(
        &mut self,
        handle: Value,
        method: &'static str,
        parts: &[Value],
        operands: &[Value],
    ) -> Value {
        let layout = ItemLayout::of(&self.b.types_of(parts));
        let sizes = [layout.words, layout.buffers].map(|size| self.b.int(size as i64));
        self.method(handle, ContainerOp::Change(method), &[&sizes, operands].concat())
    }

    /// For each part of an item, the arguments that say where it is.
    fn places(&mut self, handle: Value, position: Value, types: &[Type]) -> Vec<Vec<Value>> {
        let layout = ItemLayout::of(types);
        let start = self.b.binary_with(Binary::Mul, position, layout.words as i64);
        let (mut buffer, mut word) = (0, layout.buffers);
        let place = |&ty: &Type| {
            let offsets = [word, buffer].into_iter().take(1 + usize::from(ty.is_array()));
            (word, buffer) = (word + ItemLayout::words_of(ty), buffer + usize::from(ty.is_array()));
            [handle]
                .into_iter()
                .chain(offsets.map(|at| self.b.binary_with(Binary::Add, start, at as i64)))
                .collect()
        };
        types.iter().map(place).collect()
    }

    fn write_item(&mut self, handle: Value, position: Value, parts: &[Value]) {
        self.write_changes(handle, position, parts, &[]);
    }

    /// Stores the parts of an item that differ from those that it is known to have.
    pub fn write_changes(&mut self, handle: Value, position: Value, parts: &[Value], old: &[Value]) {
        let places = self.places(handle, position, &self.b.types_of(parts));
        for (at, (mut args, &part)) in places.into_iter().zip(parts).enumerate() {
            if old.get(at) == Some(&part) {
                continue;
            }
            args.push(if self.b.ty(part).is_array() { part } else { self.word_of(part) });
            self.b.effect(Op::Container(ContainerOp::Set), &args);
        }
    }

    pub fn read_item(&mut self, handle: Value, position: Value, form: &Form) -> Val<'a> {
        let mut places = self.places(handle, position, &form.holes()).into_iter();
        Val::from_form(form, &mut self.b, &mut |b, ty| {
            let (get, place) =
                (Op::Container(ContainerOp::Get), places.next().expect("each hole has a place"));
            let Type::Scalar(dtype) = ty else { return b.emit_one(get, &place, ty) };
            let word = b.emit_one(get, &place, Type::INDEX);
            let bits = if dtype == DType::F32 { b.cast(word, DType::U32) } else { word };
            if dtype.is_float() { b.emit_one(Op::Bitcast, &[bits], ty) } else { b.cast(bits, dtype) }
        })
    }

    /// Brings containers or strings that differ to one group, so that they can meet.
    pub fn common_group(&mut self, vals: &[&Val<'a>]) -> Option<Vec<Val<'a>>> {
        if vals.iter().all(|val| val.is_string()) {
            let is_uniform = vals.iter().all(|val| val.same(vals[0]))
                || !vals.iter().any(|val| matches!(val, Val::Str(_)));
            let symbol =
                |val: &&Val<'a>| if let Val::Str(text) = val { self.symbol_of(text) } else { (*val).clone() };
            return (!is_uniform).then(|| vals.iter().map(symbol).collect());
        }
        let Some(first) = vals.iter().find_map(|val| val.as_container()) else {
            return self.as_alternatives(vals);
        };
        vals.iter().for_each(|val| _ = self.ask_for_box(val));
        let all = vals.iter().map(|val| val.as_container().filter(|own| own.kind == first.kind));
        let all =
            all.collect::<Option<Vec<_>>>().filter(|all| all.iter().any(|own| own.items != first.items))?;
        let items =
            all.iter().try_fold(first.items, |items, own| self.inference.unite(items, own.items)).ok()?;
        let regroup = |val: &&Val<'a>| match val {
            Val::Group(_, handle) => {
                Some(Val::Group(Group::Container(first.kind, Items::Inferred(items)), handle.clone()))
            }
            _ => None,
        };
        vals.iter().map(regroup).collect()
    }
}
