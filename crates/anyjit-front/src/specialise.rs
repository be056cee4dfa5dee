//! The entry point: one function and the forms of its arguments in, a module of IR out.

use std::collections::BTreeMap;

use anyjit_ir::{DeviceTraits, Loc, Module, Role};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use typed_arena::Arena;

use crate::collections::inference::{Inference, Origin};
use crate::evaluator::{Evaluator, Stop};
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
        crate::numbers::dialect::give_python_numbers(&mut result);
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
