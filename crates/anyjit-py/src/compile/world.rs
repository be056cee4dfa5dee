//! Puts the front end's questions to the package's `World`, and converts the answers.

use std::sync::Arc;

use anyjit_front::{
    self as front, Accepts, Answer, Constant, Definition, Extern, Location, Object, ObjectKind, Options,
    Override, Parallel, Pattern, Patterns, Question, Reading, SourcePosition, Text, Use, World,
};
use anyjit_ir::DType;
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::globals::guard::Guard;

/// What `fastmath` does, by LLVM's names.
const FREEDOMS: [&str; 5] = ["reassoc", "contract", "arcp", "nsz", "afn"];

/// A file's text, which is parsed once however many functions are in it.
#[pyclass(frozen, module = "anyjit._core")]
pub struct SourceFile(Arc<front::SourceFile>);

#[pymethods]
impl SourceFile {
    #[new]
    fn new(path: String, text: String) -> Self {
        Self(Arc::new(front::SourceFile::new(path, text)))
    }
}

/// The function and the line of each call that led somewhere, innermost first.
pub type Trace<'py> = Vec<(Bound<'py, PyAny>, u32)>;

pub struct PyWorld<'py> {
    world: Bound<'py, PyAny>,
    /// An exception such as `KeyboardInterrupt`, which must not become a refusal.
    interruption: Option<PyErr>,
}

impl World for PyWorld<'_> {
    fn ask(&mut self, question: &Question) -> Answer {
        self.answer(question).unwrap_or_else(|error| {
            let py = self.py();
            if !error.is_instance_of::<PyException>(py) {
                self.interruption.get_or_insert(error);
                return Answer::Failed { cause: String::new(), help: String::new() };
            }
            let explained =
                self.world.call_method1("explain", (error.value(py),)).and_then(|pair| pair.extract());
            let (cause, help): (String, Option<String>) =
                explained.unwrap_or_else(|_| (error.to_string(), None));
            Answer::Failed { cause, help: help.unwrap_or_else(|| "mend that error first".into()) }
        })
    }
}

fn dtype(name: &str) -> PyResult<DType> {
    DType::from_name(name).ok_or_else(|| PyValueError::new_err(format!("{name} is not a supported dtype")))
}

fn field<'py, T: for<'a> FromPyObject<'a, 'py>>(record: &Bound<'py, PyAny>, name: &str) -> PyResult<T> {
    record.getattr(name)?.extract().map_err(|error| {
        let error: <T as FromPyObject>::Error = error;
        error.into()
    })
}

impl<'py> PyWorld<'py> {
    pub fn new(world: Bound<'py, PyAny>) -> Self {
        Self { world, interruption: None }
    }

    /// One for converting forms that name no object.
    pub fn without_objects(py: Python<'py>) -> Self {
        Self::new(py.None().into_bound(py))
    }

    pub fn py(&self) -> Python<'py> {
        self.world.py()
    }

    /// Passes on a result that was reached with this world's answers, unless it was interrupted.
    pub fn finish<T>(&mut self, result: T) -> PyResult<T> {
        self.interruption.take().map_or(Ok(result), Err)
    }

    pub fn object(&self, id: u32) -> PyResult<Bound<'py, PyAny>> {
        self.world.getattr("objects")?.get_item(id)
    }

    pub fn trace(&self, trace: &[Location]) -> PyResult<Trace<'py>> {
        trace.iter().map(|location| Ok((self.object(location.function.id)?, location.line))).collect()
    }

    pub fn identify(&self, value: &Bound<'py, PyAny>) -> PyResult<Object> {
        let (id, name, kind, detail): (u32, String, String, Bound<PyAny>) =
            self.world.call_method1("identify", (value,))?.extract()?;
        let kind = match &*kind {
            "function" => ObjectKind::Function,
            "primitive" => ObjectKind::Primitive,
            "ufunc" => ObjectKind::Ufunc { inputs: detail.extract()? },
            "exception" => ObjectKind::ExceptionClass,
            "property" => ObjectKind::Property,
            "class" => ObjectKind::Class,
            "named" => ObjectKind::Named,
            "record" => {
                let (fields, is_tuple): (Vec<String>, bool) = detail.extract()?;
                ObjectKind::RecordClass { fields: fields.into_iter().map(Into::into).collect(), is_tuple }
            }
            "extern" => {
                let (symbol, params, result, device_only): (String, Vec<String>, Option<String>, bool) =
                    detail.extract()?;
                let params = params.iter().map(|name| dtype(name)).collect::<PyResult<_>>()?;
                let result = result.as_deref().map(dtype).transpose()?;
                ObjectKind::Extern(Arc::new(Extern { symbol: symbol.into(), params, result, device_only }))
            }
            _ => ObjectKind::Instance,
        };
        Ok(Object { id, name: name.into(), kind })
    }

    /// A guard that passes the arrays in a value which is taken as fixed.
    pub fn hold(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.world.getattr("reads")?.call_method1("hold", (value,))
    }

    /// The guards of all that the job has read. Those that give these hidden arguments come first, in order.
    pub fn guards(&self, hidden: &[Object], pool: &[Text]) -> PyResult<Vec<Py<Guard>>> {
        let labels = hidden.iter().map(|label| self.object(label.id)).collect::<PyResult<Vec<_>>>()?;
        self.world.getattr("reads")?.call_method1("guards", (labels, pool.concat()))?.extract()
    }

    fn read(&self, question: &Question, reading: &str) -> PyResult<Bound<'py, PyAny>> {
        let (method, owner, name) = match question {
            Question::Global(function, name) => ("global_value", function, name),
            Question::Attribute(object, name) => ("attribute", object, name),
            Question::Member(class, name) => ("member", class, name),
            Question::Default(function, name) => ("default", function, name),
            _ => return Err(PyValueError::new_err("this question is not about a name")),
        };
        self.world.call_method1(method, (owner.id, &**name, reading))
    }

    fn answer(&self, question: &Question) -> PyResult<Answer> {
        let world = &self.world;
        let found = match question {
            Question::Global(..) | Question::Attribute(..) | Question::Member(..) | Question::Default(..) => {
                self.read(question, "current")
            }
            Question::Read(Reading::Once, question) => self.read(question, "once"),
            Question::Read(Reading::Boxed, question) => self.read(question, "boxed"),
            Question::SpecialMethod(class, name) => world.call_method1("special_method", (class.id, &**name)),
            Question::FieldDefault(class, name) => world.call_method1("field_default", (class.id, &**name)),
            Question::Use(owner, wanted) => {
                let (kind, name) = match wanted {
                    Use::Read(name) => ("read", &**name),
                    Use::Assign(name) => ("assign", &**name),
                    Use::Global(name) => ("global", &**name),
                    Use::Identify => ("identify", ""),
                    Use::Box => ("box", ""),
                    Use::Copy => ("copy", ""),
                    Use::Make => ("make", ""),
                };
                world.call_method1("use", (owner.id, kind, name))
            }
            Question::Import(name) => world.call_method1("imported", (&**name,)),
            Question::OptionDefault(name) => world.call_method1("option_default", (&**name,)),
            Question::Generate(generator, forms, names) => {
                let names: Vec<&str> = names.iter().map(|name| &**name).collect();
                world.call_method1("generate", (generator.id, self.forms_to_python(forms)?, names))
            }
            Question::Definition(function) => {
                return self
                    .definition(&world.call_method1("definition", (function.id,))?)
                    .map(|found| Answer::Definition(found.into()));
            }
            Question::Overrides { callee, device, library } => {
                let entries = world.call_method1("overrides", (callee.id, device, library))?;
                return entries
                    .try_iter()?
                    .map(|entry| self.entry(&entry?))
                    .collect::<PyResult<_>>()
                    .map(Answer::Overrides);
            }
        }?;
        Ok(if found.is(world.getattr("MISSING")?) {
            Answer::Missing
        } else {
            Answer::Constant(self.constant(&found)?.into())
        })
    }

    fn constants(&self, dict: &Bound<'py, PyDict>) -> PyResult<Vec<(Text, Constant)>> {
        dict.iter()
            .map(|(name, value)| Ok((name.extract::<String>()?.into(), self.constant(&value)?)))
            .collect()
    }

    fn definition(&self, found: &Bound<'py, PyAny>) -> PyResult<Definition> {
        let source = SourcePosition {
            file: field::<Bound<SourceFile>>(found, "file")?.get().0.clone(),
            name: field::<String>(found, "name")?.into(),
            first_line: field(found, "first_line")?,
            body_start: field(found, "body_start")?,
        };
        let signature = |(params, result): (Bound<'py, PyAny>, Option<Bound<'py, PyAny>>)| {
            Ok((
                self.forms_from_python(&params)?,
                result.map(|result| self.form_from_python(&result)).transpose()?,
            ))
        };
        Ok(Definition {
            source,
            defaults: field::<Vec<String>>(found, "defaults")?.into_iter().map(Into::into).collect(),
            options: field::<Option<Bound<PyAny>>>(found, "options")?
                .map(|options| self.options(&options))
                .transpose()?,
            signatures: field::<Vec<_>>(found, "signatures")?
                .into_iter()
                .map(signature)
                .collect::<PyResult<_>>()?,
            library: field(found, "library")?,
            exact: field(found, "exact")?,
            exact_integers: field(found, "exact_integers")?,
        })
    }

    fn options(&self, options: &Bound<'py, PyAny>) -> PyResult<Arc<Options>> {
        let flag = |name| field::<bool>(options, name);
        let parallel = Parallel {
            loops: flag("loops")?,
            expressions: flag("expressions")?,
            reductions: flag("reductions")?,
            assignments: flag("assignments")?,
        };
        let registered = self.constants(&field(options, "registered")?)?;
        let freedoms = options.getattr("fastmath_flags")?;
        let allows = |name: &str| -> PyResult<bool> {
            Ok(flag("fastmath")? && freedoms.is_empty()?
                || freedoms.contains("fast")?
                || freedoms.contains(name)?)
        };
        let allowed = FREEDOMS.into_iter().map(allows).collect::<PyResult<Vec<_>>>()?;
        let local = |(name, ty): (Bound<'py, PyAny>, Bound<'py, PyAny>)| {
            Ok((name.extract::<String>()?.into(), self.form_from_python(&ty.getattr("form")?)?))
        };
        Ok(Arc::new(Options {
            parallel: flag("mentions_parallel")?.then_some(parallel),
            fastmath: !allowed.contains(&false),
            reassociates: allows("reassoc")?,
            numpy_errors: field::<String>(options, "error_model")? == "numpy",
            locals: field::<Bound<PyDict>>(options, "locals")?.iter().map(local).collect::<PyResult<_>>()?,
            boundscheck: flag("boundscheck")?,
            math_raises: flag("math_raises")?,
            wraps: flag("wraps")?,
            widens: flag("widens")?,
            holds_gil: flag("holds_gil")?,
            float_errors: field(options, "float_errors")?,
            is_fragment: flag("is_fragment")?,
            registered,
        }))
    }

    fn entry(&self, found: &Bound<'py, PyAny>) -> PyResult<Override> {
        let (depth, entry): (u32, Bound<PyAny>) = found.extract()?;
        let receiver = field::<Option<Bound<PyAny>>>(&entry, "receiver")?;
        let described = entry.getattr("coverage")?.call_method0("for_compiler")?;
        Ok(Override {
            implementation: self.identify(&entry.getattr("implementation")?)?,
            depth,
            consistent: field(&entry, "consistent")?,
            generated: field(&entry, "generated")?,
            library: field(&entry, "is_library")?,
            covers_python: field(&entry, "covers_python")?,
            receiver: receiver.map(|receiver| self.identify(&receiver)).transpose()?,
            accepts: if described.is_none() { None } else { Some(accepts(&described)?) },
        })
    }
}

/// Patterns as Python gives them: a class's name, and for an array its dtype and rank.
type DescribedPatterns = Option<Vec<(String, Option<String>, Option<u8>)>>;

fn accepts(described: &Bound<PyAny>) -> PyResult<Accepts> {
    let positional: Vec<DescribedPatterns> = described.get_item(0)?.extract()?;
    let keywords: Vec<(String, DescribedPatterns)> = described.get_item(2)?.extract()?;
    let keyword = |(name, own): (String, DescribedPatterns)| Ok((name.into(), patterns(own)?));
    Ok(Accepts {
        positional: positional.into_iter().map(patterns).collect::<PyResult<_>>()?,
        more_positional: patterns(described.get_item(1)?.extract()?)?,
        keywords: keywords.into_iter().map(keyword).collect::<PyResult<_>>()?,
        more_keywords: patterns(described.get_item(3)?.extract()?)?,
    })
}

fn patterns(described: DescribedPatterns) -> PyResult<Patterns> {
    let pattern = |(class, element, rank): (String, Option<String>, Option<u8>)| match &*class {
        "numpy.ndarray" => Ok(Pattern::Array { dtype: element.as_deref().map(dtype).transpose()?, rank }),
        "collections.abc.Callable" => Ok(Pattern::Callable),
        _ => Ok(Pattern::Class(class.into())),
    };
    described.map(|each| each.into_iter().map(pattern).collect()).transpose()
}
