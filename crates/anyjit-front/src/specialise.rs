//! The entry point: one function and the forms of its arguments in, a module of IR out.

use std::collections::BTreeMap;

use anyjit_ir::{Block, DeviceTraits, Exit, Layout, Loc, Module, Op, Role, Type, Value};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use typed_arena::Arena;

use crate::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::generators::DEFERRED;
use crate::inference::{Inference, Origin};
use crate::joins::{Path, fill_holes};
use crate::value::Val;
use crate::{Form, Group, Location, Locations, Object, Refusal, Text, World};

/// Each attempt boxes a list or widens a type.
const MAX_ATTEMPTS: usize = 200;

#[derive(Clone, Debug, Serialize)]
pub struct Request {
    pub function: Object,
    /// One for each parameter, in order; `*args` is one tuple.
    pub arguments: Vec<Form>,
    /// Whether array arguments may share memory.
    pub overlapping: bool,
    /// Whether regions go to a device.
    pub device: bool,
    pub traits: DeviceTraits,
    /// The function is an explicit kernel, and its launch's extents and group sizes follow its arguments.
    pub is_kernel: bool,
    /// Lists the device-only symbols that host code reaches, where otherwise the first is refused.
    pub find_leaks: bool,
}

/// What later passes found out about regions in an earlier attempt.
#[derive(Default)]
pub struct Placement {
    pub serial: FxHashSet<Loc>,
    pub host: FxHashSet<Loc>,
}

pub struct Specialised {
    pub module: Module,
    pub result: Form,
    /// The containers among the arguments, with the types that their items turned out to need.
    pub containers: Vec<Form>,
    /// The strings that may be known only at run time.
    pub strings: Vec<Text>,
    /// The arrays that follow the arguments.
    pub hidden: Vec<Object>,
    /// What each `Site` raises or prints.
    pub reports: Vec<Report>,
    /// The device regions that must not run on the host.
    pub pinned: FxHashSet<Loc>,
    pub stays_on_host: Vec<Loc>,
    pub leaks: Vec<Leak>,
    /// Where arithmetic is narrower than it would be in Numba, and what to say of it.
    pub narrowing: BTreeMap<Loc, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// An exception, or a tuple of `print`'s separator, ending and arguments.
    pub form: Form,
    pub trace: Vec<Location>,
}

/// A device-only symbol that host code reaches.
#[derive(Clone, Debug, PartialEq)]
pub struct Leak {
    pub symbol: Text,
    /// Innermost first.
    pub trace: Vec<Location>,
}

pub fn specialise(
    world: &mut dyn World,
    request: &Request,
    placement: &Placement,
    locations: &mut Locations,
) -> Result<Specialised, Refusal> {
    let mut inference = Inference::default();
    for _ in 0..MAX_ATTEMPTS {
        inference.begin_attempt();
        let outcome = attempt(world, request, placement, locations, &mut inference);
        if !inference.is_stale {
            return outcome;
        }
    }
    Err(Refusal::plain(
        "the types of the items in this function's containers never settle",
        "declare them, with anyjit.typed",
    ))
}

fn containers_in(form: &Form, found: &mut Vec<Form>) {
    match form {
        Form::Group(Group::Container(..), _) => found.push(form.clone()),
        Form::Group(_, items) => items.iter().for_each(|item| containers_in(item, found)),
        _ => {}
    }
}

fn attempt(
    world: &mut dyn World,
    request: &Request,
    placement: &Placement,
    locations: &mut Locations,
    inference: &mut Inference,
) -> Result<Specialised, Refusal> {
    let take_in = |(at, form)| inference.take_in(form, Origin::of(at));
    let arguments: Vec<Form> = request.arguments.iter().enumerate().map(take_in).collect();
    let definitions = Arena::new();
    let mut evaluator = Evaluator {
        world,
        request,
        placement,
        locations,
        definitions: &definitions,
        b: Default::default(),
        frames: Vec::new(),
        stack: Vec::new(),
        captured_frames: 0,
        nesting: 0,
        sealed: false,
        is_consumed_whole: false,
        shared: Default::default(),
        origins: Default::default(),
        inference,
        overriding: 0,
        device_call: None,
        handling: Vec::new(),
        narrowed: Default::default(),
        narrowing: Default::default(),
        overrides: Default::default(),
        region: None,
        pinned: Default::default(),
        hidden: Vec::new(),
        work_item: None,
        stays_on_host: Vec::new(),
        holes: 0,
        leaks: Vec::new(),
        reports: Default::default(),
        tries: Vec::new(),
        recursion: Default::default(),
        functions: Default::default(),
        inner_code: Default::default(),
        imports: Default::default(),
    };
    let (mut body, mut result, types) = match evaluator.entry(&arguments) {
        Ok(entry) => entry,
        Err(Stop::Refused(refusal)) => return Err(refusal),
        Err(Stop::Left(_)) => unreachable!("the entry catches every exit"),
    };
    let root =
        evaluator.functions.get(&request.function.id).and_then(|root| root.definition.options.as_ref());
    let follows_numba = root.is_some_and(|options| options.widens);
    let Evaluator {
        b,
        hidden,
        recursion,
        mut reports,
        pinned,
        stays_on_host,
        leaks,
        narrowing,
        inference,
        ..
    } = evaluator;
    let mut containers = Vec::new();
    arguments.iter().for_each(|form| containers_in(form, &mut containers));
    let reported = reports.list.iter_mut().map(|report| &mut report.form);
    reported.chain(&mut containers).chain([&mut result]).for_each(|form| inference.resolve(form));
    if follows_numba {
        crate::dialect::give_python_numbers(&mut result);
    }
    // The arrays in containers are not tested for overlap.
    let overlapping = request.overlapping
        || containers.iter().any(|form| form.any(&|part| matches!(part, Form::Array { .. })));
    let argument_count = body.params.len();
    body.params.extend(hidden.iter().map(|(_, param)| param));
    let shares = |param: usize| overlapping && param < argument_count;
    let sharing = (0..body.params.len()).map(|param| if shares(param) { 0 } else { param as u32 }).collect();
    let mut functions = vec![b.finish(Role::Entry { sharing }, body, types)];
    functions.extend(recursion.functions);
    let module = Module { functions };
    crate::limits::check_module(&module)?;
    let hidden = hidden.into_iter().map(|(object, _)| object).collect();
    Ok(Specialised {
        module,
        result,
        containers,
        strings: inference.strings.clone(),
        hidden,
        reports: reports.list,
        stays_on_host,
        pinned,
        leaks,
        narrowing,
    })
}

impl<'a> Evaluator<'a> {
    fn entry(&mut self, arguments: &[Form]) -> Outcome<(Block, Form, Vec<Type>)> {
        let mut function = self.function(&self.request.function)?;
        let options = function.definition.options.clone().unwrap_or_default();
        let mark = self.b.mark();
        let (params, mut vals) = self.parameters(arguments);
        if self.request.is_kernel {
            let (sizes, own) = (vals.split_off(vals.len() - 2), Val::Object(self.request.function.clone()));
            vals = [vec![own], sizes, vec![Val::tuple(vals)]].concat();
            function =
                self.import("anyjit.lib.api.kernels.launch").and_then(|launch| self.function(&launch))?;
        }

        self.push_frame(&function, &function.code, None, options, vals)?;
        let (exit, mut returns) =
            if function.code.yields.is_empty() { self.run_frame()? } else { self.return_generator()? };
        let mut inner = self.b.block(mark, Vec::new(), exit);

        // Each `return` keeps its own type, which is what Python would give the caller.
        let mut forms: Vec<(Form, Vec<Type>)> = Vec::new();
        let mut flattened = Vec::new();
        let is_resumed = function.definition.library;
        for Path { hole, vals } in returns.drain(..) {
            let is_view = |form: &Form| matches!(form, Form::Group(Group::Instance(class), _) if &*class.name == DEFERRED);

            let Some(mut form) = vals[0].form(&self.b).filter(|form| is_resumed || !form.any(&is_view))
            else {
                let cause = format!("a compiled function cannot return this {}", self.describe(&vals[0]));
                return self.refuse(cause, "return numbers, arrays or tuples of them");
            };
            forget_layouts(&mut form);
            let (mark, mut values) = (self.b.mark(), Vec::new());
            vals[0].flatten(&mut self.b, &mut values);
            let tag = forms.iter().position(|known| known.0 == form).unwrap_or_else(|| {
                forms.push((form, self.b.types_of(&values).into_iter().map(Type::with_any_layout).collect()));
                forms.len() - 1
            });
            flattened.push((hole, tag, values, self.b.take(mark)));
        }
        let is_choice = forms.len() > 1;
        let types: Vec<Type> = is_choice
            .then_some(Type::INDEX)
            .into_iter()
            .chain(forms.iter().flat_map(|form| form.1.clone()))
            .collect();
        let label = self.b.label();
        let mut fillings = Vec::new();
        for (hole, tag, own, mut stmts) in flattened {
            let mark = self.b.mark();
            let mut values = if is_choice { vec![self.b.int(tag as i64)] } else { Vec::new() };
            for (other, (_, types)) in forms.iter().enumerate() {
                match other == tag {
                    true => values.extend(&own),
                    false => values.extend(types.iter().map(|&ty| self.placeholder(ty))),
                }
            }
            stmts.extend(self.b.take(mark));
            fillings.push((hole, stmts, Exit::Break(label, values)));
        }
        fill_holes(&mut inner, fillings);
        let results = self.b.compound(Op::Scope(label), &[], vec![inner], &types);
        let body = self.b.block(mark, params, Exit::Yield(results.to_vec()));
        let mut forms: Vec<Form> = forms.into_iter().map(|form| form.0).collect();
        Ok((body, if is_choice { Form::Choice(forms) } else { forms.pop().unwrap_or(Form::None) }, types))
    }

    /// Like `run_frame`, for a generator function that Python calls.
    fn return_generator(&mut self) -> Outcome<(Exit, Vec<Path<'a>>)> {
        let (function, mut vals) = (self.frame().function.clone(), self.frame().vars.clone());
        vals.truncate(function.code.kept_at(0).len());
        let generator = self.start_generator(&function, vals)?;
        self.pop_frame();
        let path = self.path(vec![generator]);
        Ok((path.exit(), vec![path]))
    }

    /// New parameters, and the values of these forms that they make up.
    pub(crate) fn parameters(&mut self, forms: &[Form]) -> (Vec<Value>, Vec<Val<'a>>) {
        let mut params = Vec::new();
        let mut fresh = |b: &mut anyjit_ir::Builder, ty| {
            params.push(b.fresh(ty));
            params[params.len() - 1]
        };
        let vals = forms.iter().map(|form| Val::from_form(form, &mut self.b, &mut fresh)).collect();
        (params, vals)
    }

    /// Converts a value to the type that a signature declares, as a call of that type would.
    pub(crate) fn coerce(&mut self, val: Val<'a>, declared: &Form) -> Outcome<Val<'a>> {
        match (&val, declared) {
            (Val::None, Form::None) | (_, Form::Ellipsis) => return Ok(val),
            (Val::Number(number), &Form::Number { dtype, .. }) if number.dtype == dtype => return Ok(val),
            (Val::Number(number), &Form::Number { dtype, .. })
                if dtype.is_complex() || number.imag.is_none() =>
            {
                let python = number.python && dtype == crate::promotion::default_of(dtype);
                let class = if python { crate::form::python_type_name(dtype) } else { dtype.name() };
                let module = if python { "builtins" } else { "numpy" };
                return self.call_named(&format!("{module}.{class}"), Arguments::of([val]));
            }
            (Val::Array(array), Form::Array { ty, .. }) => {
                let actual = self.b.ty(array.value).array();
                if (actual.dtype, actual.rank) == (ty.dtype, ty.rank) {
                    return Ok(val);
                }
            }
            (Val::Group(group, items), Form::Group(_, forms)) if items.len() == forms.len() => {
                let items = items.iter().zip(forms).map(|(item, form)| self.coerce(item.clone(), form));
                return Ok(Val::group(group.clone(), items.collect::<Outcome<Vec<_>>>()?));
            }
            _ => {}
        }
        let cause = format!("the signature declares {declared}, but this is {}", self.describe(&val));
        self.refuse(cause, "change the signature, or leave it out")
    }
}

pub(crate) fn forget_layouts(form: &mut Form) {
    match form {
        Form::Array { ty, .. } => ty.layout = Layout::Strided,
        Form::Group(Group::Container(..), _) => {}
        Form::Group(_, items) | Form::Choice(items) => items.iter_mut().for_each(forget_layouts),
        _ => {}
    }
}
