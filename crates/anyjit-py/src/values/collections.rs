//! Whether a Python list, dict or set is passed as a container, and the form of its items if so.

use anyjit_front::{ContainerKind, Form, Group, Items, Object, ObjectKind, Text};
use anyjit_ir::{ArrayType, DType, Layout};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple, PyType};

use super::by_reference::ByReference;
use super::layers::{Layer, MAX_DEPTH, MAX_ITEMS, Peeler, Shape};
use crate::compile::world::PyWorld;

/// A flat list up to this long is first tried item by item, which lets loops over it be unrolled.
const SHORT: usize = 8;

/// The ways to pass lists and dicts, in the order in which they are tried.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Lists {
    #[default]
    ShortOnesUnrolled,
    Boxed,
    Unrolled,
    /// As `Boxed`, but each dict with strings for its keys is a record.
    Records,
}

impl Lists {
    pub const ALL: [Self; 4] = [Self::ShortOnesUnrolled, Self::Boxed, Self::Unrolled, Self::Records];
}

/// A container's form, in which each class's number is its position in `classes`.
pub struct Described<'py> {
    pub form: Form,
    pub classes: Vec<Bound<'py, PyAny>>,
}

/// The kind of a list, dict or set, and whether it is one of `anyjit.typed`'s.
pub fn kind_of(value: &Bound<PyAny>) -> Option<(ContainerKind, bool)> {
    if let Ok(own) = value.cast::<ByReference>() {
        return Some((own.get().kind, !value.is_exact_instance_of::<ByReference>()));
    }
    let (kind, is_plain) = if value.is_instance_of::<PyList>() {
        (ContainerKind::List, value.is_exact_instance_of::<PyList>())
    } else if value.is_instance_of::<PyDict>() {
        (ContainerKind::Dict, value.is_exact_instance_of::<PyDict>())
    } else {
        (
            ContainerKind::Set,
            value.is_exact_instance_of::<PySet>() || value.is_exact_instance_of::<PyFrozenSet>(),
        )
    };
    let is_typed = || kind != ContainerKind::Set && value.hasattr("_item_form").unwrap_or(false);
    (is_plain || is_typed()).then_some((kind, !is_plain))
}

/// A list or a dict that the library has made of a `deque`, a `Counter` or the like, as `collections.py` describes.
pub struct Part<'py> {
    /// What tells it from all other containers, in place of an address.
    pub key: usize,
    /// What is read and written back.
    pub target: Bound<'py, PyAny>,
}

pub fn part_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Part<'py>>> {
    let is_subclass = value.is_instance_of::<PyList>() && !value.is_exact_instance_of::<PyList>()
        || value.is_instance_of::<PyDict>() && !value.is_exact_instance_of::<PyDict>();
    let found = if is_subclass { value.getattr_opt(intern!(value.py(), "_part"))? } else { None };
    found.map(|found| found.extract().map(|(key, target)| Part { key, target })).transpose()
}

/// Its items as compiled code sees them.
pub fn items_of<'py>(value: &Bound<'py, PyAny>, kind: ContainerKind) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let tuple = |parts: &[Bound<'py, PyAny>]| PyTuple::new(value.py(), parts).map(Bound::into_any);
    if let Ok(own) = value.cast::<ByReference>() {
        return items_of(&own.get()._read(value.py())?, kind);
    }
    match kind {
        ContainerKind::List => Ok(value.cast::<PyList>()?.iter().collect()),
        ContainerKind::Dict => {
            value.cast::<PyDict>()?.iter().map(|(key, item)| tuple(&[key, item])).collect()
        }
        _ => value.try_iter()?.map(|key| tuple(&[key?])).collect(),
    }
}

/// Its form as a container, unless it is to be passed item by item.
pub fn describe<'py>(
    value: &Bound<'py, PyAny>,
    depth: u32,
    peeler: &mut Peeler<'py>,
) -> PyResult<Option<Described<'py>>> {
    let lists = peeler.lists;
    let is_changed = peeler.objects.is_in_container || peeler.is_for_globals && lists == Lists::Boxed;
    if lists == Lists::Records
        && let Some(record) = peeler.attempt(|peeler| describe_record(value, depth, peeler))?
    {
        return Ok(Some(record));
    }
    match peeler.attempt(|peeler| describe_items(value, depth, lists, peeler))? {
        None if is_changed => peeler.attempt(|peeler| describe_record(value, depth, peeler)),
        described => Ok(described),
    }
}

/// The form of a dict as a record, if its keys are strings and are not too many.
fn describe_record<'py>(
    value: &Bound<'py, PyAny>,
    depth: u32,
    peeler: &mut Peeler<'py>,
) -> PyResult<Option<Described<'py>>> {
    let Some(dict) =
        value.cast_exact::<PyDict>().ok().filter(|dict| dict.len() <= MAX_ITEMS && depth < MAX_DEPTH)
    else {
        return Ok(None);
    };
    let mut fields = Vec::new();
    for (key, item) in dict {
        let Some(name) = key.cast_exact::<PyString>().ok().and_then(|name| name.to_str().ok()) else {
            return Ok(None);
        };
        fields.push((Text::from(name), item));
    }
    let mut classes = Vec::new();
    let Ok(item) = fields_form(fields, peeler, depth, &mut classes)? else { return Ok(None) };
    let form = Form::container(ContainerKind::Record, Items::Known { form: item.into(), declared: false });
    Ok(Some(Described { form, classes }))
}

/// The form of a record's item, or else the name of a field that no record can hold.
pub fn fields_form<'py>(
    fields: Vec<(Text, Bound<'py, PyAny>)>,
    peeler: &mut Peeler<'py>,
    depth: u32,
    classes: &mut Vec<Bound<'py, PyAny>>,
) -> PyResult<Result<Form, Text>> {
    let mut forms = Vec::with_capacity(fields.len());
    for (name, value) in &fields {
        peeler.parts = 0;
        match form_of(value, peeler, depth + 1, classes)? {
            Some(form) => forms.push(form),
            None => return Ok(Err(name.clone())),
        }
    }
    Ok(Ok(Form::Group(Group::Fields(fields.into_iter().map(|(name, _)| name).collect()), forms)))
}

fn describe_items<'py>(
    value: &Bound<'py, PyAny>,
    depth: u32,
    lists: Lists,
    peeler: &mut Peeler<'py>,
) -> PyResult<Option<Described<'py>>> {
    let Some((kind, is_typed)) = kind_of(value).filter(|_| depth < MAX_DEPTH) else { return Ok(None) };
    let known = |form, declared| Form::container(kind, Items::Known { form: Box::new(form), declared });
    if let Some(form) = is_typed
        .then(|| value.getattr(intern!(value.py(), "_item_form")))
        .transpose()?
        .filter(|form| !form.is_none())
    {
        let form = PyWorld::without_objects(value.py()).form_from_python(&form)?;
        return Ok(Some(Described { form: known(form, true), classes: Vec::new() }));
    }
    let is_by_reference = value.is_instance_of::<ByReference>();
    if let Some(items) = value.cast::<ByReference>().ok().and_then(|own| own.get().runtime_items()) {
        // A call may be changing it, and so its length is asked only of one that is known to be free.
        let is_empty = items.lend(false).is_ok_and(|loan| loan.container().is_empty());
        let item = if is_empty && is_typed { Form::UNKNOWN } else { items.item.clone() };
        return Ok(Some(Described { form: known(item, false), classes: Vec::new() }));
    }
    // Lists that hold each other many times over take long to go through.
    value.py().check_signals()?;
    let mut item = Form::UNKNOWN;
    let mut classes = Vec::new();
    let mut number_class = std::ptr::null_mut();
    for each in items_of(value, kind)? {
        // The class of an `int` does not say whether it is signed.
        if each.get_type_ptr() == number_class && !may_be_new_int(&each, &item) {
            continue;
        }
        peeler.parts = 0;
        let form = form_of(&each, peeler, depth + 1, &mut classes)?;
        let Some(merged) = form.and_then(|form| merge(item, form)) else {
            return Ok(None);
        };
        item = merged;
        if matches!(
            item,
            Form::Number { .. } | Form::DerivedNumber(..) | Form::Union(_) | Form::Group(Group::String, _)
        ) {
            number_class = each.get_type_ptr();
        }
    }
    let has_names = matches!(&item, Form::Group(_, pair) if pair.first() == Some(&Form::string()))
        || item == Form::UNKNOWN;
    let can_unroll = !is_typed
        && !is_by_reference
        && (kind == ContainerKind::List || kind == ContainerKind::Dict && has_names);
    let is_nested = item.any(&|part| part.item().is_some());
    let is_unrolled = match lists {
        Lists::ShortOnesUnrolled => value.len()? <= SHORT && !is_nested,
        Lists::Boxed | Lists::Records => false,
        Lists::Unrolled => true,
    };
    Ok((!(can_unroll && is_unrolled)).then(|| Described { form: known(item, false), classes }))
}

fn may_be_new_int(value: &Bound<PyAny>, known: &Form) -> bool {
    let has_signed = known.members().contains(&Form::Number { dtype: DType::I64, python: true });
    value.is_exact_instance_of::<PyInt>() && !(has_signed && value.extract::<i64>().is_ok())
}

fn numbered<'py>(object: Bound<'py, PyAny>, classes: &mut Vec<Bound<'py, PyAny>>) -> Object {
    let at = classes.iter().position(|known| known.is(&object)).unwrap_or_else(|| {
        classes.push(object);
        classes.len() - 1
    });
    Object { id: at as u32, name: "".into(), kind: ObjectKind::Instance }
}

/// An item's form, if a container can hold it.
pub fn form_of<'py>(
    value: &Bound<'py, PyAny>,
    peeler: &mut Peeler<'py>,
    depth: u32,
    classes: &mut Vec<Bound<'py, PyAny>>,
) -> PyResult<Option<Form>> {
    if value.is_exact_instance_of::<PyString>() {
        return Ok(Some(Form::string()));
    }
    Ok(Some(match peeler.peel(value, depth)? {
        Layer::Number(number) => Form::Number { dtype: number.dtype, python: number.python },
        Layer::DerivedNumber(number) => {
            Form::DerivedNumber(numbered(value.get_type().into_any(), classes), number.dtype)
        }
        Layer::Array(array) => array.form(),
        Layer::None => Form::None,
        Layer::Ellipsis if !peeler.objects.queues.is_empty() && depth > 1 => Form::Ellipsis,
        Layer::Text(_) => Form::bytes(),
        Layer::StrSubclass(_) => Form::Group(Group::Subclass, vec![Form::string()]),
        Layer::DType(dtype) if peeler.objects.is_in_record => Form::DType(dtype),
        // A class is the codec of a time, or the like. All the items must have the same one.
        Layer::Object if peeler.objects.is_in_record || depth > 1 && value.is_instance_of::<PyType>() => {
            Form::Object(numbered(value.clone(), classes))
        }
        Layer::Container(described) => renumbered(*described, classes),
        Layer::Group(shape, items) => {
            let mut last = None;
            let group = match shape {
                Shape::Tuple => Group::Tuple,
                Shape::Range => Group::Range { parallel: false },
                Shape::Attributes(names, handle) => {
                    last = handle.map(|handle| renumbered(*handle, classes));
                    Group::Attributes(
                        numbered(value.get_type().into_any(), classes),
                        names.into_iter().collect(),
                    )
                }
                // Only a dataclass of the user's can be in a variant, which goes by the kind.
                Shape::Instance(class)
                    if class.is(value.get_type()) && !value.is_instance_of::<PyTuple>() =>
                {
                    Group::Instance(Object { kind: ObjectKind::Class, ..numbered(class, classes) })
                }
                Shape::Instance(class) => Group::Instance(numbered(class, classes)),
                _ => return Ok(None),
            };
            let forms = items
                .iter()
                .map(|item| form_of(item, peeler, depth + 1, classes))
                .collect::<PyResult<Option<Vec<_>>>>()?;
            return Ok(forms.map(|forms| Form::Group(group, forms.into_iter().chain(last).collect())));
        }
        _ => return Ok(None),
    }))
}

/// A form whose classes are numbered among these.
fn renumbered<'py>(
    Described { mut form, classes: own }: Described<'py>,
    classes: &mut Vec<Bound<'py, PyAny>>,
) -> Form {
    form.each_object(&mut |object| object.id = numbered(own[object.id as usize].clone(), classes).id);
    form
}

fn permuted(array: Form) -> Form {
    Form::Group(Group::Permuted, vec![array])
}

/// A form that stands for both without changing any value.
pub fn merge(a: Form, b: Form) -> Option<Form> {
    Some(match (a, b) {
        (a, b) if a == b || b == Form::UNKNOWN => a,
        (a, b) if a == Form::UNKNOWN => b,
        // A generator keeps an unbound variable as an ellipsis.
        (Form::Ellipsis, other) | (other, Form::Ellipsis) => other.optional(),
        (a, b) if a.if_optional().or(b.if_optional()).is_some() => {
            merge(a.if_optional().unwrap_or(&a).clone(), b.if_optional().unwrap_or(&b).clone())?.optional()
        }
        (Form::Choice(x), Form::Choice(y)) => {
            Form::Choice(vec![Form::None, merge(x[1].clone(), y[1].clone())?])
        }
        (Form::Choice(forms), Form::None) | (Form::None, Form::Choice(forms)) => Form::Choice(forms),
        (Form::None, other) | (other, Form::None) => Form::Choice(vec![Form::None, other]),
        (Form::Choice(mut forms), other) | (other, Form::Choice(mut forms)) => {
            Form::Choice(vec![Form::None, merge(forms.pop()?, other)?])
        }
        (a, b) if let Some(union) = a.union_with(&b) => union,
        (a, b) if let Some(variant) = a.variant_with(&b, |x, y| merge(x.clone(), y.clone()).ok_or(())) => {
            variant.ok()?
        }
        (Form::Array { ty: x, writable }, Form::Array { ty: y, writable: is_other_writable })
            if (x.dtype, x.rank) == (y.dtype, y.rank) =>
        {
            let layout = if x == y { x.layout } else { Layout::Strided };
            let form = Form::Array { ty: ArrayType { layout, ..x }, writable: writable && is_other_writable };
            if x != y && [x.layout, y.layout].contains(&Layout::F) { permuted(form) } else { form }
        }
        (a, b) if a.is_permuted() || b.is_permuted() => {
            permuted(merge(a.without_id().clone(), b.without_id().clone())?.without_id().clone())
        }
        (
            Form::Group(Group::Container(kind, Items::Known { form: x, declared }), _),
            Form::Group(Group::Container(other, Items::Known { form: y, declared: is_other_declared }), _),
        ) if kind == other => Form::container(
            kind,
            Items::Known { form: Box::new(merge(*x, *y)?), declared: declared && is_other_declared },
        ),
        (
            Form::Group(Group::Container(kind, Items::Linked(x)), _),
            Form::Group(Group::Container(_, Items::Linked(y)), _),
        ) => {
            let [x, y] = [x, y].map(|item| item.map_or(Form::UNKNOWN, |item| *item));
            Form::container(kind, Items::Linked(Some(merge(x, y)?.into())))
        }
        (Form::Group(Group::Fields(names), x), Form::Group(Group::Fields(others), y)) => {
            Form::merge_fields((&names, &x), (&others, &y), |x, y| merge(x.clone(), y.clone()).ok_or(()))
                .ok()?
        }
        (subclass @ Form::Group(Group::Subclass, _), plain)
        | (plain, subclass @ Form::Group(Group::Subclass, _))
            if *subclass.without_id() == plain =>
        {
            subclass
        }
        // Only one of them has shadowing attributes.
        (Form::Group(group @ Group::Instance(_), x), Form::Group(other, y))
            if group == other && x.len() != y.len() =>
        {
            let (mut longer, shorter) = if x.len() > y.len() { (x, y) } else { (y, x) };
            let shadowing = longer.pop()?;
            let fields = longer.into_iter().zip(shorter).map(|(x, y)| merge(x, y));
            Form::Group(group, fields.chain([Some(shadowing)]).collect::<Option<_>>()?)
        }
        (Form::Group(group, x), Form::Group(other, y)) if group == other && x.len() == y.len() => {
            Form::Group(group, x.into_iter().zip(y).map(|(x, y)| merge(x, y)).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}
