//! Moving items in and out of containers, as words in the runtime's layout.

use anyjit_ir::{Binary, ContainerOp, DType, ItemLayout, Layout, Method, Op, Type, Value};

use super::containers::Container;
use crate::collections::inference::Mismatch;
use crate::evaluator::{Evaluator, Outcome};
use crate::unions::Union;
use crate::value::Val;
use crate::{Form, Group};

impl<'a> Evaluator<'a> {
    /// The form of something that is to be kept in a container.
    pub fn stored_form(&mut self, val: &Val<'a>) -> Outcome<Form> {
        let form = self.stored_form_without_id(val)?;
        Ok(if self.id_of(val).is_some() { form.identified() } else { form })
    }

    fn stored_form_without_id(&mut self, val: &Val<'a>) -> Outcome<Form> {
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
    pub fn item_form(&mut self, item: &Val<'a>) -> Outcome<Form> {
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

    /// The form in which a container keeps its items.
    pub fn layout_of(&mut self, container: Container) -> Form {
        self.inference.rely_on(container.items).laid_out_in(container.kind)
    }

    /// Widens a container's type for an item. Gives that type, and the item's parts in it.
    pub fn admit(&mut self, container: Container, item: &Val<'a>) -> Outcome<(Form, Vec<Value>)> {
        let form = self.item_form(item)?;
        self.lose_track_of(item);
        if let Err(Mismatch(old, new)) = self.inference.admit(container.items, &form) {
            let cause = format!("this {} cannot hold both {old} and {new}", container.kind.name());
            return self.refuse(cause, "keep its items to one type, or use a tuple");
        }
        let (form, mut parts) = (self.layout_of(container), Vec::new());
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
            (_, Form::Group(Group::Identified, forms)) => {
                parts.push(self.id_or_zero(Some(val)));
                self.conform(val, &forms[1], parts, is_exact)?;
            }
            (Val::Number(_) | Val::Union(_), Form::Group(Group::Hashed, forms)) => {
                match forms[0] {
                    Form::Number { .. } => self.conform(val, &forms[0], parts, is_exact)?,
                    _ => self.with_each(val, &mut Self::hashed_number)?.flatten(&mut self.b, parts),
                }
                match is_exact {
                    Some(_) => parts.extend(forms[1].holes().into_iter().map(|ty| self.placeholder(ty))),
                    None => self.conform(val, &forms[1], parts, is_exact)?,
                }
            }
            (Val::Number(_) | Val::Union(_), _) if let Some(dtype) = form.number_type() => match is_exact {
                Some(is_exact) => {
                    let mut found = Vec::new();
                    self.with_each(val, &mut |this, val| this.as_key(&val, dtype))?
                        .flatten(&mut self.b, &mut found);
                    *is_exact = self.b.and(*is_exact, found[0]);
                    parts.extend(&found[1..]);
                }
                None => parts.extend(self.adapt_each(val, dtype)?.parts()),
            },
            (_, Form::Union(members)) if let Some(union) = Union::of(val, &mut self.b) => {
                union.flatten_as(members, &mut self.b, parts)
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
                self.show_order(array.value);
                if ty.layout == Layout::Strided {
                    self.forget_order(array.value);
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

    pub fn word_of(&mut self, scalar: Value) -> Value {
        let bits = match self.b.dtype(scalar) {
            DType::F64 => self.b.emit_one(Op::Bitcast, &[scalar], Type::INDEX),
            DType::F32 => self.b.emit_one(Op::Bitcast, &[scalar], Type::Scalar(DType::U32)),
            _ => scalar,
        };
        self.b.cast(bits, DType::I64)
    }

    /// Calls a method that adds an item with these parts, and so must know their layout.
    pub fn make_room(&mut self, handle: Value, method: Method, parts: &[Value], operands: &[Value]) -> Value {
        let layout = ItemLayout::of(&self.b.types_of(parts));
        let sizes = [layout.words, layout.buffers].map(|size| self.b.int(size as i64));
        self.method(handle, ContainerOp::Method(method), &[&sizes, operands].concat())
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

    pub fn write_item(&mut self, handle: Value, position: Value, parts: &[Value]) {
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
        let item = Val::from_form(form, &mut self.b, &mut |b, ty| {
            let (get, place) =
                (Op::Container(ContainerOp::Get), places.next().expect("each hole has a place"));
            let Type::Scalar(dtype) = ty else { return b.emit_one(get, &place, ty) };
            let word = b.emit_one(get, &place, Type::INDEX);
            let bits = if dtype == DType::F32 { b.cast(word, DType::U32) } else { word };
            if dtype.is_float() { b.emit_one(Op::Bitcast, &[bits], ty) } else { b.cast(bits, dtype) }
        });
        self.detach_ids(&item)
    }
}
