//! What is known of a function from its syntax alone: its variables, and where each is needed.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Comprehension, ExceptHandler, Expr, Parameters, Stmt};
use rustc_hash::FxHashMap;

use crate::lists::CHANGES;
use crate::liveness::Liveness;
use crate::source::Syntax;

pub(crate) struct Code<'a> {
    /// A comprehension's scope has none.
    pub syntax: Option<Syntax<'a>>,
    /// The slot of each local variable. Parameters come first, in order.
    pub slots: FxHashMap<&'a str, usize>,
    pub liveness: Liveness,
}

impl<'a> Code<'a> {
    pub fn of_function(syntax: Syntax<'a>) -> Self {
        let mut code =
            Self { syntax: Some(syntax), slots: FxHashMap::default(), liveness: Liveness::default() };
        let mut names = Names::default();
        names
            .stored
            .extend(code.parameters().into_iter().flatten().map(|parameter| parameter.name().as_str()));
        match syntax {
            Syntax::Def(def) => names.visit_body(&def.body),
            Syntax::Lambda(lambda) => names.visit_expr(&lambda.body),
        }
        code.declare(&names);
        if let Syntax::Def(def) = syntax {
            code.liveness = Liveness::of(&def.body, &code.slots, &names.captured);
        }
        code
    }

    pub fn of_comprehension(generators: &'a [Comprehension]) -> Self {
        let mut code = Self { syntax: None, slots: FxHashMap::default(), liveness: Liveness::default() };
        let mut names = Names::default();
        // The first slot, which has no name, holds the list so far.
        names.stored.push("");
        generators.iter().for_each(|generator| names.visit_expr(&generator.target));
        code.declare(&names);
        code
    }

    fn declare(&mut self, names: &Names<'a>) {
        for name in names.stored.iter().filter(|name| !names.outer.contains(name)) {
            let next = self.slots.len();
            self.slots.entry(name).or_insert(next);
        }
    }

    pub fn parameters(&self) -> Option<&'a Parameters> {
        match self.syntax? {
            Syntax::Def(def) => Some(&def.parameters),
            Syntax::Lambda(lambda) => lambda.parameters.as_deref(),
        }
    }
}

/// The names that a piece of syntax mentions, in its own scope.
#[derive(Default)]
pub(crate) struct Names<'a> {
    pub loaded: Vec<&'a str>,
    pub stored: Vec<&'a str>,
    /// Used in a way that would change them, were they lists.
    pub touched: Vec<&'a str>,
    /// Read by an inner function, which may run at any later time.
    pub captured: Vec<&'a str>,
    /// Declared `global` or `nonlocal`.
    outer: Vec<&'a str>,
}

impl<'a> Names<'a> {
    fn capture(&mut self, parameters: Option<&'a Parameters>, visit: impl FnOnce(&mut Names<'a>)) {
        let mut inner = Names::default();
        visit(&mut inner);
        for parameter in parameters.into_iter().flatten() {
            inner.stored.push(parameter.name().as_str());
            parameter.default().inspect(|default| self.visit_expr(default));
        }
        let is_free = |name: &&&str| !inner.stored.contains(name) || inner.outer.contains(name);
        self.captured.extend(inner.loaded.iter().chain(&inner.captured).filter(is_free));
    }
}

impl<'a> Visitor<'a> for Names<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::FunctionDef(def) => {
                self.stored.push(def.name.as_str());
                return self.capture(Some(&def.parameters), |inner| inner.visit_body(&def.body));
            }
            Stmt::Global(global) => self.outer.extend(global.names.iter().map(|name| name.as_str())),
            Stmt::Nonlocal(nonlocal) => self.outer.extend(nonlocal.names.iter().map(|name| name.as_str())),
            Stmt::AugAssign(update) => {
                self.loaded.extend(update.target.as_name_expr().map(|name| name.id.as_str()))
            }
            _ => {}
        }
        visitor::walk_stmt(self, stmt);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let touched = match expr {
            Expr::Subscript(item) if item.ctx.is_store() => item.value.as_name_expr(),
            Expr::Attribute(method) if CHANGES.contains(&method.attr.as_str()) => method.value.as_name_expr(),
            _ => None,
        };
        self.touched.extend(touched.map(|name| name.id.as_str()));
        match expr {
            Expr::Name(name) if name.ctx.is_load() => self.loaded.push(name.id.as_str()),
            Expr::Name(name) => self.stored.push(name.id.as_str()),
            Expr::Lambda(lambda) => {
                self.capture(lambda.parameters.as_deref(), |inner| inner.visit_expr(&lambda.body))
            }
            _ => visitor::walk_expr(self, expr),
        }
    }

    fn visit_comprehension(&mut self, comprehension: &'a Comprehension) {
        self.visit_expr(&comprehension.iter);
        comprehension.ifs.iter().for_each(|test| self.visit_expr(test));
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(clause) = handler;
        self.stored.extend(clause.name.as_ref().map(|name| name.as_str()));
        visitor::walk_except_handler(self, handler);
    }
}
