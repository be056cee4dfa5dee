//! The variables that an inner function takes from those around it, and whether they can still change.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Comprehension, Expr, Parameters, Stmt};
use ruff_text_size::{Ranged, TextRange};

use crate::syntax::code::{Code, Names};
use crate::syntax::source::Syntax;

/// The names that a function, or one inside it, uses and does not own. Each is there once.
pub(crate) fn free_names<'a>(code: &Code<'a>) -> Vec<&'a str> {
    let mut used = Used::default();
    match code.syntax {
        Some(Syntax::Def(def)) => used.visit_body(&def.body),
        Some(Syntax::Lambda(lambda)) => used.visit_expr(&lambda.body),
        None => {}
    }
    used.0.retain(|name| !code.slots.contains_key(name) && !code.globals.contains(name));
    used.0.sort_unstable();
    used.0.dedup();
    used.0
}

/// The names that some statements may read before they have assigned them. Each is there once.
pub(crate) fn read_before_assigned(body: &[Stmt]) -> Vec<&str> {
    let (mut read, mut assigned) = (Vec::new(), Names::default());
    for stmt in body {
        let mut used = Used::default();
        match stmt {
            Stmt::Assign(assign) if assign.targets.iter().all(Expr::is_name_expr) => {
                used.visit_expr(&assign.value)
            }
            _ => used.visit_stmt(stmt),
        }
        read.extend(used.0.into_iter().filter(|name| !assigned.stored.contains(name)));
        if stmt.is_assign_stmt() {
            assigned.visit_stmt(stmt);
        }
    }
    read.sort_unstable();
    read.dedup();
    read
}

#[derive(Default)]
struct Used<'a>(Vec<&'a str>);

impl<'a> Used<'a> {
    fn visit_function(&mut self, syntax: Syntax<'a>, parameters: Option<&'a Parameters>) {
        for default in parameters.into_iter().flatten().filter_map(|parameter| parameter.default()) {
            self.visit_expr(default);
        }
        self.0.extend(free_names(&Code::of_function(syntax)));
    }
}

impl<'a> Visitor<'a> for Used<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let Stmt::FunctionDef(def) = stmt else { return visitor::walk_stmt(self, stmt) };
        def.decorator_list.iter().for_each(|decorator| self.visit_expr(&decorator.expression));
        self.visit_function(Syntax::Def(def), Some(&def.parameters));
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let generators: &[Comprehension] = match expr {
            Expr::Name(name) => return self.0.push(name.id.as_str()),
            Expr::Lambda(own) => return self.visit_function(Syntax::Lambda(own), own.parameters.as_deref()),
            Expr::ListComp(list) => &list.generators,
            Expr::SetComp(set) => &set.generators,
            Expr::DictComp(dict) => &dict.generators,
            Expr::Generator(items) => &items.generators,
            _ => return visitor::walk_expr(self, expr),
        };
        let mut inner = Used::default();
        visitor::walk_expr(&mut inner, expr);
        let targets = Code::of_comprehension(generators).slots;
        self.0.extend(inner.0.into_iter().filter(|name| !targets.contains_key(name)));
        self.visit_expr(&generators[0].iter);
    }
}

/// Whether a function may assign to a variable once it has come to this place.
pub(crate) fn is_assigned_after(syntax: Syntax, name: &str, place: TextRange) -> bool {
    let mut later = Later { place, names: Names::default() };
    match syntax {
        Syntax::Def(def) => later.visit_body(&def.body),
        Syntax::Lambda(lambda) => later.visit_expr(&lambda.body),
    }
    later.names.stored.contains(&name)
}

struct Later<'a> {
    place: TextRange,
    names: Names<'a>,
}

impl<'a> Visitor<'a> for Later<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        if stmt.is_if_stmt() {
            visitor::walk_stmt(self, stmt);
        } else if stmt.end() > self.place.start() {
            self.names.visit_stmt(stmt);
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        if expr.end() > self.place.start() {
            self.names.visit_expr(expr);
        }
    }
}

/// The inner function that has this range, at any depth.
pub(crate) fn find_inner(outer: Syntax, range: TextRange) -> Option<Syntax> {
    let mut search = Search { range, found: None };
    match outer {
        Syntax::Def(def) => search.visit_body(&def.body),
        Syntax::Lambda(lambda) => search.visit_expr(&lambda.body),
    }
    search.found
}

struct Search<'a> {
    range: TextRange,
    found: Option<Syntax<'a>>,
}

impl<'a> Visitor<'a> for Search<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::FunctionDef(def) if def.range == self.range => self.found = Some(Syntax::Def(def)),
            _ => visitor::walk_stmt(self, stmt),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Lambda(lambda) if lambda.range == self.range => self.found = Some(Syntax::Lambda(lambda)),
            _ => visitor::walk_expr(self, expr),
        }
    }
}
