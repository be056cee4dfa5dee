//! Statements.

use ruff_python_ast::{Expr, Stmt, StmtAssert, StmtWith};

use crate::calls::frames;
use crate::collections::generators;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::flow::loops::{self, Jump};
use crate::form::Group;
use crate::language::python_calls;
use crate::language::{assignment, expressions, failures, handlers, masks, raising};
use crate::language::{contexts, imports, patterns};
use crate::outcome::Outcome;
use crate::refusal::causes::{Cause, Construct};
use crate::refusal::recovery;
use crate::syntax::source::Syntax;
use crate::value::Val;

pub(crate) fn run<'a>(ev: &mut Evaluator<'a>, body: &'a [Stmt]) -> Outcome<()> {
    if recovery::is_recovering(ev) {
        return ev.nested(|ev| recovery::run_recovering(ev, body));
    }
    ev.nested(|ev| body.iter().try_for_each(|stmt| statement(ev, stmt)))
}

pub(crate) fn statement<'a>(ev: &mut Evaluator<'a>, stmt: &'a Stmt) -> Outcome<()> {
    ev.at(stmt);
    ev.frame_mut().operands.clear();
    let is_docstring = stmt.as_expr_stmt().is_some_and(|line| line.value.is_string_literal_expr());
    ev.iterators.statements += u32::from(!ev.is_in_library() && !is_docstring);
    if !ev.is_in_library() {
        ev.identities.new_floats.clear();
    }
    let unsupported = match stmt {
        _ if is_docstring => return Ok(()),
        Stmt::Pass(_) | Stmt::Global(_) | Stmt::Nonlocal(_) => return Ok(()),
        _ if ev.frame().code.cursor_of(stmt).is_some() => return generators::yielding_loop(ev, stmt, None),
        Stmt::Expr(line) if let Expr::Yield(item) = &*line.value => {
            let item = item.value.as_ref().map_or(Ok(Val::None), |item| ev.eval_maybe(item))?;
            return generators::yield_value(ev, stmt, item);
        }
        Stmt::Expr(line) => return ev.eval_maybe(&line.value).map(drop),
        Stmt::Assign(assign) => {
            if let [target] = &assign.targets[..]
                && masks::store_under_mask(ev, target, None, &assign.value)?
            {
                return Ok(());
            }
            let val = ev.eval_maybe(&assign.value)?;
            for target in &assign.targets {
                ev.assign(target, val.clone())?;
            }
            return Ok(());
        }
        Stmt::AnnAssign(assign) => {
            let Some(value) = &assign.value else { return Ok(()) };
            return ev.eval_maybe(value).and_then(|val| ev.assign(&assign.target, val));
        }
        Stmt::AugAssign(update)
            if masks::store_under_mask(ev, &update.target, Some(update.op), &update.value)? =>
        {
            return Ok(());
        }
        Stmt::AugAssign(update) => return assignment::update(ev, update),
        Stmt::Return(leave) => {
            let result = leave.value.as_ref().map_or(Ok(Val::None), |value| ev.eval_maybe(value))?;
            return frames::leave_with(ev, if ev.frame().generator.is_some() { Val::None } else { result });
        }
        Stmt::If(branch) => return branches::if_statement(ev, branch),
        Stmt::For(each) => return loops::for_statement(ev, each),
        Stmt::While(repeat) => return loops::while_statement(ev, repeat, None),
        Stmt::Break(_) => return loops::jump(ev, Jump::Break),
        Stmt::Continue(_) => return loops::jump(ev, Jump::Continue),
        Stmt::Raise(raise) => return failures::raise(ev, raise),
        Stmt::Assert(assert) => return assert_statement(ev, assert),
        Stmt::Try(attempt) => return handlers::try_statement(ev, attempt),
        Stmt::FunctionDef(def) if !def.is_async => return define(ev, def),
        Stmt::Delete(delete) => {
            for target in &delete.targets {
                assignment::delete(ev, target)?;
            }
            return Ok(());
        }
        Stmt::FunctionDef(_) => Construct::AsyncFunction,
        Stmt::Import(import) => return imports::import(ev, import),
        Stmt::ImportFrom(import) => return imports::import_from(ev, import),
        Stmt::With(with) if is_object_mode(with) => return python_calls::object_mode(ev, with),
        Stmt::With(with) => return contexts::with_statement(ev, with),
        Stmt::ClassDef(_) => Construct::Class,
        Stmt::Match(choice) => return patterns::match_statement(ev, choice),
        _ => Construct::Other,
    };
    ev.refuse_for(Cause::UnsupportedStatement(unsupported))
}

fn define<'a>(ev: &mut Evaluator<'a>, def: &'a ruff_python_ast::StmtFunctionDef) -> Outcome<()> {
    let decorators = def.decorator_list.iter().map(|own| ev.eval(&own.expression));
    let decorators = decorators.collect::<Outcome<Vec<_>>>()?;
    let mut function = frames::make_closure(ev, Syntax::Def(def))?;
    for (syntax, decorator) in def.decorator_list.iter().zip(decorators).rev() {
        ev.at(&syntax.expression);
        function = ev.call(&decorator, [function])?;
    }
    ev.store(&def.name, function)
}

fn assert_statement<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtAssert) -> Outcome<()> {
    // `python -O` leaves assertions out.
    if !ev.is_in_library()
        && expressions::load(ev, "__debug__")?.as_const(&ev.b).is_some_and(|on| on.as_f64() == 0.0)
    {
        return Ok(());
    }
    let holds = branches::condition(ev, &stmt.test)?;
    let mut arm = |ev: &mut Evaluator<'a>, truth: bool| {
        if truth {
            return Ok(Vec::new());
        }
        let message = stmt.msg.as_ref().map(|message| ev.eval_maybe(message)).transpose()?;
        ev.at(stmt);
        let class = ev.import("builtins.AssertionError")?;
        raising::fail(ev, Val::group(Group::Instance(class), message))
    };
    branches::fork(ev, holds, &mut arm).map(drop)
}

pub(crate) fn is_object_mode(with: &StmtWith) -> bool {
    with.items.iter().any(|item| names_object_mode(&item.context_expr))
}

fn names_object_mode(context: &Expr) -> bool {
    match context {
        Expr::Call(call) => names_object_mode(&call.func),
        Expr::Attribute(attribute) => attribute.attr.as_str() == "objmode",
        Expr::Name(name) => name.id == "objmode",
        _ => false,
    }
}
