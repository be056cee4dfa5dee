//! `try`, with its handlers and its `finally`.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{ExceptHandler, ExceptHandlerExceptHandler as Clause, Stmt, StmtTry};

use ruff_text_size::TextRange;

use crate::collections::{lists, origins};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{joins, paths};
use crate::language::interrupts::{self, may_come_from_a_signal};
use crate::language::raising;
use crate::outcome::{Outcome, Stop};
use crate::state::handlers::Finally;
use crate::state::handlers::{Handling, Try};
use crate::state::inference::Origin;
use crate::state::scopes::Path;
use crate::syntax::code::Names;
use crate::value::Val;
use crate::world::{Object, ObjectKind};

pub(crate) fn has_finally(ev: &Evaluator) -> bool {
    ev.tries.iter().any(|attempt| attempt.frame == ev.scopes.current_index() && !attempt.finally.is_empty())
}

/// Runs the `finally` blocks that a jump passes, which is those inside this many of the frame's loops.
pub(crate) fn run_finally_blocks(ev: &mut Evaluator, loops: usize) -> Outcome<()> {
    let frame = ev.scopes.current_index();
    let Some(attempt) = ev.tries.pop_if(|attempt| attempt.frame == frame && attempt.loops >= loops) else {
        return Ok(());
    };
    if attempt.defers_signals {
        interrupts::update_deferral(ev);
    }
    let outcome = run_finally(ev, &attempt.finally).and_then(|()| run_finally_blocks(ev, loops));
    ev.tries.push(attempt);
    outcome
}

pub(crate) fn run_finally<'a>(ev: &mut Evaluator<'a>, finally: &Finally<'a>) -> Outcome<()> {
    match finally {
        Finally::Block(block) => ev.run(block),
        Finally::Exit(exit) => ev.call(exit, [Val::None, Val::None, Val::None]).map(drop),
    }
}

pub(crate) fn try_statement<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtTry) -> Outcome<()> {
    if stmt.is_star {
        return ev.refuse("`except*` is not supported", "use a plain `except`");
    }
    if stmt.finalbody.is_empty() {
        return try_except(ev, stmt);
    }
    let reraise = |ev: &mut Evaluator<'a>, _, exception: Val<'a>| {
        ev.run(&stmt.finalbody).and_then(|()| raising::fail(ev, exception))
    };
    let protected =
        Protected { range: stmt.range, clauses: &[], orelse: &[], finally: Finally::Block(&stmt.finalbody) };
    protect(ev, protected, Vec::new(), |ev| try_except(ev, stmt), reraise)?;
    ev.run(&stmt.finalbody)
}

fn try_except<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtTry) -> Outcome<()> {
    let clauses: Vec<&Clause> =
        stmt.handlers.iter().map(|ExceptHandler::ExceptHandler(clause)| clause).collect();
    let mut named = Names::default();
    let mut body = Names::default();
    for classes in clauses.iter().flat_map(|clause| &clause.type_) {
        named.visit_expr(classes);
    }
    if named.loaded.iter().any(|name| ev.frame().code.slots.contains_key(name)) {
        body.visit_body(&stmt.body);
    }
    if let Some(name) = named.loaded.iter().find(|name| body.stored.contains(name)) {
        return ev.refuse(
            format!("`except` reads `{name}`, which its `try` assigns"),
            "assign it before the `try`",
        );
    }
    let handlers = clauses.iter().map(|clause| handled_classes(ev, clause)).collect::<Outcome<_>>()?;
    let handle = |ev: &mut Evaluator<'a>, handler: usize, exception: Val<'a>| {
        let clause = clauses[handler];
        if let Some(name) = &clause.name {
            ev.store(name, exception.clone())?;
        }
        ev.run(&clause.body)?;
        if let Some(name) = &clause.name {
            ev.store(name, Val::Unbound)?;
        }
        Ok(())
    };
    let protected = Protected {
        range: stmt.range,
        clauses: &stmt.handlers,
        orelse: &stmt.orelse,
        finally: Finally::Block(&[]),
    };
    protect(ev, protected, handlers, |ev| ev.run(&stmt.body), handle)
}

fn handled_classes<'a>(ev: &mut Evaluator<'a>, clause: &'a Clause) -> Outcome<Vec<Object>> {
    let Some(expr) = &clause.type_ else { return Ok(vec![ev.import("builtins.BaseException")?]) };
    let val = ev.eval(expr)?;
    let class = |val: &Val| match val {
        Val::Object(class) if class.kind == ObjectKind::ExceptionClass => Ok(class.clone()),
        _ => ev.refuse("`except` takes exception classes", "name a class, or a tuple of them"),
    };
    val.items().map_or(std::slice::from_ref(&val), |items| items).iter().map(class).collect()
}

/// The parts of a `try` or a `with` statement.
pub(crate) struct Protected<'a> {
    pub range: TextRange,
    pub clauses: &'a [ExceptHandler],
    pub orelse: &'a [Stmt],
    pub finally: Finally<'a>,
}

/// Runs `body` and then `orelse`, with `handle` for what the body raises, and joins their ends.
pub(crate) fn protect<'a>(
    ev: &mut Evaluator<'a>,
    Protected { range, clauses, orelse, finally }: Protected<'a>,
    handlers: Vec<Vec<Object>>,
    body: impl FnOnce(&mut Evaluator<'a>) -> Outcome<()>,
    mut handle: impl FnMut(&mut Evaluator<'a>, usize, Val<'a>) -> Outcome<()>,
) -> Outcome<()> {
    let opening = paths::open(ev);
    let before = ev.frame().vars.clone();
    let slots = &lists::changed_by(ev, &range).within;
    let frame = ev.scopes.current_index();
    let loops = ev.frame().loops.len();
    let origin = Origin::of((origins::origin_at(ev, range), finally.is_empty(), ev.tries.len()));
    let takes_signals = !finally.is_empty() || handlers.iter().flatten().any(may_come_from_a_signal);
    let may_defer = takes_signals && interrupts::can_catch_here(ev) && !ev.is_in_library();
    let defers_signals = may_defer && ev.inference.long_tries.contains(&origin);
    let caught = Vec::new();
    ev.tries.push(Try {
        frame,
        loops,
        handlers,
        finally: finally.clone(),
        defers_signals,
        encloses_deferral: false,
        caught,
    });
    if defers_signals {
        for attempt in ev.tries.iter_mut() {
            attempt.encloses_deferral = true;
        }
        ev.inference.has_hidden_catches = true;
        interrupts::update_deferral(ev);
    }
    let outcome =
        body(ev).and_then(|()| if defers_signals { interrupts::take_interruption(ev) } else { Ok(()) });
    let Try { mut caught, encloses_deferral, .. } = ev.tries.pop().expect("the try was pushed");
    if may_defer && !matches!(outcome, Err(Stop::Refused(_))) && interrupts::has_loops_since(ev, opening.mark)
    {
        ev.inference.is_stale |= ev.inference.long_tries.insert(origin);
    }
    if defers_signals && outcome.is_ok() {
        interrupts::update_deferral(ev);
    }
    let outcome = outcome.and_then(|()| match finally {
        Finally::Block(_) => ev.run(orelse),
        Finally::Exit(_) => run_finally(ev, &finally),
    });
    let mut finished = Vec::new();
    let mut exit = paths::exit_or_path(ev, outcome, &mut finished)?;
    while let Some((handler, first)) = caught.first().cloned() {
        // A handler that looks at the exception is evaluated once for each form of it.
        let own = Origin::of((origin, handler));
        let looks = !finally.is_empty()
            || looks_at_exception(&clauses[handler])
            || ev.inference.handlers_that_raise.contains(&own);
        let form = |path: &Path<'a>| path.vals.last().filter(|_| looks).and_then(|val| val.form(&ev.b));
        let group = caught.extract_if(.., |(other, path)| *other == handler && form(path) == form(&first));
        // The exception is last, after any variable that a loop has added for itself.
        let kept = |path: &Path| [&slots[..], &[path.vals.len() - 1][..usize::from(looks)]].concat();
        let paths = group.map(|(_, path)| path.keep(&kept(&path))).collect();
        let mut vals = joins::meet(ev, opening, exit, paths)?;
        let exception = vals.split_off(slots.len()).pop().unwrap_or(Val::None);
        ev.frame_mut().vars = before.clone();
        paths::set_vars(ev, slots, vals);
        if encloses_deferral {
            interrupts::update_deferral(ev);
        }
        ev.handling.push(Handling { exception: exception.clone(), handler: own });
        let outcome = handle(ev, handler, exception);
        ev.handling.pop();
        exit = paths::exit_or_path(ev, outcome, &mut finished)?;
    }
    joins::meet_vars(ev, opening, exit, &finished, slots)
}

fn looks_at_exception(handler: &ExceptHandler) -> bool {
    struct Finder(bool);
    impl Visitor<'_> for Finder {
        fn visit_stmt(&mut self, stmt: &Stmt) {
            self.0 |= stmt.is_raise_stmt();
            visitor::walk_stmt(self, stmt);
        }
    }
    let ExceptHandler::ExceptHandler(clause) = handler;
    let mut finder = Finder(clause.name.is_some());
    finder.visit_body(&clause.body);
    finder.0
}
