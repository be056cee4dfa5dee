//! Giving a call its meaning, from the stack of method tables.

use std::rc::Rc;

use anyjit_ir::{Exit, LoopInfo, Op, Place, Type};

use crate::arguments::Arguments;
use crate::calls::{binding, construction, coverage, entries, overrides, stand_ins};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{alternatives, joins, paths};
use crate::form::{Form, Group};
use crate::language::text;
use crate::language::{raising, special};
use crate::library;
use crate::numbers::{conversion, dialect};
use crate::outcome::Outcome;
use crate::refusal::causes::Cause;
use crate::state::findings::Leak;
use crate::state::known::{Among, Overriding};
use crate::state::scopes::Function;
use crate::unions::uses;
use crate::value::{Number, Val};
use crate::world::{Extern, Object, ObjectKind, Override, Question};

/// An override that covers a call, with the arguments as it takes them.
enum Resolved<'a> {
    Function(Rc<Function<'a>>, Vec<Val<'a>>),
    Other(Object, Arguments<'a>),
}

/// The built-in functions that take a value which is `None` on some paths as it is.
const TAKE_NONE: [&str; 18] = [
    "builtins.format",
    "builtins.object.__setattr__",
    "builtins.repr",
    "builtins.setattr",
    "builtins.str.format",
    "builtins.bool",
    "builtins.getattr",
    "builtins.hasattr",
    "builtins.isinstance",
    "builtins.next",
    "builtins.print",
    "builtins.str",
    "builtins.type",
    "numpy.iscomplexobj",
    "numpy.isrealobj",
    "numpy.isscalar",
    "operator.is_",
    "operator.is_not",
];

const LOOK_AT_CLASSES: [&str; 16] = [
    "abs", "bool", "callable", "complex", "divmod", "float", "format", "hash", "int", "iter", "len", "next",
    "repr", "reversed", "round", "str",
];

pub(crate) fn call_through_tables<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    mut arguments: Arguments<'a>,
) -> Outcome<Val<'a>> {
    if arguments.all().any(Val::is_variant) && looks_at_classes(callee) {
        let vals: Vec<Val> = arguments.all().cloned().collect();
        return alternatives::with_each_class(ev, &vals, &mut |ev, vals| {
            let mut arguments = arguments.clone();
            arguments.all_mut().zip(vals).for_each(|(argument, val)| *argument = val.clone());
            ev.call(&Val::Object(callee.clone()), arguments)
        });
    }
    // A record has ways of its own to answer a call, and the user's override goes before them.
    if !matches!(callee.kind, ObjectKind::Function | ObjectKind::Ufunc { .. })
        && arguments.all().any(|val| val.is_user_record() || val.is_record())
        && let Some(result) = overrides::call_users_override(ev, callee, &arguments)?
    {
        return Ok(result);
    }
    if let Some(result) = special::call_through_method(ev, callee, &arguments)? {
        return Ok(result);
    }
    if !matches!(
        callee.kind,
        ObjectKind::Function
            | ObjectKind::ExceptionClass
            | ObjectKind::RecordClass { .. }
            | ObjectKind::Class
    ) && !TAKE_NONE.contains(&&*callee.name)
        && ![
            "builtins.list.",
            "builtins.dict.",
            "builtins.set.",
            "copy.",
            "dataclasses.",
            "functools.partial",
            "itertools.",
        ]
        .iter()
        .any(|class| callee.name.starts_with(class))
    {
        for val in arguments.all_mut() {
            *val = raising::unwrap(ev, val.clone())?;
        }
    }
    let has_stand_ins = stand_ins::has_rules(ev, callee, &arguments);
    if !has_stand_ins {
        text::check_constant_options(ev, callee, &arguments)?;
    }
    if let Some(result) = uses::call_on_members(ev, callee, &mut arguments)? {
        return Ok(result);
    }
    if has_stand_ins {
        return ev.call_library(
            library::DISPATCH,
            "apply",
            arguments.with_first(Val::Object(callee.clone())),
        );
    }
    if ["numpy.", "operator."].iter().any(|module| callee.name.starts_with(module))
        && arguments.all().any(Val::is_record)
    {
        return ev.call_library(library::RECORDS, "apply", arguments.with_first(Val::Object(callee.clone())));
    }
    if ev.follows_numba() {
        dialect::type_arguments(ev, &callee.name, &mut arguments.positional);
        if let ObjectKind::Ufunc { inputs: 2 } = callee.kind
            && callee.name.starts_with("numpy.")
            && &*callee.name != "numpy.ldexp"
            && let [_, _] = arguments.positional[..]
            && arguments.keywords.is_empty()
        {
            dialect::type_ufunc_operands(ev, &mut arguments.positional, &*callee.name == "numpy.power")?;
        }
    }
    if let ObjectKind::Ufunc { inputs } = callee.kind {
        let Arguments { positional, keywords } = &arguments;
        let is_scalar = positional.iter().all(|val| matches!(val, Val::Number(_)));
        if !is_scalar || !keywords.is_empty() || positional.len() != usize::from(inputs) {
            let arguments = arguments.with_first(Val::Object(callee.clone()));
            return ev.call_library(library::ELEMENTWISE, "apply_ufunc", arguments);
        }
    }
    let mut mismatch = None;
    if let Some(result) = call_override(ev, callee, &arguments, Among::All, &mut mismatch)? {
        return Ok(result);
    }
    let entries = entries::entries(ev, callee, ev.regions.uses_device_tables(), Among::All)?;
    let types: Vec<String> = arguments.all().map(|val| ev.describe(val)).collect();
    if let Some(result) = call_plainly(ev, callee, arguments)? {
        return Ok(result);
    }
    let callee = callee.clone();
    ev.refuse_for(match mismatch {
        Some(why) => Cause::BadArguments { callee, why },
        None if entries.is_empty() => Cause::UnsupportedFunction(callee),
        None => Cause::UnsupportedTypes { callee, types },
    })
}

/// Whether what a function does depends on its arguments' classes, so that a variant must be taken apart for it.
fn looks_at_classes(callee: &Object) -> bool {
    match callee.name.split_once('.') {
        Some(("builtins", name)) => LOOK_AT_CLASSES.contains(&name),
        Some((module, _)) => ["dataclasses", "math", "operator"].contains(&module),
        None => false,
    }
}

pub(crate) fn call_override<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &Arguments<'a>,
    among: Among,
    mismatch: &mut Option<String>,
) -> Outcome<Option<Val<'a>>> {
    let on_device = ev.regions.uses_device_tables();
    let may_offload = match among {
        Among::FromPython => ev.request.device,
        _ => entries::would_form_region(ev) && arguments.all().any(|val| matches!(val, Val::Array(_))),
    };
    if !on_device && may_offload {
        let on_host = entries::entries(ev, callee, false, among)?;
        let mut entries = entries::entries(ev, callee, true, among)?.to_vec();
        entries.retain(|entry| on_host.iter().all(|shared| shared.implementation != entry.implementation));
        if let Some((entry, resolved)) = first_covering(ev, callee, &entries, arguments, mismatch)? {
            let call = |ev: &mut Evaluator<'a>| call_on_device(ev, entry.consistent, &resolved);
            return run_override(ev, callee, entry, false, call).map(Some);
        }
    }
    let entries = entries::entries(ev, callee, on_device, among)?;
    let Some((entry, resolved)) = first_covering(ev, callee, &entries, arguments, mismatch)? else {
        return Ok(None);
    };
    if !entry.consistent {
        ev.regions.needs_device();
    }
    run_override(ev, callee, entry, true, |ev| call_resolved(ev, &resolved)).map(Some)
}

/// Whether an override of the user's would take this call, here or in a region that starts here.
pub(crate) fn is_covered<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &Arguments<'a>,
) -> Outcome<bool> {
    let device = ev.regions.uses_device_tables() || entries::would_form_region(ev);
    let entries = entries::entries(ev, callee, device, Among::Users)?;
    Ok(first_covering(ev, callee, &entries, arguments, &mut None)?.is_some())
}

fn run_override<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    entry: &Override,
    has_host_form: bool,
    call: impl FnOnce(&mut Evaluator<'a>) -> Outcome<Val<'a>>,
) -> Outcome<Val<'a>> {
    ev.overriding.push(Overriding {
        callee: callee.id,
        implementation: entry.implementation.id,
        has_host_form,
    });
    let result = call(ev);
    ev.overriding.pop();
    result
}

fn first_covering<'a, 'e>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    entries: &'e [Override],
    arguments: &Arguments<'a>,
    mismatch: &mut Option<String>,
) -> Outcome<Option<(&'e Override, Resolved<'a>)>> {
    for entry in entries {
        if overrides::is_own_syntax(ev, callee, entry) {
            continue;
        }
        let Some(arguments) = coverage::covered(ev, entry, arguments) else { continue };
        let mut implementation = entry.implementation.clone();
        if entry.generated {
            if !entry.library && arguments.all().any(|val| text::is_argument(ev, val)) {
                return text::refuse_run_time_string(ev, callee);
            }
            let Some(generated) = generate(ev, &implementation, &arguments)? else { continue };
            implementation = generated;
        }
        if implementation.kind != ObjectKind::Function {
            // A built-in function that is given as its own override keeps the meaning that it had.
            if implementation.id == callee.id {
                continue;
            }
            return Ok(Some((entry, Resolved::Other(implementation, arguments))));
        }
        let function = ev.function(&implementation)?;
        match binding::bind(ev, &function, arguments)? {
            Ok(vals) => return Ok(Some((entry, Resolved::Function(function, vals)))),
            Err(why) => *mismatch = Some(why),
        }
    }
    Ok(None)
}

fn generate<'a>(
    ev: &mut Evaluator<'a>,
    generator: &Object,
    arguments: &Arguments<'a>,
) -> Outcome<Option<Object>> {
    // A closure has no form, so the generator sees a type that it knows nothing of.
    let mut forms: Vec<Form> = arguments.all().map(|val| val.form(&ev.b).unwrap_or(Form::UNKNOWN)).collect();
    for own in arguments.all().filter_map(Val::as_container) {
        ev.inference.rely_on(own.items);
    }
    for form in forms.iter_mut() {
        ev.inference.resolve(form, &mut Vec::new());
    }
    let keywords = arguments.keywords.iter().map(|(name, _)| name.clone()).collect();
    match ev.look_up(Question::Generate(generator.clone(), forms, keywords))? {
        Some(Val::Object(implementation)) => Ok(Some(implementation)),
        None | Some(Val::None) => Ok(None),
        Some(other) => {
            let cause =
                format!("the generator {} returned {}", generator.display_name(), ev.describe(&other));
            ev.refuse(cause, "return a function, or None to pass")
        }
    }
}

fn call_resolved<'a>(ev: &mut Evaluator<'a>, resolved: &Resolved<'a>) -> Outcome<Val<'a>> {
    match resolved {
        Resolved::Function(function, vals) => ev.call_function(function, vals.clone()),
        // Such overrides may lead to each other in a ring, with no expression in between.
        Resolved::Other(object, arguments) => ev.nested(|ev| ev.call_object(object, arguments.clone())),
    }
}

/// Calls a device's override from serial code. Its regions become kernels. If its serial part needs
/// the device too, the whole of it becomes a kernel of one work-item.
fn call_on_device<'a>(ev: &mut Evaluator<'a>, consistent: bool, resolved: &Resolved<'a>) -> Outcome<Val<'a>> {
    let opening = paths::open(ev);
    let holes = ev.holes;
    ev.regions.begin_device_call(!consistent);
    let outcome = call_resolved(ev, resolved);
    if !ev.regions.end_device_call() {
        return outcome;
    }
    let result = ev.path(vec![outcome?]);
    let joined = joins::join(ev, &[result], None);
    ev.b.take(opening.mark);
    paths::forget_paths_since(ev, holes);
    let zero = ev.b.int(0);
    let one = ev.b.int(1);
    let mark = ev.b.mark_loop();
    let params = [vec![ev.b.loop_index(zero, one)], ev.b.fresh_like(&joined.fresh)].concat();
    let result = ev.within(Place::Device, |ev| call_resolved(ev, resolved))?;
    let exit = Exit::Yield(joins::pass_all(ev, &[result], &joined)?);
    let block = ev.b.block(mark, params, exit);
    let mut args = vec![zero, one];
    args.extend(joined.fresh.iter().map(|&value| ev.placeholder(ev.b.ty(value))));
    joins::finish_join(
        ev,
        Op::For(LoopInfo { place: Place::Device, ..LoopInfo::default() }),
        &args,
        vec![block],
        &joined,
    );
    Ok(joined.vals[0].clone())
}

/// What a call means when no table has an entry for it, if it means anything.
fn call_plainly<'a>(
    ev: &mut Evaluator<'a>,
    object: &Object,
    arguments: Arguments<'a>,
) -> Outcome<Option<Val<'a>>> {
    let name = || object.display_name();
    Ok(Some(match &object.kind {
        ObjectKind::Function => {
            let function = ev.function(object)?;
            let vals = binding::bind(ev, &function, arguments)?;
            let vals =
                vals.or_else(|why| ev.refuse_for(Cause::BadArguments { callee: object.clone(), why }))?;
            ev.call_function(&function, vals)?
        }
        ObjectKind::Extern(symbol) => call_extern(ev, symbol, arguments)?,
        ObjectKind::ExceptionClass if !arguments.keywords.is_empty() => {
            return ev.refuse(
                format!("{} takes no keywords in compiled code", name()),
                "pass its arguments in order",
            );
        }
        ObjectKind::ExceptionClass => Val::group(Group::Instance(object.clone()), arguments.positional),
        ObjectKind::RecordClass { fields, .. } => construction::make_record(ev, object, fields, arguments)?,
        ObjectKind::Class => construction::make_object(ev, object, arguments)?,
        _ => return Ok(None),
    }))
}

fn call_extern<'a>(ev: &mut Evaluator<'a>, callee: &Extern, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
    let Extern { symbol, params, result, device_only } = callee;
    if arguments.positional.len() != params.len() || !arguments.keywords.is_empty() {
        return ev.refuse(format!("{symbol} takes {} arguments", params.len()), "match its signature");
    }
    let has_host_form = ev.regions.on_device() && ev.overriding.iter().any(|own| own.has_host_form);
    if *device_only && ev.request.traits.is_host {
        let cause = format!("this kernel reaches {symbol}, which exists only on a device");
        return ev.refuse(cause, "launch it under device_context");
    }
    if *device_only && !has_host_form && !ev.regions.needs_device() {
        if !ev.request.find_leaks {
            let cause = format!("host code reaches {symbol}, which exists only on a device");
            return ev.refuse(cause, "mark the function that calls it with @device_function");
        }
        ev.found.leaks.push(Leak { symbol: symbol.clone(), trace: ev.locations.trace(ev.b.loc) });
    }
    let mut values = Vec::new();
    for (val, &dtype) in arguments.positional.iter().zip(params) {
        let number = ev.number(val)?;
        values.push(conversion::adapt(ev, number, dtype)?.real);
    }
    let types: Vec<Type> = result.iter().map(|&dtype| Type::Scalar(dtype)).collect();
    let results = ev.b.emit(Op::Extern(symbol.clone()), &values, &types);
    Ok(result.map_or(Val::None, |dtype| Val::Number(Number::real(dtype, false, results[0]))))
}
