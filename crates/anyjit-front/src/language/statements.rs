//! Statements.

use ruff_python_ast::{Expr, Stmt, StmtAssert, StmtWith};

use crate::Group;
use crate::evaluator::{Evaluator, Outcome};
use crate::flow::loops::Jump;
use crate::refusal::causes::{Cause, Construct};
use crate::syntax::source::Syntax;
use crate::value::Val;

impl<'a> Evaluator<'a> {
    pub fn run(&mut self, body: &'a [Stmt]) -> Outcome<()> {
        if self.is_recovering() {
            return self.nested(|this| this.run_recovering(body));
        }
        self.nested(|this| body.iter().try_for_each(|stmt| this.statement(stmt)))
    }

    pub fn statement(&mut self, stmt: &'a Stmt) -> Outcome<()> {
        self.at(stmt);
        self.frame_mut().operands.clear();
        let is_docstring = stmt.as_expr_stmt().is_some_and(|line| line.value.is_string_literal_expr());
        self.iterators.statements += u32::from(!self.is_in_library() && !is_docstring);
        if !self.is_in_library() {
            self.identities.new_floats.clear();
        }
        let unsupported = match stmt {
            _ if is_docstring => return Ok(()),
            Stmt::Pass(_) | Stmt::Global(_) | Stmt::Nonlocal(_) => return Ok(()),
            _ if self.frame().code.cursor_of(stmt).is_some() => return self.yielding_loop(stmt, None),
            Stmt::Expr(line) if let Expr::Yield(item) = &*line.value => {
                let item = item.value.as_ref().map_or(Ok(Val::None), |item| self.eval_maybe(item))?;
                return self.yield_value(stmt, item);
            }
            Stmt::Expr(line) => return self.eval_maybe(&line.value).map(drop),
            Stmt::Assign(assign) => {
                if let [target] = &assign.targets[..]
                    && self.store_under_mask(target, None, &assign.value)?
                {
                    return Ok(());
                }
                let val = self.eval_maybe(&assign.value)?;
                return assign.targets.iter().try_for_each(|target| self.assign(target, val.clone()));
            }
            Stmt::AnnAssign(assign) => {
                let Some(value) = &assign.value else { return Ok(()) };
                return self.eval_maybe(value).and_then(|val| self.assign(&assign.target, val));
            }
            Stmt::AugAssign(update)
                if self.store_under_mask(&update.target, Some(update.op), &update.value)? =>
            {
                return Ok(());
            }
            Stmt::AugAssign(update) => return self.update(update),
            Stmt::Return(leave) => {
                let result = leave.value.as_ref().map_or(Ok(Val::None), |value| self.eval_maybe(value))?;
                return self.leave_with(if self.frame().generator.is_some() { Val::None } else { result });
            }
            Stmt::If(branch) => return self.if_statement(branch),
            Stmt::For(each) => return self.for_statement(each),
            Stmt::While(repeat) => return self.while_statement(repeat, None),
            Stmt::Break(_) => return self.jump(Jump::Break),
            Stmt::Continue(_) => return self.jump(Jump::Continue),
            Stmt::Raise(raise) => return self.raise(raise),
            Stmt::Assert(assert) => return self.assert(assert),
            Stmt::Try(attempt) => return self.try_statement(attempt),
            Stmt::FunctionDef(def) if def.decorator_list.is_empty() && !def.is_async => {
                return self
                    .make_closure(Syntax::Def(def))
                    .and_then(|closure| self.store(&def.name, closure));
            }
            Stmt::Delete(delete) => return delete.targets.iter().try_for_each(|target| self.delete(target)),
            Stmt::FunctionDef(def) if def.is_async => Construct::AsyncFunction,
            Stmt::FunctionDef(_) => Construct::DecoratedFunction,
            Stmt::Import(_) | Stmt::ImportFrom(_) => Construct::Import,
            Stmt::With(with) if is_object_mode(with) => Construct::ObjectMode,
            Stmt::With(_) => Construct::With,
            Stmt::ClassDef(_) => Construct::Class,
            Stmt::Match(_) => Construct::Match,
            _ => Construct::Other,
        };
        self.refuse_for(Cause::UnsupportedStatement(unsupported))
    }

    fn assert(&mut self, stmt: &'a StmtAssert) -> Outcome<()> {
        // `python -O` leaves assertions out.
        if !self.is_in_library()
            && self.load("__debug__")?.as_const(&self.b).is_some_and(|on| on.as_f64() == 0.0)
        {
            return Ok(());
        }
        let holds = self.condition(&stmt.test)?;
        let mut arm = |this: &mut Self, truth: bool| {
            if truth {
                return Ok(Vec::new());
            }
            let message = stmt.msg.as_ref().map(|message| this.eval_maybe(message)).transpose()?;
            this.at(stmt);
            let class = this.import("builtins.AssertionError")?;
            this.fail(Val::group(Group::Instance(class), message))
        };
        self.fork(holds, &mut arm).map(drop)
    }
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
