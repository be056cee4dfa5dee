//! The function that Python calls: its parameters, and a result that keeps the type of each `return`.

use anyjit_ir::{Block, Exit, Label, Op, Stmt, Type, Value};

use crate::calls::frames::{self, Left};
use crate::calls::overrides;
use crate::collections::{generators, iterators};
use crate::evaluator::Evaluator;
use crate::flow::paths::fill_holes;
use crate::form::{ContainerKind, Form, Group};
use crate::language::attributes;
use crate::language::text;
use crate::outcome::Outcome;
use crate::refusal::causes::Cause;
use crate::state::identities::Root;
use crate::state::inference::Mismatch;
use crate::state::scopes::Path;
use crate::value::Val;
use crate::world::Definition;
use crate::{access, globals, identity, library, memory_order, repeats};

pub(crate) struct Entry {
    pub body: Block,
    pub result: Form,
    /// Those of the values that the body yields.
    pub types: Vec<Type>,
    pub follows_numba: bool,
    pub holds_gil: bool,
    pub is_fragment: bool,
}

/// One `return`: the hole that it left, and the values of its form with the code that makes them.
struct Return {
    hole: u32,
    /// The position of its form among those of all the returns.
    tag: usize,
    values: Vec<Value>,
    stmts: Vec<Stmt>,
}

/// A form that is returned, and the types of its holes.
type Returned = (Form, Vec<Type>);

pub(crate) fn entry(ev: &mut Evaluator, arguments: &[Form]) -> Outcome<Entry> {
    let mut function = ev.function(&ev.request.function)?;
    let options = function.definition.options.clone().unwrap_or_default();
    let mark = ev.b.mark();
    let follows_numba = options.widens;
    let holds_gil = options.holds_gil;
    let is_fragment = options.is_fragment;
    let (params, mut vals) = parameters(ev, arguments);
    for (at, (val, form)) in vals.iter_mut().zip(arguments).enumerate() {
        *val = identity::identify(ev, val, form, &Root::Argument(at), &[]);
    }
    if ev.request.is_kernel {
        let sizes = vals.split_off(vals.len() - 2);
        let own = Val::Object(ev.request.function.clone());
        vals = [vec![own], sizes, vec![Val::tuple(vals)]].concat();
        function = ev.import(&library::KERNELS.name_of("launch")).and_then(|launch| ev.function(&launch))?;
    }

    frames::push_frame(ev, &function, &function.code, None, options, vals)?;
    for (slot, val) in ev.frame().vars.clone().iter().enumerate() {
        ev.frame_mut().vars[slot] = attributes::with_shadowing(ev, val)?;
    }
    if let Some(Mismatch(first, second)) = ev.inference.mismatch.take() {
        let holder = "one attribute of the objects that are passed in".into();
        return ev.refuse_for(Cause::ItemConflict { holder, types: [first, second] });
    }
    for val in ev.frame().vars.clone() {
        text::summarise_arguments(ev, &val)?;
    }
    let (exit, paths) = match run_overridden_frame(ev)? {
        Some(left) => left,
        None if function.code.yields.is_empty() => frames::run_frame(ev)?,
        None => return_generator(ev)?,
    };
    let mut inner = ev.b.block(mark, Vec::new(), exit);

    let mut returned = Vec::new();
    let returns = paths.into_iter().map(|path| flatten_return(ev, path, function.definition, &mut returned));
    let returns = returns.collect::<Outcome<Vec<_>>>()?;
    let label = ev.b.label();
    let fillings = returns.into_iter().map(|each| fill_return(ev, each, &returned, label)).collect();
    fill_holes(&mut inner, fillings);

    let (mut forms, types): (Vec<Form>, Vec<Vec<Type>>) = returned.into_iter().unzip();
    let is_choice = forms.len() > 1;
    let types: Vec<Type> = is_choice.then_some(Type::INDEX).into_iter().chain(types.concat()).collect();
    let results = ev.b.compound(Op::Scope(label), &[], vec![inner], &types);
    let body = ev.b.block(mark, params, Exit::Yield(results.to_vec()));
    let result = if is_choice { Form::Choice(forms) } else { forms.pop().unwrap_or(Form::None) };
    Ok(Entry { body, result, types, follows_numba, holds_gil, is_fragment })
}

/// Only the library may hand Python a dict's view, which it does for a generator that keeps one.
fn flatten_return<'a>(
    ev: &mut Evaluator<'a>,
    path: Path<'a>,
    definition: &Definition,
    returned: &mut Vec<Returned>,
) -> Outcome<Return> {
    let is_view = |form: &Form| matches!(form, Form::Group(Group::Instance(class), _) if &*class.name == library::DEFERRED);
    globals::box_globals_in(ev, &path.vals[0]);
    memory_order::each_array(ev, &path.vals[0], memory_order::show_order);
    repeats::find_repeats(ev, &path.vals[0]);
    let val = mark_iterators(ev, &path.vals[0])?;
    let val = repeats::mark_views(ev, &identity::attach_ids(ev, &val));
    let val = &access::attach_flags(ev, &val);
    // Python's own iterators are lazy and its generators can do more, which a fragment must not hide.
    let is_lazy = |form: &Form| {
        matches!(form, Form::Group(Group::Iterator | Group::Container(ContainerKind::Generator, _), _))
    };
    let is_fragment = definition.options.as_ref().is_some_and(|options| options.is_fragment);
    let can_return =
        |form: &Form| (definition.library || !form.any(&is_view)) && !(is_fragment && form.any(&is_lazy));
    let Some(mut form) = val.form(&ev.b).filter(can_return) else {
        let cause = format!("a compiled function cannot return this {}", ev.describe(val));
        return ev.refuse(cause, "return numbers, arrays or tuples of them");
    };
    form.forget_layouts();
    let mark = ev.b.mark();
    let mut values = Vec::new();
    val.flatten(&mut ev.b, &mut values);
    let tag = returned.iter().position(|(known, _)| *known == form).unwrap_or_else(|| {
        returned.push((form, ev.b.types_of(&values).into_iter().map(Type::with_any_layout).collect()));
        returned.len() - 1
    });
    Ok(Return { hole: path.hole, tag, values, stmts: ev.b.take(mark) })
}

/// Marks the tuples and lists in a result that stand for built-in iterators.
fn mark_iterators<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Val<'a>> {
    if ev.iterators.has(val) && val.form(&ev.b).is_some() {
        iterators::check_unobserved(ev, val)?;
        return Ok(Val::group(Group::Iterator, [val.clone()]));
    }
    let Val::Group(group, parts) = val else { return Ok(val.clone()) };
    let parts = parts.iter().map(|part| mark_iterators(ev, part)).collect::<Outcome<Vec<_>>>()?;
    let marked = Val::group(group.clone(), parts);
    Ok(if marked.same(val) { val.clone() } else { marked })
}

/// Leaves with a tag if there are several forms, and then the values of each, of which only its own are real.
fn fill_return(
    ev: &mut Evaluator,
    mut own: Return,
    returned: &[Returned],
    label: Label,
) -> (u32, Vec<Stmt>, Exit) {
    let mark = ev.b.mark();
    let mut values = if returned.len() > 1 { vec![ev.b.int(own.tag as i64)] } else { Vec::new() };
    for (tag, (_, types)) in returned.iter().enumerate() {
        match tag == own.tag {
            true => values.extend(&own.values),
            false => values.extend(types.iter().map(|&ty| ev.placeholder(ty))),
        }
    }
    own.stmts.extend(ev.b.take(mark));
    (own.hole, own.stmts, Exit::Break(label, values))
}

/// Like `run_frame`, if an override takes the place of the function.
fn run_overridden_frame<'a>(ev: &mut Evaluator<'a>) -> Outcome<Option<Left<'a>>> {
    let function = ev.frame().function.clone();
    let Some(syntax) = function.code.syntax.filter(|_| !function.definition.library) else {
        return Ok(None);
    };
    let loc = ev.b.loc;
    let vals = ev.frame().vars.clone();
    ev.at(&syntax.header());
    let outcome = overrides::override_entry(ev, &function, &vals).transpose();
    let left = outcome.map(|outcome| frames::leave_frame(ev, outcome)).transpose();
    ev.b.loc = loc;
    left
}

/// Like `run_frame`, for a generator function that Python calls.
fn return_generator<'a>(ev: &mut Evaluator<'a>) -> Outcome<(Exit, Vec<Path<'a>>)> {
    let function = ev.frame().function.clone();
    let mut vals = ev.frame().vars.clone();
    vals.truncate(function.code.kept_at(0).len());
    let generator = generators::start_generator(ev, &function, vals)?;
    frames::pop_frame(ev);
    let path = ev.path(vec![generator]);
    Ok((path.exit(), vec![path]))
}

/// New parameters, and the values of these forms that they make up.
pub(crate) fn parameters<'a>(ev: &mut Evaluator<'a>, forms: &[Form]) -> (Vec<Value>, Vec<Val<'a>>) {
    let mut params = Vec::new();
    let mut fresh = |b: &mut anyjit_ir::Builder, ty| {
        params.push(b.fresh(ty));
        params[params.len() - 1]
    };
    let vals = forms.iter().map(|form| Val::from_form(form, &mut ev.b, &mut fresh)).collect();
    (params, vals)
}
