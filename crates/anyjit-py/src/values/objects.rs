//! Taking ordinary objects apart. A function's *plan* says which attributes of each class it uses, and how.

use anyjit_front::{ContainerKind, Form, Items, Text};
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyType};
use pyo3::{PyTraverseError, PyVisit, ffi, intern};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::collections::{Described, Lists, fields_form, merge};
use super::layers::{Layer, Peeler, Shape};
use super::places::Place;
use crate::package::refusal;

/// How many instances of one class may be inside each other before all are taken to be linked, as a tree's nodes are.
const MAX_NESTED: usize = 2;

/// How a function's calls pass objects and strings. `_plans.py` makes a new one whenever it learns more.
#[pyclass(frozen, module = "anyjit._core")]
pub struct Plan {
    classes: Vec<ClassPlan>,
    /// A bit for each string outside any container, in order, that the code needs as a constant.
    pub constant_strings: u64,
}

struct ClassPlan {
    class: Py<PyType>,
    plain: Vec<Attribute>,
    /// Those behind the handle, if there is one.
    boxed: Option<Vec<Attribute>>,
    is_linked: bool,
    /// An instance must have no attribute but those that are listed.
    is_whole: bool,
    has_slots: bool,
}

struct Attribute {
    key: Py<PyString>,
    name: Text,
}

/// A class, the names of its plain and its boxed attributes, and whether it is linked and whether whole.
type DescribedClass<'py> = (Bound<'py, PyType>, Vec<String>, Option<Vec<String>>, bool, bool);

#[pymethods]
impl Plan {
    #[new]
    fn new(py: Python, classes: Vec<DescribedClass>, constant_strings: u64) -> PyResult<Self> {
        let attribute =
            |name: String| Attribute { key: PyString::intern(py, &name).unbind(), name: name.into() };
        let attributes = |names: Vec<String>| names.into_iter().map(attribute).collect();
        let mut plans = Vec::new();
        for (class, plain, boxed, is_linked, is_whole) in classes {
            let has_slots = class.hasattr("__slots__")?;
            let (plain, boxed) = (attributes(plain), boxed.map(attributes));
            plans.push(ClassPlan { class: class.unbind(), plain, boxed, is_linked, is_whole, has_slots });
        }
        Ok(Self { classes: plans, constant_strings })
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.classes.iter().try_for_each(|plan| visit.call(&plan.class))
    }
}

/// Where a peeler is among objects that hold each other.
#[derive(Default)]
pub struct Walk<'py> {
    /// The depth and the class of each object around the current value.
    path: Vec<(u32, usize)>,
    /// The linked objects that have been met, by their addresses, and the order in which they were.
    seen: FxHashSet<usize>,
    order: Vec<usize>,
    /// For each linked class or generator function that is being described, the instances that are still to be looked at.
    pub queues: Vec<(usize, Vec<Bound<'py, PyAny>>)>,
    pub is_in_container: bool,
    pub is_in_record: bool,
    pub shared_dicts: Vec<SharedDict>,
    /// If they are wanted, the places that have been read and that Python code could store to.
    pub places: Option<Vec<Place<'py>>>,
}

/// An object's `__dict__` that something else refers to as well, which may be a second way to its attributes.
#[derive(Clone, Copy)]
pub struct SharedDict {
    pub dict: usize,
    pub object: usize,
    /// Whether the call may assign to an attribute of the object.
    pub is_assigned: bool,
}

impl SharedDict {
    pub fn of(object: &Bound<PyAny>, is_assigned: bool) -> PyResult<Option<Self>> {
        // SAFETY: the dict is live. The object has one reference to it, and this function another.
        let dict = dict_of(object)?.filter(|dict| unsafe { ffi::Py_REFCNT(dict.as_ptr()) } > 2);
        Ok(dict.map(|dict| Self { dict: dict.as_ptr().addr(), object: object.as_ptr().addr(), is_assigned }))
    }
}

impl Walk<'_> {
    /// Leaves the objects that are not around a value at this depth.
    pub fn leave(&mut self, depth: u32) {
        self.path.retain(|&(own, _)| own < depth);
    }
}

impl<'py> Peeler<'py> {
    /// Describes a container's items. If it is not to be a container, the objects in it have not been met after all.
    pub fn attempt<T>(
        &mut self,
        describe: impl FnOnce(&mut Self) -> PyResult<Option<T>>,
    ) -> PyResult<Option<T>> {
        let outer = (self.lists, self.parts, self.strings, self.objects.is_in_container);
        let seen = self.objects.order.len();
        self.objects.is_in_container = true;
        if self.lists != Lists::Records {
            self.lists = Lists::Boxed;
        }
        let described = describe(self)?;
        (self.lists, self.parts, self.strings, self.objects.is_in_container) = outer;
        if described.is_none() {
            for address in self.objects.order.drain(seen..) {
                self.objects.seen.remove(&address);
            }
        }
        Ok(described)
    }

    /// The layer of an object whose class is in the plan. A global is known by its identity unless it needs a handle.
    pub(super) fn planned_object(
        &mut self,
        value: &Bound<'py, PyAny>,
        depth: u32,
    ) -> PyResult<Option<Layer<'py>>> {
        let Some(plan) = self.plan.clone() else { return Ok(None) };
        let class = value.get_type_ptr() as usize;
        let Some(plan) = plan.get().classes.iter().find(|own| own.class.as_ptr() as usize == class) else {
            return Ok(None);
        };
        if self.is_for_globals && plan.boxed.is_none() && self.objects.path.is_empty() {
            return Ok(None);
        }
        if !plan.is_linked && self.objects.path.iter().filter(|outer| outer.1 == class).count() == MAX_NESTED
        {
            let error = refusal(
                value.py(),
                "these objects hold each other too deeply",
                "pass them to a compiled function",
            );
            error.value(value.py()).setattr("_linked_class", value.get_type())?;
            return Err(error);
        }
        self.objects.path.push((depth, class));
        let boxed = plan.boxed.as_deref().unwrap_or_default();
        self.objects.shared_dicts.extend(SharedDict::of(value, !boxed.is_empty())?);
        if let Some(places) = &mut self.objects.places {
            let attributes = plan.plain.iter().chain(boxed);
            places.extend(attributes.map(|own| Place::Attribute(value.clone(), own.name.clone())));
        }

        let mut names = SmallVec::new();
        let mut items = Vec::with_capacity(plan.plain.len());
        each_attribute(value, plan, &plan.plain, |name, item| {
            names.push(name.clone());
            items.push(item);
        })?;
        let handle = match &plan.boxed {
            Some(boxed) => {
                self.attempt(|peeler| peeler.describe_handle(value, plan, boxed, depth).map(Some))?
            }
            None => None,
        };
        Ok(Some(Layer::Group(Shape::Attributes(names, handle.map(Box::new)), items)))
    }

    fn describe_handle(
        &mut self,
        value: &Bound<'py, PyAny>,
        plan: &ClassPlan,
        boxed: &[Attribute],
        depth: u32,
    ) -> PyResult<Described<'py>> {
        let mut classes = Vec::new();
        let class = value.get_type_ptr() as usize;
        let items = if !plan.is_linked {
            Items::Known {
                form: self.fields_of(value, plan, boxed, depth, &mut classes)?.into(),
                declared: false,
            }
        } else if !self.objects.seen.insert(value.as_ptr().addr()) {
            Items::Linked(None)
        } else if let Some((_, queue)) = self.objects.queues.iter_mut().find(|own| own.0 == class) {
            self.objects.order.push(value.as_ptr().addr());
            queue.push(value.clone());
            Items::Linked(None)
        } else {
            self.objects.order.push(value.as_ptr().addr());
            self.objects.queues.push((class, vec![value.clone()]));
            let mut item = Form::UNKNOWN;
            while let Some(next) = self.objects.queues.last_mut().and_then(|(_, queue)| queue.pop()) {
                let Some(merged) = merge(item, self.fields_of(&next, plan, boxed, depth, &mut classes)?)
                else {
                    let cause =
                        format!("an attribute of {} has values of several types", value.get_type().name()?);
                    return Err(refusal(
                        value.py(),
                        &cause,
                        "give it one type in all the instances, or None",
                    ));
                };
                item = merged;
            }
            self.objects.queues.pop();
            Items::Linked(Some(item.into()))
        };
        Ok(Described { form: Form::container(ContainerKind::Attributes, items), classes })
    }

    fn fields_of(
        &mut self,
        value: &Bound<'py, PyAny>,
        plan: &ClassPlan,
        boxed: &[Attribute],
        depth: u32,
        classes: &mut Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Form> {
        if plan.is_whole {
            check_is_whole(value, boxed)?;
        }
        let mut fields = Vec::with_capacity(boxed.len());
        each_attribute(value, plan, boxed, |name, item| fields.push((name.clone(), item)))?;
        // A copy gets its attributes in the order of the fields.
        if plan.is_whole
            && let Some(dict) = dict_of(value)?
        {
            fields.sort_by_key(|(name, _)| position_in(&dict, name));
        }
        let was_in_record = std::mem::replace(&mut self.objects.is_in_record, true);
        let form = fields_form(fields, self, depth, classes)?;
        self.objects.is_in_record = was_in_record;
        form.or_else(|name| {
            let cause = format!(
                "`{name}` of this {} may be assigned or shared, and has a value that cannot be",
                value.get_type().name()?
            );
            Err(refusal(value.py(), &cause, "give a list's items one type, or make a tuple of them"))
        })
    }
}

/// Fails, with what the plan must learn, if an object has an attribute that is not among these.
fn check_is_whole(value: &Bound<PyAny>, attributes: &[Attribute]) -> PyResult<()> {
    let Some(dict) = dict_of(value)? else { return Ok(()) };
    let is_known = |key: Bound<PyAny>| attributes.iter().any(|own| key.eq(&own.key).unwrap_or(false));
    if dict.keys().into_iter().all(is_known) {
        return Ok(());
    }
    let error = refusal(value.py(), "this object has attributes that a copy would lose", "build the copy");
    error.value(value.py()).setattr("_attributes_of", (value.get_type(), dict.keys()))?;
    Err(error)
}

/// Visits those of these attributes that an object has of its own.
impl Plan {
    /// One that leaves out some attributes of each class, and so does not lead to what those hold.
    pub fn without(
        &self,
        py: Python,
        names_of: impl Fn(&Py<PyType>) -> PyResult<Vec<String>>,
    ) -> PyResult<Self> {
        let mut classes = Vec::new();
        for own in &self.classes {
            let left_out = if own.is_whole { Vec::new() } else { names_of(&own.class)? };
            let others = |all: &Vec<Attribute>| {
                let kept = all.iter().filter(|each| !left_out.iter().any(|name| **name == *each.name));
                kept.map(|each| Attribute { key: each.key.clone_ref(py), name: each.name.clone() }).collect()
            };
            let (plain, boxed) = (others(&own.plain), own.boxed.as_ref().map(others));
            classes.push(ClassPlan { class: own.class.clone_ref(py), plain, boxed, ..*own });
        }
        Ok(Self { classes, constant_strings: self.constant_strings })
    }
}

fn each_attribute<'py>(
    value: &Bound<'py, PyAny>,
    plan: &ClassPlan,
    attributes: &[Attribute],
    mut visit: impl FnMut(&Text, Bound<'py, PyAny>),
) -> PyResult<()> {
    let dict = dict_of(value)?;
    for Attribute { key, name } in attributes {
        if let Some(item) = find_own(value, dict.as_ref(), key.bind(value.py()), plan.has_slots)? {
            visit(name, item);
        }
    }
    Ok(())
}

/// An attribute that is in an object's dict or in one of its slots.
pub fn own_attribute<'py>(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
    find_own(value, dict_of(value)?.as_ref(), &PyString::new(value.py(), name), true)
}

pub fn dict_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyDict>>> {
    // SAFETY: the class of a live object is a live type.
    if unsafe { (*value.get_type_ptr()).tp_dictoffset } == 0 {
        return Ok(None);
    }
    // SAFETY: the object is live and has room for a dict, and the result is a new reference.
    let dict = unsafe {
        Bound::from_owned_ptr_or_err(
            value.py(),
            ffi::PyObject_GenericGetDict(value.as_ptr(), std::ptr::null_mut()),
        )
    };
    Ok(dict?.cast_into().ok())
}

pub fn position_in(dict: &Bound<PyDict>, name: &str) -> Option<usize> {
    dict.iter().position(|(key, _)| key.cast::<PyString>().is_ok_and(|key| key == name))
}

fn find_own<'py>(
    value: &Bound<'py, PyAny>,
    dict: Option<&Bound<'py, PyDict>>,
    key: &Bound<'py, PyString>,
    may_be_slot: bool,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = value.py();
    let found = dict.map(|dict| dict.get_item(key)).transpose()?.flatten();
    if found.is_some() || !may_be_slot {
        return Ok(found);
    }
    let is_slot = |member: &Bound<PyAny>| member.get_type_ptr() == &raw mut ffi::PyMemberDescr_Type;
    let Some(slot) = value.get_type().getattr_opt(key)?.filter(is_slot) else { return Ok(None) };
    match slot.call_method1(intern!(py, "__get__"), (value,)) {
        Err(error) if error.is_instance_of::<PyAttributeError>(py) => Ok(None),
        found => found.map(Some),
    }
}

/// `object.__setattr__`, or with no value `object.__delattr__`. The class's own have run in compiled code.
pub fn set_own_attribute(object: &Bound<PyAny>, name: &str, value: Option<&Bound<PyAny>>) -> PyResult<()> {
    let key = PyString::intern(object.py(), name);
    // A `structref` has its fields there, behind properties of the same names.
    if let (Some(value), Some(dict)) = (value, dict_of(object)?)
        && dict.contains(&key)?
    {
        return dict.set_item(key, value);
    }
    let value = value.map_or(std::ptr::null_mut(), Bound::as_ptr);
    // SAFETY: all three are live, but for a null value, which asks for deletion.
    match unsafe { ffi::PyObject_GenericSetAttr(object.as_ptr(), key.as_ptr(), value) } {
        0 => Ok(()),
        _ => Err(PyErr::fetch(object.py())),
    }
}
