//! Forms of Python values, and forms as the nested tuples that the Python half of the package handles.

use anyjit_front::{Constant, ContainerKind, Form, Group, Items};
use anyjit_ir::{ArrayType, DType, Layout};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::world::PyWorld;
use crate::globals::guard::Guard;
use crate::package::unsupported;
use crate::values::collections::Described;
use crate::values::collections::Lists;
use crate::values::derived::is_enum;
use crate::values::layers::{Layer, Leaf, Peeler, Shape};
use crate::values::objects::Plan;
use anyjit_front::Text;

const LAYOUTS: [(&str, Layout); 3] = [("C", Layout::C), ("F", Layout::F), ("A", Layout::Strided)];
/// The layout of a [`Group::Permuted`].
const PERMUTED: &str = "P";
const GROUPS: [(&str, Group); 7] = [
    ("variant", Group::Variant),
    ("tuple", Group::Tuple),
    ("list", Group::List),
    ("slice", Group::Slice),
    ("range", Group::Range { parallel: false }),
    ("method", Group::Method),
    ("subclass", Group::Subclass),
];

/// `lists` is a position in `Lists::ALL`.
#[pyfunction]
#[pyo3(signature = (world, values, lists = 0, plan = None))]
pub fn forms_of<'py>(
    world: Bound<'py, PyAny>,
    values: Vec<Bound<'py, PyAny>>,
    lists: usize,
    plan: Option<Bound<'py, Plan>>,
) -> PyResult<Bound<'py, PyAny>> {
    let world = PyWorld::new(world);
    let mut peeler = Peeler::new(Lists::ALL[lists % Lists::ALL.len()], plan);
    let forms = values
        .iter()
        .map(|value| world.form_of(value, &mut peeler, 0, &mut Vec::new()))
        .collect::<PyResult<Vec<_>>>()?;
    world.forms_to_python(&forms)
}

impl<'py> PyWorld<'py> {
    fn form_of(
        &self,
        value: &Bound<'py, PyAny>,
        peeler: &mut Peeler<'py>,
        depth: u32,
        leaves: &mut Vec<Leaf<'py>>,
    ) -> PyResult<Form> {
        Ok(match peeler.peel(value, depth)? {
            Layer::Container(described) => self.container_form(value, *described, leaves)?,
            Layer::Text(elements) => {
                let is_bytes = elements.ty.dtype == DType::U8;
                leaves.push(Leaf::Array(elements));
                if is_bytes { Form::bytes() } else { Form::string() }
            }
            Layer::Number(number) => {
                leaves.push(Leaf::Number(number));
                Form::Number { dtype: number.dtype, python: number.python }
            }
            Layer::DerivedNumber(number) => {
                leaves.push(Leaf::Number(number));
                let form = Form::DerivedNumber(self.identify(&value.get_type())?, number.dtype);
                if is_enum(&value.get_type())? { form } else { Form::Group(Group::Subclass, vec![form]) }
            }
            Layer::Array(array) => {
                leaves.push(Leaf::Array(array.clone()));
                array.form()
            }
            Layer::None => Form::None,
            Layer::Ellipsis => Form::Ellipsis,
            Layer::Str(text) => Form::Str(text.into()),
            Layer::StrSubclass(text) => Form::Group(Group::Subclass, vec![Form::Str(text.into())]),
            Layer::DType(dtype) => Form::DType(dtype),
            Layer::Object => Form::Object(self.identify(value)?),
            Layer::Group(shape, items) => {
                let mut last = None;
                let group = match shape {
                    Shape::Attributes(names, handle) => {
                        last = handle;
                        Group::Attributes(self.identify(&value.get_type())?, names.into_iter().collect())
                    }
                    Shape::Tuple => Group::Tuple,
                    Shape::List => Group::List,
                    Shape::Slice => Group::Slice,
                    Shape::Range => Group::Range { parallel: false },
                    Shape::Method => Group::Method,
                    Shape::Dict(names) => Group::Dict(names.into_iter().map(Into::into).collect()),
                    Shape::Instance(class) => Group::Instance(self.identify(&class)?),
                };
                let parts = items.iter().map(|item| self.form_of(item, peeler, depth + 1, leaves));
                let mut parts = parts.collect::<PyResult<Vec<_>>>()?;
                parts.extend(last.map(|handle| self.container_form(value, *handle, leaves)).transpose()?);
                Form::Group(group, parts)
            }
        })
    }

    fn container_form(
        &self,
        value: &Bound<'py, PyAny>,
        mut described: Described<'py>,
        leaves: &mut Vec<Leaf<'py>>,
    ) -> PyResult<Form> {
        let objects =
            described.classes.iter().map(|object| self.identify(object)).collect::<PyResult<Vec<_>>>()?;
        described.form.each_object(&mut |object| *object = objects[object.id as usize].clone());
        leaves.push(Leaf::Container(value.clone()));
        Ok(described.form)
    }

    /// What the compiler knows of a value that is taken as fixed, or of the one that a guard has read.
    pub fn constant(&self, found: &Bound<'py, PyAny>) -> PyResult<Constant> {
        if let Ok(guard) = found.cast::<Guard>() {
            return self.guarded_constant(guard.get());
        }
        let mut leaves = Vec::new();
        let form = self.form_of(found, &mut Peeler::for_globals(Lists::Unrolled, None), 0, &mut leaves)?;
        let mut bits = Vec::new();
        for leaf in &leaves {
            match leaf {
                Leaf::Number(number) => bits.extend(number.words().iter().copied().map(Some)),
                Leaf::Container(value) => {
                    let what = format!("a global {} that is read once", value.get_type().name()?);
                    return unsupported(self.py(), &what, "pass it as an argument");
                }
                Leaf::Array(_) => {}
            }
        }
        if leaves.iter().any(|leaf| leaf.as_array().is_some()) || form.any(&is_of_subclass) {
            return Ok(Constant { is_read_only: true, ..self.constant(&self.hold(found)?)? });
        }
        Ok(Constant { form, bits, label: None, is_read_only: false })
    }

    fn guarded_constant(&self, guard: &Guard) -> PyResult<Constant> {
        let (Some(value), Some(contents)) = (&guard.value, &guard.contents) else {
            return Err(PyValueError::new_err("a guard of identity has no form"));
        };
        let mut leaves = Vec::new();
        let form = self.form_of(
            value.bind(self.py()),
            &mut Peeler::for_globals(contents.lists, guard.plan(self.py())),
            0,
            &mut leaves,
        )?;
        let mut bits = Vec::new();
        for (leaf, constant) in leaves.iter().zip(&contents.constants) {
            if let Leaf::Number(number) = leaf {
                bits.extend((0..number.words().len()).map(|part| constant.map(|known| known.words()[part])));
            }
        }
        let mut label = None;
        if matches!(form, Form::Group(..)) || contents.constants.iter().any(Option::is_none) {
            label = Some(self.identify(contents.label.bind(self.py()))?);
        }
        let is_read_only = leaves.iter().filter_map(Leaf::as_array).any(|array| array.resident.is_some());
        Ok(Constant { form, bits, label, is_read_only })
    }

    pub fn forms_to_python(&self, forms: &[Form]) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py();
        let names_of = |names: &[Text]| PyTuple::new(py, names.iter().map(|name| &**name));
        let one = |form: &Form| match form {
            Form::None => ("none",).into_bound_py_any(py),
            Form::Ellipsis => ("ellipsis",).into_bound_py_any(py),
            Form::Str(text) => ("str", &**text).into_bound_py_any(py),
            Form::DType(dtype) => ("dtype", dtype.name()).into_bound_py_any(py),
            Form::Object(object) => ("object", object.id).into_bound_py_any(py),
            Form::Number { dtype, python } => ("number", dtype.name(), python).into_bound_py_any(py),
            Form::DerivedNumber(class, dtype) => {
                ("number", dtype.name(), true, class.id).into_bound_py_any(py)
            }
            Form::Array { ty, writable } => {
                ("array", ty.dtype.name(), ty.rank, LAYOUTS[ty.layout as usize].0, writable)
                    .into_bound_py_any(py)
            }
            Form::Group(Group::Permuted, parts) if let [Form::Array { ty, writable }] = parts[..] => {
                ("array", ty.dtype.name(), ty.rank, PERMUTED, writable).into_bound_py_any(py)
            }
            Form::Group(Group::Identified | Group::View | Group::Flagged, _) => {
                self.forms_to_python(std::slice::from_ref(form.without_id()))?.get_item(0)
            }
            Form::Group(Group::Hashed, parts) => self.forms_to_python(&parts[1..])?.get_item(0),
            Form::Group(Group::Symbol | Group::String, _) => ("symbol",).into_bound_py_any(py),
            Form::Group(Group::Bytes, _) => ("bytes",).into_bound_py_any(py),
            Form::Group(Group::Attributes(class, names), parts) => {
                ("object with", self.forms_to_python(parts)?, names_of(names)?, class.id)
                    .into_bound_py_any(py)
            }
            Form::Group(Group::Fields(names), parts) => {
                ("fields", self.forms_to_python(parts)?, names_of(names)?).into_bound_py_any(py)
            }
            Form::Group(Group::Container(kind, items), _) => {
                let item = form.item().filter(|item| **item != Form::UNKNOWN);
                let item = item
                    .map(|item| self.forms_to_python(std::slice::from_ref(item))?.get_item(0))
                    .transpose()?;
                let class = if matches!(items, Items::Linked(_)) { "linked" } else { "container" };
                (class, kind.name(), item, matches!(items, Items::Known { declared: true, .. }))
                    .into_bound_py_any(py)
            }
            Form::Group(Group::Instance(class), items) => {
                ("instance", self.forms_to_python(items)?, class.id).into_bound_py_any(py)
            }
            Form::Group(Group::Dict(names), items) => {
                ("dict", self.forms_to_python(items)?, names_of(names)?).into_bound_py_any(py)
            }
            Form::Group(group, items) => {
                let name = GROUPS.iter().find(|(_, known)| known == group).map_or("text", |(name, _)| name);
                (name, self.forms_to_python(items)?).into_bound_py_any(py)
            }
            Form::Union(forms) => ("union", self.forms_to_python(forms)?).into_bound_py_any(py),
            Form::Choice(forms) => ("choice", self.forms_to_python(forms)?).into_bound_py_any(py),
        };
        PyTuple::new(py, forms.iter().map(one).collect::<PyResult<Vec<_>>>()?).map(Bound::into_any)
    }

    pub fn forms_from_python(&self, forms: &Bound<'py, PyAny>) -> PyResult<Vec<Form>> {
        forms.try_iter()?.map(|form| self.form_from_python(&form?)).collect()
    }

    pub fn form_from_python(&self, form: &Bound<'py, PyAny>) -> PyResult<Form> {
        let text = |at| form.get_item(at)?.extract::<String>();
        let bad = || PyValueError::new_err(format!("{form} is not a form"));
        let dtype = || DType::from_name(&text(1)?).ok_or_else(bad);
        let object = |at| self.identify(&self.object(form.get_item(at)?.extract()?)?);
        let names = || {
            PyResult::Ok(form.get_item(2)?.extract::<Vec<String>>()?.into_iter().map(Text::from).collect())
        };
        let group = match &*text(0)? {
            "none" => return Ok(Form::None),
            "ellipsis" => return Ok(Form::Ellipsis),
            "str" => return Ok(Form::Str(text(1)?.into())),
            "dtype" => return dtype().map(Form::DType),
            "object" => return object(1).map(Form::Object),
            "number" if form.len()? == 4 => return Ok(Form::DerivedNumber(object(3)?, dtype()?)),
            "number" => return Ok(Form::Number { dtype: dtype()?, python: form.get_item(2)?.extract()? }),
            "array" => {
                let name = text(3)?;
                let known = LAYOUTS.iter().find(|known| known.0 == name).map(|known| known.1);
                let layout = known.or((name == PERMUTED).then_some(Layout::Strided)).ok_or_else(bad)?;
                let ty = ArrayType { dtype: dtype()?, rank: form.get_item(2)?.extract()?, layout };
                let array = Form::Array { ty, writable: form.get_item(4)?.extract()? };
                return Ok(if known.is_some() { array } else { Form::Group(Group::Permuted, vec![array]) });
            }
            "symbol" => return Ok(Form::string()),
            "bytes" => return Ok(Form::bytes()),
            "linked" => {
                let kind = if text(1)? == "generator" {
                    ContainerKind::Generator
                } else {
                    ContainerKind::Attributes
                };
                let item = Some(form.get_item(2)?).filter(|item| !item.is_none());
                let item = item.map(|item| self.form_from_python(&item).map(Box::new)).transpose()?;
                return Ok(Form::container(kind, Items::Linked(item)));
            }
            "object with" => Group::Attributes(object(3)?, names()?),
            "fields" => Group::Fields(names()?),
            "choice" => return self.forms_from_python(&form.get_item(1)?).map(Form::Choice),
            "union" => return self.forms_from_python(&form.get_item(1)?).map(Form::Union),
            "container" => {
                let name = text(1)?;
                let item = form.get_item(2)?;
                let kind = ContainerKind::ALL.into_iter().find(|kind| kind.name() == name).ok_or_else(bad)?;
                let item = if item.is_none() { Form::UNKNOWN } else { self.form_from_python(&item)? };
                return Ok(Form::container(
                    kind,
                    Items::Known { form: item.into(), declared: form.get_item(3)?.extract()? },
                ));
            }
            "instance" => Group::Instance(object(2)?),
            "dict" => Group::Dict(names()?),
            name => GROUPS.iter().find(|known| known.0 == name).ok_or_else(bad)?.1.clone(),
        };
        Ok(Form::Group(group, self.forms_from_python(&form.get_item(1)?)?))
    }
}

fn is_of_subclass(form: &Form) -> bool {
    matches!(form, Form::Group(Group::Subclass, _))
}

#[pyfunction]
pub fn best_signature<'py>(
    world: Bound<'py, PyAny>,
    signatures: Vec<Bound<'py, PyAny>>,
    forms: Bound<'py, PyAny>,
) -> PyResult<Option<usize>> {
    let world = PyWorld::new(world);
    let signatures =
        signatures.iter().map(|params| world.forms_from_python(params)).collect::<PyResult<Vec<_>>>()?;
    Ok(anyjit_front::best_signature(signatures.iter().map(Vec::as_slice), &world.forms_from_python(&forms)?))
}
