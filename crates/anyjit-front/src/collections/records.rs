//! Records: the containers with one item of named fields. An object's attributes are one, and so is a dict with constant
//! keys whose values have no common type.
//!
//! A field that the record is not made with is *optional*, and has a tag that is 0 while it is absent. In a dict the tag
//! also counts the keys that have been added, which gives their order. An object's attributes come in with their
//! positions for tags, and those that are added are counted after them.

use anyjit_ir::{Binary, Compare, ContainerOp, Method, Op, Value};

use crate::collections::{containers, items};
use crate::evaluator::{Action, Evaluator};
use crate::flow::branches;
use crate::form::{ContainerKind, Form, Group, Items};
use crate::outcome::Outcome;
use crate::refusal::causes::Cause;
use crate::repeats;
use crate::state::inference::{Mismatch, Origin};
use crate::value::Val;
use crate::value::queries::Container;
use crate::world::Text;

/// Where a field is, and what it holds.
pub(crate) struct Field {
    /// The place of its tag, if it is optional.
    tag: Option<Vec<Value>>,
    places: Vec<Vec<Value>>,
    form: Form,
}

const TAG: Form = Form::Number { dtype: anyjit_ir::DType::I64, python: true };

/// The tags of added attributes count up from here, past any position that an attribute comes in with.
const ADDED_ATTRIBUTES: i64 = 1 << 32;

/// The names and the forms of a record's fields so far.
pub(crate) fn fields_of(ev: &mut Evaluator, record: Container) -> (Vec<Text>, Vec<Form>) {
    match ev.inference.rely_on(record.items) {
        Form::Group(Group::Fields(names), forms) => (names.to_vec(), forms),
        _ => Default::default(),
    }
}

pub(crate) fn field(ev: &mut Evaluator, record: Container, name: &str) -> Option<Field> {
    let (names, forms) = fields_of(ev, record);
    let at = names.iter().position(|own| **own == *name)?;
    let holes: Vec<_> = forms.iter().flat_map(Form::holes).collect();
    let zero = ev.b.int(0);
    let before = forms[..at].iter().map(|form| form.holes().len()).sum::<usize>();
    let mut places =
        items::places(ev, record.handle, zero, &holes)[before..][..forms[at].holes().len()].to_vec();
    let tag = forms[at].if_optional().map(|_| places.remove(0));
    Some(Field { tag, places, form: forms[at].if_optional().unwrap_or(&forms[at]).clone() })
}

impl Field {
    /// An optional field's tag, or else -1.
    pub fn tag(&self, ev: &mut Evaluator) -> Value {
        let Some(place) = &self.tag else { return ev.b.int(-1) };
        ev.b.emit_one(Op::Container(ContainerOp::GetField), place, TAG.holes()[0])
    }

    pub fn is_present(&self, ev: &mut Evaluator) -> Value {
        let tag = self.tag(ev);
        ev.b.compare_with(Compare::Ne, tag, 0)
    }

    /// It must be present.
    pub fn read<'a>(&self, ev: &mut Evaluator<'a>) -> Val<'a> {
        items::read_parts(ev, ContainerOp::GetField, &self.places, &self.form)
    }

    fn set_tag(&self, ev: &mut Evaluator, tag: Value) {
        items::write_parts(ev, ContainerOp::SetField, self.tag.as_slice(), &[tag]);
    }
}

/// A new record with these fields.
pub(crate) fn new_record<'a>(
    ev: &mut Evaluator<'a>,
    kind: ContainerKind,
    origin: Origin,
    fields: &[(Text, Val<'a>)],
) -> Outcome<Val<'a>> {
    let items = ev.inference.variable_at(Origin::of((origin, kind)));
    let made = containers::new_container(ev, kind, items);
    let record = made.as_record().expect("it has just been made");
    let forms = fields.iter().map(|(_, val)| field_form(ev, val)).collect::<Outcome<_>>()?;
    widen(ev, record, fields.iter().map(|(name, _)| name.clone()).collect(), forms)?;

    add_item(ev, record);
    for (name, val) in fields {
        write(ev, record, name, val)?;
    }
    Ok(made)
}

fn add_item(ev: &mut Evaluator, record: Container) {
    let holes: Vec<_> = fields_of(ev, record).1.iter().flat_map(Form::holes).collect();
    let layout = anyjit_ir::ItemLayout::of(&holes);
    let operands = [layout.words, layout.buffers, 0, 1].map(|number| ev.b.int(number as i64));
    containers::method(ev, record.handle, ContainerOp::Method(Method::Insert), &operands);
}

/// A new record of the same type, with what `convert` makes of each field.
pub(crate) fn copy<'a>(
    ev: &mut Evaluator<'a>,
    record: Container,
    convert: &mut Action<'_, 'a>,
) -> Outcome<Val<'a>> {
    let made = containers::new_container(ev, record.kind, record.items);
    let copy = made.as_record().expect("it has just been made");
    add_item(ev, copy);
    for name in fields_of(ev, record).0 {
        let source = field(ev, record, &name).expect("it is one of the fields");
        let is_present = source.is_present(ev);
        branches::choose(ev, is_present, |ev, is_present| {
            if is_present {
                let val = source.read(ev);
                convert(ev, val).and_then(|val| store(ev, copy, &name, &val))?;
                let (target, tag) = (field(ev, copy, &name).expect("it has been stored"), source.tag(ev));
                target.set_tag(ev, tag);
            }
            Ok(Val::None)
        })?;
    }
    let count = containers::method(ev, record.handle, ContainerOp::State, &[]);
    ev.b.effect(Op::Container(ContainerOp::SetState), &[copy.handle, count]);
    Ok(made)
}

/// The dict that is made at a place whose dicts are records.
pub(crate) fn dict_of_pairs<'a>(ev: &mut Evaluator<'a>, origin: Origin, pairs: &Val<'a>) -> Outcome<Val<'a>> {
    let mut fields: Vec<(Text, Val)> = Vec::new();
    let Some(pairs) = pairs.items() else { return refuse_key(ev) };
    for pair in pairs.iter() {
        let Some([Val::Str(name), val]) = pair.items().map(|pair| &pair[..]) else { return refuse_key(ev) };
        match fields.iter_mut().find(|field| field.0 == *name) {
            Some(field) => field.1 = val.clone(),
            None => fields.push((name.clone(), val.clone())),
        }
    }
    new_record(ev, ContainerKind::Record, origin, &fields)
}

pub(crate) fn refuse_key<T>(ev: &Evaluator) -> Outcome<T> {
    let cause =
        "this dict has values of several types, so the keys that are stored to must be constant strings";
    ev.refuse(cause, "keep its values to one type, or write each key out")
}

pub(crate) fn store<'a>(ev: &mut Evaluator<'a>, record: Container, name: &str, val: &Val<'a>) -> Outcome<()> {
    let form = field_form(ev, val)?;
    let (mut names, mut forms) = fields_of(ev, record);
    match names.iter().position(|own| **own == *name) {
        Some(at) => forms[at] = form,
        None => {
            names.push(name.into());
            forms.push(form);
        }
    }
    if let Err(Mismatch(old, new)) = widened(ev, record, names, forms) {
        return ev.refuse_for(Cause::ItemConflict { holder: format!("`{name}`"), types: [old, new] });
    }
    ev.found.changed.push(Form::container(record.kind, Items::Inferred(record.items)));
    write(ev, record, name, val)
}

/// The field must be present.
pub(crate) fn delete(ev: &mut Evaluator, record: Container, name: &str) -> Outcome<()> {
    let (names, forms) = fields_of(ev, record);
    let forms =
        names.iter().zip(forms).map(|(own, form)| if **own == *name { form.optional() } else { form });
    widen(ev, record, names.clone(), forms.collect())?;
    if let Some(field) = field(ev, record, name) {
        let absent = ev.b.int(0);
        field.set_tag(ev, absent);
    }
    Ok(())
}

fn field_form<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Form> {
    if val.same(&Val::Ellipsis) {
        return ev.refuse("`...` cannot be stored here", "store None");
    }
    items::stored_form(ev, val)
}

fn widened(
    ev: &mut Evaluator,
    record: Container,
    names: Vec<Text>,
    forms: Vec<Form>,
) -> Result<(), Mismatch> {
    ev.inference.widen_to_fit(record.items, &Form::Group(Group::Fields(names.into()), forms))
}

fn widen(ev: &mut Evaluator, record: Container, names: Vec<Text>, forms: Vec<Form>) -> Outcome<()> {
    widened(ev, record, names, forms).or_else(|Mismatch(old, new)| {
        ev.refuse_for(Cause::ItemConflict { holder: "one key of this dict".into(), types: [old, new] })
    })
}

/// The record's type must have room for the value.
fn write<'a>(ev: &mut Evaluator<'a>, record: Container, name: &str, val: &Val<'a>) -> Outcome<()> {
    let field = field(ev, record, name).expect("the record has been widened");
    let mut parts = Vec::new();
    repeats::lose_track_of(ev, val);
    items::conform(ev, val, &field.form, &mut parts, &mut None)?;
    items::write_parts(ev, ContainerOp::SetField, &field.places, &parts);
    if field.tag.is_none() {
        return Ok(());
    }
    let count = containers::method(ev, record.handle, ContainerOp::State, &[]);
    let mut next = ev.b.binary_with(Binary::Add, count, 1);
    ev.b.effect(Op::Container(ContainerOp::SetState), &[record.handle, next]);
    if record.kind != ContainerKind::Record {
        next = ev.b.binary_with(Binary::Add, next, ADDED_ATTRIBUTES);
    }
    let old = field.tag(ev);
    let was_present = ev.b.compare_with(Compare::Ne, old, 0);
    let tag = ev.b.select(was_present, old, next);
    field.set_tag(ev, tag);
    Ok(())
}
