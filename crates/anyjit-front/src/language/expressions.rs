//! Expressions: names, literals, displays and the syntax of calls.

use anyjit_ir::{Const, DType};
use ruff_python_ast::{self as ast, CmpOp, Expr, ExprSubscript, UnaryOp};

use crate::arguments::Arguments;
use crate::calls::{entries, frames};
use crate::collections::{cells, comprehensions, iterators, lists, origins, searches};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{branches, iterables, unification};
use crate::form::Group;
use crate::language::operators::{self, function_of, unary_function_of};
use crate::language::spreading::{self, Spread};
use crate::language::{attributes, comparisons, indexing, masks, raising, strings};
use crate::language::{objects, text};
use crate::numbers::constants::{self, literal_integer};
use crate::outcome::Outcome;
use crate::refusal::causes::Cause;
use crate::refusal::recovery;
use crate::state::scopes::Frame;
use crate::syntax::code::CHANGES;
use crate::syntax::source::Syntax;
use crate::value::{Number, Val};
use crate::world::{Question, Text};
use crate::{empty_vectors, globals, library, limits, repeats};

pub(crate) fn eval<'a>(ev: &mut Evaluator<'a>, expr: &'a Expr) -> Outcome<Val<'a>> {
    let val = eval_maybe(ev, expr)?;
    raising::unwrap(ev, val)
}

pub(crate) fn eval_maybe<'a>(ev: &mut Evaluator<'a>, expr: &'a Expr) -> Outcome<Val<'a>> {
    ev.at(expr);
    let earlier = ev.frame().operands.len();
    let val = ev.nested(|ev| expression(ev, expr))?;
    if !expr.is_name_expr() {
        limits::check_size(ev, &val)?;
    }
    if matches!(expr, Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_)) {
        iterators::use_iterator(ev, &val)?;
    }
    let mut val = origins::note_origin(ev, expr, val)?;
    if !ev.is_in_library() {
        val = repeats::with_view_id(ev, val);
        comparisons::note_new_float(ev, expr, &val);
        let operands = &mut ev.frame_mut().operands;
        operands.truncate(earlier);
        if matches!(val, Val::Group(..) | Val::Maybe(_)) {
            operands.push(val.clone());
        }
    }
    Ok(val)
}

fn expression<'a>(ev: &mut Evaluator<'a>, expr: &'a Expr) -> Outcome<Val<'a>> {
    if let Some(number) = literal_integer(expr)
        && !has_overridden_operator(ev, expr)?
    {
        return constants::integer(ev, &number);
    }
    match expr {
        Expr::Name(name) => load(ev, &name.id),
        Expr::NoneLiteral(_) => Ok(Val::None),
        Expr::EllipsisLiteral(_) => Ok(Val::Ellipsis),
        Expr::BooleanLiteral(truth) => Ok(ev.bool(truth.value)),
        Expr::NumberLiteral(number) => number_literal(ev, &number.value),
        Expr::StringLiteral(text) => strings::literal_text(ev, text.value.to_str(), text.range),
        Expr::BytesLiteral(literal) => text::bytes_literal(ev, literal.value.bytes()),
        Expr::FString(text) => strings::f_string(ev, &text.value),
        Expr::Tuple(tuple) => Ok(Val::tuple(eval_items(ev, &tuple.elts)?)),
        Expr::List(list) => match eval_starred_items(ev, &list.elts)? {
            (items, None) => Ok(Val::group(Group::List, items)),
            (items, Some(at)) => {
                let at = ev.int(at as i64);
                ev.call_library(library::STATEMENTS, "list_around_star", [Val::tuple(items), at])
            }
        },
        Expr::Dict(dict) => dict_display(ev, dict),
        Expr::Slice(slice) => {
            let mut part = |part: &'a Option<Box<Expr>>| {
                part.as_ref().map_or(Ok(Val::None), |part| eval_maybe(ev, part))
            };
            let parts = [part(&slice.lower)?, part(&slice.upper)?, part(&slice.step)?];
            make_slice(ev, parts)
        }
        Expr::Attribute(attribute) => {
            let base = eval_maybe(ev, &attribute.value)?;
            ev.at(expr);
            let name = attribute.attr.as_str();
            let base = present_owner(ev, base, name)?;
            if ev.is_in_library() || !matches!((&base, name), (Val::Array(_), "dtype" | "ndim" | "shape")) {
                return attributes::attribute(ev, &base, name);
            }
            empty_vectors::with_operands(ev, &[base], &mut |ev, base| {
                attributes::attribute(ev, &base[0], name)
            })
        }
        Expr::Subscript(item) if let Some(owner) = owner_of_length(ev, item) => {
            let owner = eval_maybe(ev, owner)?;
            ev.at(&*item.value);
            let owner = present_owner(ev, owner, "shape")?;
            let shape = attributes::attribute(ev, &owner, "shape")?;
            let index = eval(ev, &item.slice)?;
            let shape = raising::unwrap(ev, shape)?;
            ev.at(expr);
            indexing::subscript(ev, &shape, &index)
        }
        Expr::Subscript(item) => {
            let base = eval(ev, &item.value)?;
            let index = eval(ev, &item.slice)?;
            ev.at(expr);
            indexing::subscript(ev, &base, &index)
        }
        Expr::Call(call) => call_expression(ev, call),
        Expr::BinOp(binary) => {
            let left = eval(ev, &binary.left)?;
            let right = eval(ev, &binary.right)?;
            ev.at(expr);
            operators::operate(ev, binary.op, left, right)
        }
        Expr::UnaryOp(unary) if unary.op == UnaryOp::Not => {
            if !entries::is_overridden(ev, "operator.not_")? {
                return branches::condition(ev, expr).map(Val::bool);
            }
            let operand = eval_maybe(ev, &unary.operand)?;
            ev.at(expr);
            operators::operate_on_one(ev, unary.op, operand)
        }
        Expr::UnaryOp(unary) => {
            let operand = eval(ev, &unary.operand)?;
            ev.at(expr);
            operators::operate_on_one(ev, unary.op, operand)
        }
        Expr::BoolOp(chain) => branches::boolean_chain(ev, chain.op, &chain.values),
        Expr::Compare(chain) => {
            let left = match (&*chain.left, &*chain.comparators) {
                // This is no use of an iterator.
                (Expr::Name(name), [Expr::NoneLiteral(_)])
                    if matches!(chain.ops[0], CmpOp::Is | CmpOp::IsNot) =>
                {
                    load(ev, &name.id)?
                }
                _ => eval_maybe(ev, &chain.left)?,
            };
            comparisons::compare_chain(ev, expr, left, &chain.ops, &chain.comparators)
        }
        Expr::If(choice) => {
            let condition = branches::condition(ev, &choice.test)?;
            branches::choose(ev, condition, |ev, truth| {
                let val = eval_maybe(ev, if truth { &choice.body } else { &choice.orelse });
                ev.at(expr);
                val
            })
        }
        Expr::Named(named) => {
            let val = eval_maybe(ev, &named.value)?;
            ev.assign(&named.target, val.clone()).map(|()| val)
        }
        Expr::Lambda(lambda) => frames::make_closure(ev, Syntax::Lambda(lambda)),
        Expr::ListComp(list) => comprehensions::comprehension(ev, expr, &[&list.elt], &list.generators),
        Expr::Generator(items) => comprehensions::comprehension(ev, expr, &[&items.elt], &items.generators),
        Expr::SetComp(set) => comprehensions::comprehension(ev, expr, &[&set.elt], &set.generators),
        Expr::DictComp(dict) if let Some(key) = &dict.key => {
            comprehensions::comprehension(ev, expr, &[key, &dict.value], &dict.generators)
        }
        Expr::Set(set) => {
            let items = Val::tuple(eval_items(ev, &set.elts)?);
            ev.at(expr);
            ev.call_named("builtins.set", [items])
        }
        Expr::Yield(_) | Expr::YieldFrom(_) => {
            ev.refuse("`yield` must be a statement of its own", "nothing can be sent to a compiled generator")
        }
        _ => {
            ev.refuse("this expression is not supported in compiled code", "compute it outside the function")
        }
    }
}

/// The value whose attribute is read, which must not be `None`.
pub(crate) fn present_owner<'a>(ev: &mut Evaluator<'a>, owner: Val<'a>, name: &str) -> Outcome<Val<'a>> {
    if let Val::Maybe(maybe) = &owner {
        let message = format!("'NoneType' object has no attribute '{name}'");
        raising::check(ev, maybe.present, "AttributeError", &message, &[])?;
    }
    raising::unwrap(ev, owner)
}

/// The `a` of `a.shape[0]`, which is right even for a matrix that stands for an empty vector.
fn owner_of_length<'a>(ev: &Evaluator, item: &'a ExprSubscript) -> Option<&'a Expr> {
    let shape = item.value.as_attribute_expr().filter(|own| own.attr.as_str() == "shape")?;
    let is_first = item.slice.as_number_literal_expr()?.value.as_int()?.as_u8() == Some(0);
    (is_first && ev.inference.arrays_have_ids()).then_some(&*shape.value)
}

/// Whether arithmetic on literals must not be folded.
fn has_overridden_operator(ev: &mut Evaluator, expr: &Expr) -> Outcome<bool> {
    Ok(match expr {
        Expr::UnaryOp(unary) => {
            entries::is_overridden(ev, unary_function_of(unary.op))?
                || has_overridden_operator(ev, &unary.operand)?
        }
        Expr::BinOp(binary) => {
            entries::is_overridden(ev, &function_of(binary.op))?
                || has_overridden_operator(ev, &binary.left)?
                || has_overridden_operator(ev, &binary.right)?
        }
        _ => false,
    })
}

/// A part that is `None` on some paths becomes the number that means the same.
fn make_slice<'a>(ev: &mut Evaluator<'a>, parts: [Val<'a>; 3]) -> Outcome<Val<'a>> {
    if !parts.iter().any(|part| matches!(part, Val::Maybe(_))) {
        return Ok(Val::group(Group::Slice, parts));
    }
    let parts = ev.call_library(library::OBJECTS, "slice_parts", parts)?;
    Ok(Val::group(Group::Slice, iterables::unroll(ev, parts, None)?))
}

fn call_expression<'a>(ev: &mut Evaluator<'a>, call: &'a ast::ExprCall) -> Outcome<Val<'a>> {
    if let (Expr::Attribute(method), [items], []) =
        (&*call.func, &*call.arguments.args, &*call.arguments.keywords)
        && matches!(method.attr.as_str(), "extend" | "update")
        && comprehensions::fill_lazily(ev, &method.value, items)?
    {
        return Ok(Val::None);
    }
    if let Expr::Attribute(method) = &*call.func
        && let Some(slot) =
            lists::list_slot(ev, &method.value).filter(|_| CHANGES.contains(&method.attr.as_str()))
        && !entries::is_overridden(ev, &format!("builtins.list.{}", method.attr))?
    {
        lists::share_if_operand(ev, slot);
        let arguments = arguments(ev, &call.arguments)?;
        ev.at(call);
        let arguments = spreading::all_known(ev, arguments)?;
        return lists::change_list(ev, slot, &method.attr, arguments);
    }
    if let Some(reduced) = masks::reduce_under_mask(ev, call)? {
        return Ok(reduced);
    }
    let callee = eval(ev, &call.func)?;
    if let Some(found) = searches::search(ev, &callee, call)? {
        return Ok(found);
    }
    if call.arguments.is_empty() && matches!(&callee, Val::Object(own) if &*own.name == "builtins.super") {
        ev.at(call);
        return implicit_super(ev, &callee);
    }
    if let (Val::Object(own), [Expr::BoolOp(either)], []) =
        (&callee, &*call.arguments.args, &*call.arguments.keywords)
        && matches!(&*own.name, "builtins.int" | "builtins.float" | "builtins.str")
        && let (ast::BoolOp::Or, [first, second]) = (either.op, &either.values[..])
    {
        // In `int(text or 1)` the operands have no common type, but their conversions do.
        let first = eval_maybe(ev, first)?;
        let is_first = branches::truth_of(ev, &first)?;
        return branches::choose(ev, is_first, |ev, is_first| {
            let val = if is_first { raising::unwrap(ev, first.clone())? } else { eval_maybe(ev, second)? };
            ev.at(call);
            ev.call(&callee, [val])
        });
    }
    let arguments = arguments(ev, &call.arguments)?;
    ev.at(call);
    let frame = ev.scopes.current_index();
    ev.scopes[frame].is_calling = true;
    let result = spreading::call(ev, &callee, arguments);
    ev.scopes[frame].is_calling = false;
    result
}

fn implicit_super<'a>(ev: &mut Evaluator<'a>, callee: &Val<'a>) -> Outcome<Val<'a>> {
    let Some(first) = ev.frame().code.parameters().and_then(|all| all.iter().next()) else {
        return ev.refuse("super() has no instance here", "give it the class and the instance");
    };
    let arguments = [load(ev, "__class__")?, load(ev, first.name().as_str())?];
    ev.call(callee, arguments)
}

pub(crate) fn load<'a>(ev: &mut Evaluator<'a>, name: &str) -> Outcome<Val<'a>> {
    if recovery::is_recovering(ev) && recovery::is_poisoned(ev, name) {
        return ev.refuse_for(Cause::FollowsRefusal);
    }
    if let Some(cell) = cells::cell_of(ev, name) {
        return ev.call_library(library::CONTAINERS, "read_cell", [cell, Val::str(name)]);
    }
    let outer =
        |frame: &&Frame<'a>| Some(&ev.scopes[frame.parent.filter(|_| !frame.code.globals.contains(&name))?]);
    let mut frames = std::iter::successors(Some(ev.frame()), outer);
    let Some(val) = frames.find_map(|frame| Some(frame.vars[*frame.code.slots.get(name)?].clone())) else {
        let global =
            globals::look_up_name(ev, Question::Global(ev.frame().function.object.clone(), name.into()))?;
        return match global {
            Some(namespace) if objects::is_namespace(&namespace) => objects::global(ev, &namespace, name),
            _ => global.map_or_else(|| refuse_undefined(ev, name), Ok),
        };
    };
    let (is_bound, val) = match val {
        Val::Unbound => (ev.b.bool(false), val),
        Val::Maybe(maybe) if maybe.otherwise.same(&Val::Unbound) => (maybe.present, maybe.value.clone()),
        Val::Conflict(_) => return unification::require_one_type(ev, val, &format!("`{name}`")),
        _ => return Ok(narrowed(ev, val)),
    };
    let message = format!("cannot access local variable '{name}' where it is not associated with a value");
    raising::check(ev, is_bound, "UnboundLocalError", &message, &[]).map(|()| narrowed(ev, val))
}

/// A variable's value, without the `None` that a test on this path has ruled out.
fn narrowed<'a>(ev: &mut Evaluator<'a>, val: Val<'a>) -> Val<'a> {
    match &val {
        Val::Maybe(maybe) if ev.b.decide(maybe.present) == Some(true) => maybe.value.clone(),
        _ => val,
    }
}

fn refuse_undefined<T>(ev: &Evaluator, name: &str) -> Outcome<T> {
    let Frame { function, code, .. } = ev.frame();
    let names = function.code.slots.keys().chain(code.slots.keys());
    let locals = names.map(|&local| local.into()).collect();
    ev.refuse_for(Cause::UndefinedName { name: name.into(), function: function.object.clone(), locals })
}

fn number_literal<'a>(ev: &mut Evaluator<'a>, number: &ast::Number) -> Outcome<Val<'a>> {
    let (dtype, parts) = match *number {
        ast::Number::Int(_) => unreachable!("an integer literal has been folded"),
        ast::Number::Float(real) => (DType::F64, vec![real]),
        ast::Number::Complex { real, imag } => (DType::C128, vec![real, imag]),
    };
    let parts: Vec<_> = parts.into_iter().map(|part| ev.b.constant(Const::float(DType::F64, part))).collect();
    Ok(Val::Number(Number::from_parts(dtype, true, &parts)))
}

fn eval_items<'a>(ev: &mut Evaluator<'a>, exprs: &'a [Expr]) -> Outcome<Vec<Val<'a>>> {
    let (items, starred) = eval_starred_items(ev, exprs)?;
    starred.map_or(Ok(items), |_| spreading::refuse_unknown(ev))
}

/// Also gives the position of one starred item whose length is not a constant, which stays whole.
fn eval_starred_items<'a>(
    ev: &mut Evaluator<'a>,
    exprs: &'a [Expr],
) -> Outcome<(Vec<Val<'a>>, Option<usize>)> {
    let mut unknown = None;
    let mut items = Vec::new();
    for expr in exprs {
        match expr {
            Expr::Starred(starred) => {
                let more = eval(ev, &starred.value).and_then(|val| iterables::iterable(ev, val))?;
                if unknown.is_none() && !iterables::has_known_length(ev, &more)? {
                    unknown = Some(items.len());
                    items.push(more);
                    continue;
                }
                let more = iterables::unroll(ev, more, None)?;
                for val in more.iter() {
                    iterators::use_iterator(ev, val)?;
                }
                items.extend(more);
            }
            _ => items.push(eval_maybe(ev, expr)?),
        }
    }
    Ok((items, unknown))
}

fn arguments<'a>(ev: &mut Evaluator<'a>, syntax: &'a ast::Arguments) -> Outcome<Spread<'a>> {
    let (positional, starred) = eval_starred_items(ev, &syntax.args)?;
    let mut arguments = Arguments::of(positional);
    for keyword in &syntax.keywords {
        match (&keyword.arg, eval_maybe(ev, &keyword.value)?) {
            (Some(name), val) => arguments.keywords.push((name.as_str().into(), val)),
            (None, Val::Group(Group::Dict(names), vals)) => {
                arguments.keywords.extend(names.iter().cloned().zip(vals.iter().cloned()));
            }
            (None, _) => {
                return ev.refuse("`**` takes a dictionary with constant keys", "pass each by name");
            }
        }
    }
    let names = &arguments.keywords;
    match names.iter().enumerate().find(|(at, own)| names[..*at].iter().any(|other| other.0 == own.0)) {
        Some((_, (name, _))) => {
            ev.refuse(format!("this call has two values for `{name}`"), "leave one of them out")
        }
        None => Ok(Spread { arguments, starred }),
    }
}

fn dict_display<'a>(ev: &mut Evaluator<'a>, dict: &'a ast::ExprDict) -> Outcome<Val<'a>> {
    if dict.items.iter().any(|item| item.key.is_none()) {
        return merged_dicts(ev, dict);
    }
    let (mut names, mut keys, mut vals): (Vec<Text>, Vec<Val>, Vec<Val>) = Default::default();
    for (key, item) in dict.items.iter().filter_map(|item| Some((item.key.as_ref()?, item))) {
        keys.push(eval_maybe(ev, key)?);
        if let Some(Val::Str(name)) =
            keys.last().filter(|key| !names.iter().any(|name| key.same(&Val::str(name))))
        {
            names.push(name.clone());
        }
        vals.push(eval_maybe(ev, &item.value)?);
    }
    if names.len() < keys.len() || keys.is_empty() && !ev.is_in_library() {
        let pairs = Val::tuple(keys.into_iter().zip(vals).map(|pair| Val::tuple([pair.0, pair.1])));
        ev.at(dict);
        return ev.call_named("builtins.dict", [pairs]);
    }
    Ok(Val::group(Group::Dict(names.into()), vals))
}

/// A display with `**`. It is a plain value if all its keys are constants.
fn merged_dicts<'a>(ev: &mut Evaluator<'a>, dict: &'a ast::ExprDict) -> Outcome<Val<'a>> {
    let mut sources = Vec::new();
    for item in &dict.items {
        let key = item.key.as_ref().map(|key| eval_maybe(ev, key)).transpose()?;
        let val = eval_maybe(ev, &item.value)?;
        sources.push(match key {
            Some(Val::Str(name)) => Val::group(Group::Dict([name].into()), [val]),
            Some(key) => Val::tuple([Val::tuple([key, val])]),
            None => val,
        });
    }
    ev.at(dict);
    let mut entries: Vec<(Text, Val)> = Vec::new();
    for source in &sources {
        let Val::Group(Group::Dict(names), vals) = source else {
            return ev.call_library(library::STATEMENTS, "merged_dicts", [Val::tuple(sources)]);
        };
        for (name, val) in names.iter().zip(vals.iter()) {
            match entries.iter_mut().find(|entry| entry.0 == *name) {
                Some(entry) => entry.1 = val.clone(),
                None => entries.push((name.clone(), val.clone())),
            }
        }
    }
    let (names, vals): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    Ok(Val::group(Group::Dict(names.into()), vals))
}
