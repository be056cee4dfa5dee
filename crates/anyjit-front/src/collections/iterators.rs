//! Python's built-in iterators, which are not quite that here.
//!
//! `zip` and its kin give a tuple or a sequence, which has no position and would start again for a second loop.
//! `filter` and a generator expression are *eager*: they give a list, with every item already computed. So a
//! second use is refused, and so is the use of an eager one once anything could have changed its items.

use anyjit_ir::{Op, Service, Stmt};
use ruff_python_ast::{Expr, ExprGenerator};

use crate::arguments::Arguments;
use crate::calls::entries;
use crate::collections::{comprehensions, origins, searches};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::loops::{self, Jump};
use crate::flow::paths::{self, Opening};
use crate::flow::{branches, unification};
use crate::form::Group;
use crate::language::{operators, raising};
use crate::library;
use crate::outcome::Outcome;
use crate::value::Val;
use crate::world::{Object, ObjectKind};

/// The built-in iterators that compute each item when it is asked for.
pub(crate) const ADAPTERS: [&str; 4] =
    ["builtins.enumerate", "builtins.zip", "builtins.reversed", "builtins.map"];

const FILTER: &str = "builtins.filter";

const MAP: &str = "builtins.map";

/// The functions that may not take all of an iterator's items.
const PARTIAL: [&str; 3] = ["builtins.all", "builtins.any", "builtins.iter"];

/// The functions that would see the tuple or the list that stands for an iterator.
const INSPECTORS: [&str; 8] = [
    "builtins.bool",
    "builtins.isinstance",
    "builtins.len",
    "builtins.print",
    "builtins.str",
    "builtins.type",
    "numpy.array",
    "numpy.asarray",
];

/// What a `for` loop does to each item of its source, in place of an eager iterator.
pub(crate) enum Sieve<'a> {
    None,
    Filter(Val<'a>),
    Map(Val<'a>),
    Expression(&'a ExprGenerator),
}

pub(crate) fn note_iterator<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, is_eager: bool, lists: Vec<Val<'a>>) {
    if !ev.is_in_library() {
        ev.iterators.add(val, is_eager, lists);
    }
}

/// Notes whether the code since `opening`, which has made an eager iterator, did more than compute its items.
pub(crate) fn note_effects<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, opening: Opening) {
    let is_effect = |stmt: &Stmt| match stmt.op {
        Op::Print(_) | Op::Draw | Op::Foreign => true,
        Op::Service(service) => matches!(service, Service::RandomBits | Service::RandomSeed),
        // If this leads to a refusal, the next attempt expands the call and sees what it does.
        Op::Call(call) => ev.callees.is_instance(call.callee),
        Op::Write | Op::Assign(_) => stmt.args[0].index() < opening.values,
        Op::Container(op) => op.changes() && stmt.args[0].index() < opening.values,
        _ => false,
    };
    if ev.b.since(opening.mark).iter().any(|stmt| stmt.any(&is_effect)) {
        ev.iterators.note_effects(val);
    }
}

/// Refuses an eager iterator with effects, for a use that may stop early or that has code between its items.
pub(crate) fn check_unobserved<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> Outcome<()> {
    if ev.iterators.has_effects(val) { check_lazy(ev, val) } else { Ok(()) }
}

/// Makes a call that is written in the source, and notes the iterator that it gives, if it does.
pub(crate) fn call_and_note<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Val<'a>,
    arguments: Arguments<'a>,
) -> Outcome<Val<'a>> {
    let name = match callee {
        Val::Object(Object { name, kind: ObjectKind::Named, .. }) if !ev.is_in_library() => &**name,
        _ => return ev.call(callee, arguments),
    };
    if let Some(result) = operators::call_in_dialect(ev, callee, &arguments)? {
        return Ok(result);
    }
    let given = arguments.positional.clone();
    if INSPECTORS.contains(&name) && given.iter().any(|val| ev.iterators.has(val)) {
        let cause = format!("{} does not take an iterator in compiled code", ev.describe(callee));
        return ev.refuse(cause, "make a list of its items");
    }
    let takes_eager = given.iter().any(|val| ev.iterators.is_eager(val));
    if name == FILTER || ADAPTERS.contains(&name) || PARTIAL.contains(&name) || name.starts_with("itertools.")
    {
        for val in given.iter() {
            check_unobserved(ev, val)?;
        }
    }
    let opening = paths::open(ev);
    let result = ev.call(callee, arguments)?;
    if name == FILTER || ADAPTERS.contains(&name) || takes_eager && name == "builtins.iter" {
        // `map` over a tuple is unrolled. That shows only if the function is the user's.
        let is_unrolled = name == MAP && result.items().is_some() && !is_built_in(&given[0]);
        let lists = given.iter().flat_map(|val| {
            if val.as_list().is_some() && !ev.iterators.has(val) {
                vec![val.clone()]
            } else {
                ev.iterators.lists_under(val)
            }
        });
        note_iterator(ev, &result, takes_eager || name == FILTER || is_unrolled, lists.collect());
        note_effects(ev, &result, opening);
    } else {
        // `list` and its kin may hand back the very items that they were given.
        ev.iterators.remove(&result);
    }
    Ok(result)
}

/// Called for each value that the code reads from a variable, a field or an item.
pub(crate) fn use_iterator<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<()> {
    if ev.is_in_library() || !ev.iterators.has(val) {
        return Ok(());
    }
    if !ev.iterators.use_once(val) {
        let cause = "this iterator may be used more than once, and compiled code does not keep its position";
        return ev.refuse(cause, "make it again for each use, or make a list of it");
    }
    for list in ev.iterators.lists_under(val) {
        let origins = ev.identities.origins_of(&list).unwrap_or_default();
        if origins.iter().any(|origin| ev.iterators.has_missed_change(val, origin)) {
            return origins::refuse_unboxed(ev, &list);
        }
    }
    if ev.iterators.is_late(val) { check_lazy(ev, val) } else { Ok(()) }
}

/// Refuses an eager iterator, for a use between whose items other code runs.
pub(crate) fn check_lazy<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> Outcome<()> {
    if !ev.iterators.is_eager(val) || ev.is_in_library() {
        return Ok(());
    }
    ev.refuse(
        "compiled code would compute these items sooner than Python does",
        "make a list of them, or loop directly over a generator expression with one `for`",
    )
}

/// What a `for` loop goes over, and what it must then do to each item.
pub(crate) fn loop_source<'a>(ev: &mut Evaluator<'a>, expr: &'a Expr) -> Outcome<(Val<'a>, Sieve<'a>)> {
    let (source, sieve) = match expr {
        Expr::Generator(items) if let [only] = &items.generators[..] => {
            (&only.iter, Sieve::Expression(items))
        }
        Expr::Call(call)
            if let ([function, source], []) = (&*call.arguments.args, &*call.arguments.keywords)
                && call
                    .func
                    .as_name_expr()
                    .is_some_and(|name| matches!(name.id.as_str(), "filter" | "map"))
                && !function.is_starred_expr()
                && !source.is_starred_expr()
                && let Val::Object(callee) = ev.eval(&call.func)?
                && matches!(&*callee.name, FILTER | MAP)
                && !entries::is_overridden(ev, &callee.name)? =>
        {
            let function = ev.eval(function)?;
            (source, if &*callee.name == MAP { Sieve::Map(function) } else { Sieve::Filter(function) })
        }
        _ => (expr, Sieve::None),
    };
    let source = match lazily_split(ev, source)? {
        Some(words) => words,
        None => ev.eval(source)?,
    };
    ev.at(expr);
    if source.is_record() && matches!(sieve, Sieve::None) {
        let pair = ev.call_library(library::RECORDS, "source_of_loop", [source.clone()])?;
        if let Some([names, read @ Val::Closure(_)]) = pair.items().map(|pair| &pair[..]) {
            return Ok((names.clone(), Sieve::Map(read.clone())));
        }
    }
    check_lazy(ev, &source).map(|()| (source, sieve))
}

/// The value of `text.split()`, or one that a loop can go over without a list of all the words.
fn lazily_split<'a>(ev: &mut Evaluator<'a>, expr: &'a Expr) -> Outcome<Option<Val<'a>>> {
    let call = expr.as_call_expr().filter(|call| call.arguments.is_empty());
    let Some(method) = call.and_then(|call| call.func.as_attribute_expr()) else { return Ok(None) };
    if method.attr.as_str() != "split" || entries::is_overridden(ev, "builtins.str.split")? {
        return Ok(None);
    }
    let callee = ev.eval(&call.expect("it has a method").func)?;
    ev.at(expr);
    let words = match &callee {
        Val::Group(Group::Method, parts) if matches!(parts[1], Val::Group(Group::String, _)) => {
            ev.call_library(library::SEARCHING, "words_of", [parts[1].clone()])?
        }
        _ => ev.call(&callee, [])?,
    };
    origins::note_origin(ev, expr, words).and_then(|words| raising::unwrap(ev, words)).map(Some)
}

/// The item that a loop's body gets. If there is none, this goes on to the next turn.
pub(crate) fn sift<'a>(ev: &mut Evaluator<'a>, sieve: &Sieve<'a>, item: Val<'a>) -> Outcome<Val<'a>> {
    let (is_kept, item) = match sieve {
        Sieve::None => return Ok(item),
        Sieve::Map(function) => return ev.call(function, [item]),
        Sieve::Filter(Val::None) => (item.clone(), item),
        Sieve::Filter(test) => (ev.call(test, [item.clone()])?, item),
        Sieve::Expression(items) => {
            let clause = &items.generators[0];
            let found = searches::in_search(ev, "next", items, |ev| {
                ev.assign(&clause.target, item)?;
                comprehensions::filtered(ev, &[&items.elt], &clause.ifs, &[])
            })?;
            let found = unification::require_one_type(ev, found, "the item")?;
            let present = if let Val::Maybe(maybe) = &found { &maybe.value } else { &found };
            (found.clone(), present.items().map_or(Val::None, |only| only[0].clone()))
        }
    };
    let is_kept = branches::truth_of(ev, &is_kept)?;
    branches::fork(ev, is_kept, &mut |ev, truth| {
        if truth { Ok(()) } else { loops::jump(ev, Jump::Continue) }.map(|()| Vec::new())
    })?;
    Ok(item)
}

fn is_built_in(function: &Val) -> bool {
    matches!(function, Val::Object(own) if own.kind != ObjectKind::Function)
}
