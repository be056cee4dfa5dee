//! Generators.
//!
//! A generator is a container that keeps the variables that are needed after the *point* where it stopped:
//! its start, or a `yield`. Asking for an item inlines, for each point, the code that follows it.

use std::rc::Rc;

use anyjit_ir::{Compare, ContainerOp, Method, Op, Value};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use crate::arguments::Arguments;
use crate::calls::{frames, signatures};
use crate::collections::iterators::{self, ADAPTERS};
use crate::collections::{cells, closures, containers, items, lists, origins};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{branches, loops, paths, unification};
use crate::form::{ContainerKind, Form, Group};
use crate::language::float_errors;
use crate::library;
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::state::inference::{Mismatch, Origin};
use crate::state::scopes::{Frame, Function, Running};
use crate::syntax::code::Code;
use crate::syntax::liveness::Changed;
use crate::syntax::source::Syntax;
use crate::value::queries::Container;
use crate::value::{Closure, Maybe, Val};

/// A variable with one mark for being unbound in place of another.
fn remarked<'a>(val: &Val<'a>, old: &Val<'a>, new: &Val<'a>) -> Val<'a> {
    match val {
        Val::Maybe(maybe) if maybe.otherwise.same(old) => Val::Maybe(Rc::new(Maybe {
            otherwise: new.clone(),
            present: maybe.present,
            value: maybe.value.clone(),
        })),
        _ => if val.same(old) { new } else { val }.clone(),
    }
}

pub(crate) fn generator_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    match (name, args, args.first().and_then(Val::as_container)) {
        ("advance", [val], Some(generator)) if is_running(ev, generator) => {
            ev.advance_recursively(val).map(Some)
        }
        ("advance", [_], Some(generator)) => advance(ev, generator).map(Some),
        ("revive", [val], _) => revive(ev, val, Origin::of(library::SUSPENDED)).map(Some),
        _ => Ok(None),
    }
}

/// Whether the code of a generator of this type is being evaluated.
fn is_running(ev: &Evaluator, generator: Container) -> bool {
    let mut running = ev.scopes.active().filter_map(|frame| frame.generator.as_ref());
    running.any(|own| ev.inference.leader(own.container.items) == ev.inference.leader(generator.items))
}

/// What calling a generator function gives.
pub(crate) fn start_generator<'a>(
    ev: &mut Evaluator<'a>,
    function: &Rc<Function<'a>>,
    mut vals: Vec<Val<'a>>,
) -> Outcome<Val<'a>> {
    signatures::apply_signatures(ev, function, &mut vals)?;
    let origin = Origin::of((origins::origin_at(ev, ev.frame().at), function.object.id));
    generator_at(ev, Form::Object(function.object.clone()), &function.code, 0, &vals, origin)
}

/// The same for an inner function, which the generator keeps after its variables.
pub(crate) fn start_inner_generator<'a>(
    ev: &mut Evaluator<'a>,
    closure: &Rc<Closure<'a>>,
    mut vals: Vec<Val<'a>>,
) -> Outcome<Val<'a>> {
    let packed = closures::pack(ev, closure)?;
    let Val::Group(group, _) = &packed else { unreachable!("a packed closure is a group") };
    let function = Form::Group(group.clone(), Vec::new());
    let origin = Origin::of((origins::origin_at(ev, ev.frame().at), &function));
    vals.push(packed);
    generator_at(ev, function, &closure.code, 0, &vals, origin)
}

fn generator_at<'a>(
    ev: &mut Evaluator<'a>,
    function: Form,
    code: &Code,
    point: usize,
    kept: &[Val<'a>],
    origin: Origin,
) -> Outcome<Val<'a>> {
    let items = ev.inference.variable_at(origin);
    widen_at(ev, items, code, 0, function)?;
    let generator = containers::new_container(ev, ContainerKind::Generator, items);
    suspend(ev, generator.as_container().expect("it was just made"), code, point, kept)?;
    Ok(generator)
}

/// Turns the generators in a value from Python back into containers.
fn revive<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, origin: Origin) -> Outcome<Val<'a>> {
    let Val::Group(group, items) = val else { return Ok(val.clone()) };
    let items = items.iter().enumerate().map(|(at, item)| revive(ev, item, Origin::of((origin, at))));
    let items = items.collect::<Outcome<Vec<_>>>()?;
    match (group, &items[..]) {
        (Group::Instance(class), [Val::Object(function), Val::Str(point), Val::Group(_, kept)])
            if &*class.name == library::SUSPENDED =>
        {
            let (named, function) = (Form::Object(function.clone()), ev.function(function)?);
            let fits = |&point: &usize| {
                point <= function.code.yields.len() && function.code.kept_at(point).len() == kept.len()
            };
            match point.parse().ok().filter(fits) {
                _ if point.is_empty() => {
                    let items = ev.inference.variable_at(origin);
                    widen_at(ev, items, &function.code, 0, named)?;
                    Ok(containers::new_container(ev, ContainerKind::Generator, items))
                }
                Some(point) => generator_at(ev, named, &function.code, point, kept, origin),
                None => ev.refuse("this generator does not fit its function", "make it again"),
            }
        }
        _ => Ok(ev.identities.with_id(Val::group(group.clone(), items), ev.identities.id_of(val))),
    }
}

fn suspend<'a>(
    ev: &mut Evaluator<'a>,
    generator: Container,
    code: &Code,
    point: usize,
    kept: &[Val<'a>],
) -> Outcome<()> {
    let with_one_type = |val: &Val<'a>| {
        unification::require_one_type(ev, remarked(val, &Val::Unbound, &Val::Ellipsis), "a variable")
    };
    let kept = Val::tuple(kept.iter().map(with_one_type).collect::<Outcome<Vec<_>>>()?);
    items::stored_form(ev, &kept).and_then(|form| widen_at(ev, generator.items, code, point + 1, form))?;
    let form = points_of(ev, generator).swap_remove(point + 1);
    let mut parts = Vec::new();
    items::conform(ev, &kept, &form, &mut parts, &mut None)?;
    // Stopping again where it went on from, it has an item of the right layout already.
    let running = ev.frame().generator.clone();
    let running = running
        .filter(|own| own.container.handle == generator.handle && own.point == point && own.form == form);
    if running.is_none() {
        items::make_room(ev, generator.handle, Method::Suspend, &parts, &[]);
    }
    let zero = ev.b.int(0);
    let state = ev.b.int(point as i64 + 1);
    items::write_changes(ev, generator.handle, zero, &parts, running.as_ref().map_or(&[], |own| &own.parts));
    ev.b.effect(Op::Container(ContainerOp::SetState), &[generator.handle, state]);
    Ok(())
}

/// Widens one of the forms that `points_of` gives.
fn widen_at(ev: &mut Evaluator, items: u32, code: &Code, at: usize, form: Form) -> Outcome<()> {
    let mut points = vec![Form::UNKNOWN; code.yields.len() + 2];
    points[at] = form;
    ev.inference.widen_to_fit(items, &Form::Group(Group::Tuple, points)).or_else(|Mismatch(old, new)| {
        let cause = format!("a generator keeps {old} here at one time and {new} at another");
        ev.refuse(cause, "give each variable one type, or use a separate variable for each")
    })
}

/// Its function, and then what it keeps at each point.
fn points_of(ev: &mut Evaluator, generator: Container) -> Vec<Form> {
    let Form::Group(_, points) = ev.inference.rely_on(generator.items) else {
        unreachable!("a generator is suspended as soon as it is made")
    };
    points
}

/// The next item in a tuple, or `None`.
pub(crate) fn advance<'a>(ev: &mut Evaluator<'a>, generator: Container) -> Outcome<Val<'a>> {
    let state = containers::method(ev, generator.handle, ContainerOp::State, &[]);
    resume_from(ev, generator, state, 1)
}

fn resume_from<'a>(
    ev: &mut Evaluator<'a>,
    generator: Container,
    state: Value,
    first: usize,
) -> Outcome<Val<'a>> {
    let points = points_of(ev, generator);
    let Some(at) = (first..points.len()).find(|&at| points[at] != Form::UNKNOWN) else {
        return Ok(Val::None);
    };
    let is_here = ev.b.compare_with(Compare::Eq, state, at as i64);
    branches::choose(ev, is_here, |ev, truth| match truth {
        true => resume(ev, generator, &points[0], at - 1, &points[at]),
        false => resume_from(ev, generator, state, at + 1),
    })
}

fn resume<'a>(
    ev: &mut Evaluator<'a>,
    generator: Container,
    function: &Form,
    point: usize,
    form: &Form,
) -> Outcome<Val<'a>> {
    let zero = ev.b.int(0);
    let kept = items::read_item(ev, generator.handle, zero, form);
    // It counts as finished until it stops again.
    ev.b.effect(Op::Container(ContainerOp::SetState), &[generator.handle, zero]);
    let mut parts = Vec::new();
    kept.flatten(&mut ev.b, &mut parts);
    let kept = kept.items().map_or(&[][..], |items| items);
    let (function, code, parent, options) = match (function, kept.last()) {
        (Form::Object(function), _) => {
            let function = ev.function(function)?;
            let options = float_errors::options_for(ev, function.definition.options.as_ref());
            (function.clone(), function.code.clone(), None, options)
        }
        (Form::Group(Group::Closure(number), _), Some(Val::Group(_, vals))) => {
            let closure = closures::unpack(ev, *number, vals)?;
            let Frame { function, options, .. } = &ev.scopes[closure.frame];
            (function.clone(), closure.code.clone(), Some(closure.frame), options.clone())
        }
        _ => return ev.refuse("this may be a generator of several functions", "loop over each by itself"),
    };
    let closure = parent.and(kept.last().cloned());
    let mut vars = vec![Val::Unbound; code.variables()];
    for (slot, val) in code.kept_at(point).into_iter().zip(kept) {
        vars[slot] = remarked(val, &Val::Ellipsis, &Val::Unbound);
    }
    frames::enter(ev, &function, &code, parent, options, vars, None);
    ev.frame_mut().generator =
        Some(Rc::new(Running { container: generator, point, form: form.clone(), parts, closure }));
    let result = frames::result_of(ev, frames::run_frame)?;
    unification::require_one_type(ev, result, "the item")
}

/// Runs what follows the `yield` at this place in a block.
pub(crate) fn run_after<'a>(ev: &mut Evaluator<'a>, body: &'a [Stmt], point: TextRange) -> Outcome<()> {
    let at =
        body.iter().position(|stmt| stmt.range().contains_range(point)).expect("the yield is in the block");
    let holds = |body: &&'a [Stmt]| body.iter().any(|stmt| stmt.range().contains_range(point));
    let stmt = &body[at];
    ev.at(stmt);
    match stmt {
        Stmt::If(branch) => {
            let mut bodies =
                [&branch.body].into_iter().chain(branch.elif_else_clauses.iter().map(|clause| &clause.body));
            run_after(ev, bodies.find_map(|body| Some(&body[..]).filter(holds)).unwrap_or_default(), point)?;
        }
        Stmt::While(repeat) if holds(&&repeat.body[..]) => loops::while_statement(ev, repeat, Some(point))?,
        Stmt::While(repeat) => run_after(ev, &repeat.orelse, point)?,
        Stmt::For(each) if holds(&&each.orelse[..]) => run_after(ev, &each.orelse, point)?,
        _ if ev.frame().code.cursor_of(stmt).is_some() => yielding_loop(ev, stmt, Some(point))?,
        _ => {}
    }
    ev.run(&body[at + 1..])
}

pub(crate) fn yield_value<'a>(ev: &mut Evaluator<'a>, stmt: &Stmt, item: Val<'a>) -> Outcome<()> {
    ev.at(stmt);
    let frame = ev.frame();
    let index = ev.scopes.current_index();
    let running = frame.generator.clone().expect("a function that yields runs as a generator");
    if ev.tries.iter().any(|attempt| attempt.frame == index) {
        return ev.refuse(
            "`yield` is not supported inside `try`",
            "assign the item there, and yield it afterwards",
        );
    }
    let point =
        1 + frame.code.yields.iter().position(|&range| range == stmt.range()).expect("yields are listed");
    let kept = frame.code.kept_at(point).into_iter().map(|slot| frame.vars[slot].clone());
    let kept: Vec<Val> = kept.chain(running.closure.clone()).collect();
    suspend(ev, running.container, &frame.code.clone(), point, &kept)?;
    frames::leave_with(ev, Val::tuple([item]))
}

/// A `for` that has a `yield` in it, or a `yield from`. Two variables keep its source and its count.
pub(crate) fn yielding_loop<'a>(
    ev: &mut Evaluator<'a>,
    stmt: &'a Stmt,
    resumed: Option<TextRange>,
) -> Outcome<()> {
    let source = ev.frame().code.cursor_of(stmt).expect("the loop has a cursor");
    let each = stmt.as_for_stmt();
    let count = source + 1;
    if resumed.is_none() {
        let delegated = || Some(&stmt.as_expr_stmt()?.value.as_yield_from_expr()?.value);
        let expr = each.map(|each| &each.iter).or_else(delegated).expect("it is one of the two");
        let vals = vec![keepable(ev, expr)?, ev.int(0)];
        iterators::check_lazy(ev, &vals[0])?;
        paths::set_vars(ev, &[source, count], vals);
    }
    let mut changed = each.map_or_else(Changed::default, |each| lists::changed_by(ev, each));
    changed.within.push(count);
    let mut test = |ev: &mut Evaluator<'a>| {
        let vars = &ev.frame().vars;
        let arguments = Arguments::of([vars[source].clone(), vars[count].clone()]);
        ev.call_library(library::ITERATORS, "step", arguments)
    };
    let mut body = |ev: &mut Evaluator<'a>, item: Val<'a>| {
        let next = conversion::index_value(ev, &ev.frame().vars[count].clone())?;
        ev.frame_mut().vars[count] = Val::int(ev.b.binary_with(anyjit_ir::Binary::Add, next, 1));
        let item = item.items().expect("a step gives a tuple")[0].clone();
        match each {
            Some(each) => ev.assign(&each.target, item).and_then(|()| ev.run(&each.body)),
            None => yield_value(ev, stmt, item),
        }
    };
    loops::with_breaks(ev, &changed, each.map_or(&[], |each| &each.orelse), |ev| {
        if let (Some(each), Some(point)) = (each, resumed) {
            loops::iteration(ev, &changed, |ev| run_after(ev, &each.body, point))?;
        }
        loops::repeat_while(ev, &changed, &mut test, &mut body)
    })
}

/// Evaluates what a loop goes over, into something that a generator can keep.
fn keepable<'a>(ev: &mut Evaluator<'a>, expr: &'a Expr) -> Outcome<Val<'a>> {
    let Some(call) = expr.as_call_expr().filter(|call| call.func.is_name_expr()) else {
        return watched(ev, expr);
    };
    let callee = ev.eval(&call.func)?;
    if !matches!(&callee, Val::Object(callee) if ADAPTERS.contains(&&*callee.name)) {
        return watched(ev, expr);
    }
    let start = call.arguments.keywords.iter().filter(|keyword| keyword.arg.as_deref() == Some("start"));
    let exprs: Vec<&Expr> = call.arguments.args.iter().chain(start.map(|keyword| &keyword.value)).collect();
    if exprs.len() < call.arguments.len() {
        return watched(ev, expr);
    }
    let args = Val::tuple(exprs.into_iter().map(|arg| keepable(ev, arg)).collect::<Outcome<Vec<_>>>()?);
    Ok(Val::group(Group::Instance(ev.import(library::DEFERRED)?), [callee, args]))
}

/// Each step of the loop starts afresh, so the size that a dict or a set had at first is kept beside it.
fn watched<'a>(ev: &mut Evaluator<'a>, expr: &'a Expr) -> Outcome<Val<'a>> {
    let val = ev.eval(expr)?;
    if val.is_collection() { ev.call_library(library::CONTAINERS, "watched", [val]) } else { Ok(val) }
}

/// Runs the body of the current frame, which is a generator's, from where it stopped.
pub(crate) fn run_generator(ev: &mut Evaluator, resumed: Option<TextRange>) -> Outcome<()> {
    let Some(Syntax::Def(def)) = ev.frame().code.syntax else { unreachable!("a lambda has no statements") };
    match resumed {
        Some(point) => run_after(ev, &def.body, point),
        None => cells::make_cells(ev).and_then(|()| ev.run(&def.body)),
    }
}
