//! Python's built-in iterators, which are not quite that here.
//!
//! `zip` and its kin give a tuple or a sequence, which has no position and would start again for a second loop.
//! `filter` and a generator expression are *eager*: they give a list, with every item already computed. So a
//! second use is refused, and so is the use of an eager one once anything could have changed its items.

use std::rc::Rc;

use anyjit_ir::{Op, Service, Stmt};
use ruff_python_ast::{Expr, ExprGenerator};
use rustc_hash::FxHashMap;

use crate::calls::binding::Arguments;
use crate::collections::inference::Origin;
use crate::evaluator::{Evaluator, Identity, Outcome};
use crate::flow::joins::Opening;
use crate::flow::loops::Jump;
use crate::value::Val;
use crate::{Object, ObjectKind, library};

/// The built-in iterators that compute each item when it is asked for.
pub(super) const ADAPTERS: [&str; 4] =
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

#[derive(Default)]
pub(crate) struct Iterators<'a> {
    made: FxHashMap<Identity<'a>, Made<'a>>,
    /// Those that have been used, in order.
    uses: Vec<Identity<'a>>,
    /// The count of statements when each plain list was last changed.
    changes: FxHashMap<Origin, u32>,
    /// How many loops are around the current code, and how many of the user's statements have begun.
    pub loops: u32,
    pub statements: u32,
}

#[derive(Clone)]
struct Made<'a> {
    _parts: Rc<[Val<'a>]>,
    /// The plain lists whose items it took when it was made.
    lists: Vec<Val<'a>>,
    is_eager: bool,
    /// Whether computing its items has printed, drawn or stored anything.
    has_effects: bool,
    is_used: bool,
    /// The two counts when it was made.
    loops: u32,
    statements: u32,
}

/// What a `for` loop does to each item of its source, in place of an eager iterator.
pub(crate) enum Sieve<'a> {
    None,
    Filter(Val<'a>),
    Map(Val<'a>),
    Expression(&'a ExprGenerator),
}

impl<'a> Iterators<'a> {
    fn get(&self, val: &Val<'a>) -> Option<&Made<'a>> {
        self.made.get(&parts_of(val)?.as_ptr())
    }

    pub fn has(&self, val: &Val<'a>) -> bool {
        self.get(val).is_some()
    }

    fn is_eager(&self, val: &Val<'a>) -> bool {
        self.get(val).is_some_and(|made| made.is_eager)
    }

    pub fn lists_under(&self, val: &Val<'a>) -> Vec<Val<'a>> {
        self.get(val).map_or(Vec::new(), |made| made.lists.clone())
    }

    pub fn use_count(&self) -> usize {
        self.uses.len()
    }

    /// Takes back the uses after the first `count`, for a path that does not follow them.
    pub fn take_uses(&mut self, count: usize) -> Vec<Identity<'a>> {
        let taken = self.uses.split_off(count);
        self.mark(&taken, false);
        taken
    }

    pub fn restore_uses(&mut self, taken: Vec<Identity<'a>>) {
        self.mark(&taken, true);
        self.uses.extend(taken);
    }

    fn mark(&mut self, iterators: &[Identity<'a>], is_used: bool) {
        for own in iterators {
            self.made.entry(*own).and_modify(|made| made.is_used = is_used);
        }
    }
}

impl<'a> Evaluator<'a> {
    pub fn note_iterator(&mut self, val: &Val<'a>, is_eager: bool, lists: Vec<Val<'a>>) {
        let Some(parts) = parts_of(val).filter(|_| !self.is_in_library()) else { return };
        let Iterators { made, loops, statements, .. } = &mut self.iterators;
        let own = Made {
            _parts: parts.clone(),
            lists,
            is_eager,
            has_effects: false,
            is_used: false,
            loops: *loops,
            statements: *statements,
        };
        made.insert(parts.as_ptr(), own);
    }

    /// Notes whether the code since `opening`, which has made an eager iterator, did more than compute its items.
    pub fn note_effects(&mut self, val: &Val<'a>, opening: Opening) {
        let is_effect = |stmt: &Stmt| match stmt.op {
            Op::Print(_) | Op::Draw | Op::Foreign => true,
            Op::Service(service) => matches!(service, Service::RandomBits | Service::RandomSeed),
            // If this leads to a refusal, the next attempt expands the call and sees what it does.
            Op::Call(call) => self.callees.is_instance(call.callee),
            Op::Write | Op::Assign(_) => stmt.args[0].index() < opening.values,
            Op::Container(op) => op.changes() && stmt.args[0].index() < opening.values,
            _ => false,
        };
        let has_effects = self.b.since(opening.mark).iter().any(|stmt| stmt.any(&is_effect));
        if let Some(made) = parts_of(val).and_then(|parts| self.iterators.made.get_mut(&parts.as_ptr())) {
            made.has_effects = made.is_eager && has_effects;
        }
    }

    /// Refuses an eager iterator with effects, for a use that may stop early or that has code between its items.
    pub fn check_unobserved(&self, val: &Val<'a>) -> Outcome<()> {
        if self.iterators.get(val).is_some_and(|made| made.has_effects) {
            self.check_lazy(val)
        } else {
            Ok(())
        }
    }

    /// Makes a call that is written in the source, and notes the iterator that it gives, if it does.
    pub fn call_and_note(&mut self, callee: &Val<'a>, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        let name = match callee {
            Val::Object(Object { name, kind: ObjectKind::Named, .. }) if !self.is_in_library() => &**name,
            _ => return self.call(callee, arguments),
        };
        if let Some(result) = self.call_in_dialect(callee, &arguments)? {
            return Ok(result);
        }
        let given = arguments.positional.clone();
        if INSPECTORS.contains(&name) && given.iter().any(|val| self.iterators.has(val)) {
            let cause = format!("{} does not take an iterator in compiled code", self.describe(callee));
            return self.refuse(cause, "make a list of its items");
        }
        let takes_eager = given.iter().any(|val| self.iterators.is_eager(val));
        if name == FILTER || ADAPTERS.contains(&name) || PARTIAL.contains(&name) {
            given.iter().try_for_each(|val| self.check_unobserved(val))?;
        }
        let opening = self.open();
        let result = self.call(callee, arguments)?;
        if name == FILTER || ADAPTERS.contains(&name) || takes_eager && name == "builtins.iter" {
            // `map` over a tuple is unrolled. That shows only if the function is the user's.
            let is_unrolled = name == MAP && result.items().is_some() && !is_built_in(&given[0]);
            let lists = given.iter().flat_map(|val| match self.iterators.get(val) {
                Some(made) => made.lists.clone(),
                None => Vec::from_iter(val.as_list().map(|_| val.clone())),
            });
            self.note_iterator(&result, takes_eager || name == FILTER || is_unrolled, lists.collect());
            self.note_effects(&result, opening);
        } else if let Some(parts) = parts_of(&result) {
            // `list` and its kin may hand back the very items that they were given.
            self.iterators.made.remove(&parts.as_ptr());
        }
        Ok(result)
    }

    /// Notes that a plain list changes, which the iterators that took its items do not see.
    pub fn note_change(&mut self, list: &Val<'a>) {
        for origin in self.origins_of(list).into_iter().flatten() {
            self.iterators.changes.insert(origin, self.iterators.statements);
        }
    }

    /// Notes that a value stands for any of these. Passing an iterator on in this way is no use of it.
    pub fn inherit_iterator(&mut self, heir: &Val<'a>, vals: &[&Val<'a>]) {
        let made = vals.iter().find_map(|val| self.iterators.get(val)).cloned();
        if let Some((parts, made)) = parts_of(heir).zip(made) {
            self.iterators
                .made
                .insert(parts.as_ptr(), Made { _parts: parts.clone(), is_used: false, ..made });
        }
    }

    /// Called for each value that the code reads from a variable, a field or an item.
    pub fn use_iterator(&mut self, val: &Val<'a>) -> Outcome<()> {
        let Some(parts) = parts_of(val).filter(|_| !self.is_in_library()) else { return Ok(()) };
        let Iterators { made, uses, loops, statements, .. } = &mut self.iterators;
        let Some(own) = made.get_mut(&parts.as_ptr()) else { return Ok(()) };
        let is_late = own.is_eager && *statements > own.statements + 1;
        if std::mem::replace(&mut own.is_used, true) || *loops > own.loops {
            let cause =
                "this iterator may be used more than once, and compiled code does not keep its position";
            return self.refuse(cause, "make it again for each use, or make a list of it");
        }
        uses.push(parts.as_ptr());
        let (lists, since) = (own.lists.clone(), own.statements);
        for list in lists {
            let is_changed =
                |origin: &Origin| self.iterators.changes.get(origin).is_some_and(|&at| at > since);
            if self.origins_of(&list).iter().flatten().any(is_changed) {
                return self.refuse_unboxed(&list);
            }
        }
        if is_late { self.check_lazy(val) } else { Ok(()) }
    }

    /// Refuses an eager iterator, for a use between whose items other code runs.
    pub fn check_lazy(&self, val: &Val<'a>) -> Outcome<()> {
        if !self.iterators.is_eager(val) || self.is_in_library() {
            return Ok(());
        }
        self.refuse(
            "compiled code would compute these items sooner than Python does",
            "make a list of them, or loop directly over a generator expression with one `for`",
        )
    }

    /// What a `for` loop goes over, and what it must then do to each item.
    pub fn loop_source(&mut self, expr: &'a Expr) -> Outcome<(Val<'a>, Sieve<'a>)> {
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
                    && let Val::Object(callee) = self.eval(&call.func)?
                    && matches!(&*callee.name, FILTER | MAP)
                    && !self.is_overridden(&callee.name)? =>
            {
                let function = self.eval(function)?;
                (source, if &*callee.name == MAP { Sieve::Map(function) } else { Sieve::Filter(function) })
            }
            _ => (expr, Sieve::None),
        };
        let source = self.eval(source)?;
        self.at(expr);
        if source.is_record() && matches!(sieve, Sieve::None) {
            let pair = self.call_library(library::RECORDS, "source_of_loop", [source.clone()])?;
            if let Some([names, read @ Val::Closure(_)]) = pair.items().map(|pair| &pair[..]) {
                return Ok((names.clone(), Sieve::Map(read.clone())));
            }
        }
        self.check_lazy(&source).map(|()| (source, sieve))
    }

    /// The item that a loop's body gets. If there is none, this goes on to the next turn.
    pub fn sift(&mut self, sieve: &Sieve<'a>, item: Val<'a>) -> Outcome<Val<'a>> {
        let (is_kept, item) = match sieve {
            Sieve::None => return Ok(item),
            Sieve::Map(function) => return self.call(function, [item]),
            Sieve::Filter(Val::None) => (item.clone(), item),
            Sieve::Filter(test) => (self.call(test, [item.clone()])?, item),
            Sieve::Expression(items) => {
                let clause = &items.generators[0];
                let found = self.in_search("next", items, |this| {
                    this.assign(&clause.target, item)?;
                    this.filtered(&[&items.elt], &clause.ifs, &[])
                })?;
                let found = self.settled(found, "the item")?;
                let present = if let Val::Maybe(maybe) = &found { &maybe.value } else { &found };
                (found.clone(), present.items().map_or(Val::None, |only| only[0].clone()))
            }
        };
        let is_kept = self.truth(&is_kept)?;
        self.fork(is_kept, &mut |this, truth| {
            if truth { Ok(()) } else { this.jump(Jump::Continue) }.map(|()| Vec::new())
        })?;
        Ok(item)
    }
}

fn parts_of<'v, 'a>(val: &'v Val<'a>) -> Option<&'v Rc<[Val<'a>]>> {
    if let Val::Group(_, parts) = val { Some(parts) } else { None }
}

fn is_built_in(function: &Val) -> bool {
    matches!(function, Val::Object(own) if own.kind != ObjectKind::Function)
}
