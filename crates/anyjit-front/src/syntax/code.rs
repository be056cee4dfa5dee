//! What is known of a function from its syntax alone: its variables, and where each is needed.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Alias, Pattern, StmtImport, StmtImportFrom};
use ruff_python_ast::{Comprehension, ExceptHandler, Expr, Parameters, Stmt};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::FxHashMap;

use crate::syntax::liveness::Liveness;
use crate::syntax::source::Syntax;

#[derive(Default)]
pub(crate) struct Code<'a> {
    /// A comprehension's scope has none.
    pub syntax: Option<Syntax<'a>>,
    /// The slot of each local variable. Parameters come first, in order.
    pub slots: FxHashMap<&'a str, usize>,
    pub liveness: Liveness,
    /// The variables that an inner function assigns to.
    pub cells: Vec<usize>,
    /// Those that an inner function reads or assigns.
    pub captured: Vec<usize>,
    /// The names that are declared `global`.
    pub globals: Vec<&'a str>,
    /// The statements that yield.
    pub yields: Vec<TextRange>,
    /// The loops that a generator can stop in. Each has two variables, after those with names.
    cursors: Vec<TextRange>,
}

impl<'a> Code<'a> {
    pub fn of_function(syntax: Syntax<'a>) -> Self {
        let mut code = Self { syntax: Some(syntax), ..Self::default() };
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
        code.cells = names.nonlocal.iter().filter_map(|name| code.slots.get(name).copied()).collect();
        code.cells.sort_unstable();
        code.cells.dedup();
        code.captured = names.captured.iter().filter_map(|name| code.slots.get(name).copied()).collect();
        code.captured.sort_unstable();
        code.captured.dedup();
        code.globals = names.outer.iter().filter(|name| !names.nonlocal.contains(name)).copied().collect();
        code.cursors = names.loops;
        code.cursors.retain(|range| names.yields.iter().any(|&point| range.contains_range(point)));
        code.yields = names.yields;
        code
    }

    pub fn variables(&self) -> usize {
        self.slots.len() + 2 * self.cursors.len()
    }

    /// The first of a loop's two variables, if a generator can stop in it.
    pub fn cursor_of(&self, stmt: &Stmt) -> Option<usize> {
        let is_own = |range: &TextRange| range.start() == stmt.start();
        self.cursors.iter().position(is_own).map(|at| self.slots.len() + 2 * at)
    }

    /// The variables that a generator keeps at its start, which is point 0, or at a `yield`.
    pub fn kept_at(&self, point: usize) -> Vec<usize> {
        let Some(range) = point.checked_sub(1).map(|at| self.yields[at]) else {
            return (0..self.parameters().map_or(0, Parameters::len)).collect();
        };
        let around = (0..2 * self.cursors.len()).filter(|at| self.cursors[at / 2].contains_range(range));
        self.liveness
            .at(&range)
            .0
            .after
            .iter()
            .copied()
            .chain(around.map(|at| self.slots.len() + at))
            .collect()
    }

    pub fn of_comprehension(generators: &'a [Comprehension]) -> Self {
        let mut code = Self::default();
        let mut names = Names::default();
        // The first slot, which has no name, holds the list so far.
        names.stored.push("");
        for generator in generators.iter() {
            names.visit_expr(&generator.target);
        }
        code.declare(&names);
        code
    }

    /// That of a frame which only has variables for a closure to read.
    pub fn of_variables(names: impl Iterator<Item = &'a str>, cells: Vec<usize>) -> Self {
        let slots: FxHashMap<_, _> = names.zip(0..).collect();
        Self { captured: (0..slots.len()).collect(), slots, cells, ..Self::default() }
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
    /// The targets of `+=` and its kin, which change a list too.
    pub updated: Vec<&'a str>,
    /// Read by an inner function, which may run at any later time.
    pub captured: Vec<&'a str>,
    /// The statements that yield, and the `for` loops and the `yield from` statements.
    pub yields: Vec<TextRange>,
    loops: Vec<TextRange>,
    /// Declared `global` or `nonlocal`.
    outer: Vec<&'a str>,
    /// Declared `nonlocal`, here or in an inner function.
    nonlocal: Vec<&'a str>,
}

impl<'a> Names<'a> {
    fn capture(&mut self, parameters: Option<&'a Parameters>, visit: impl FnOnce(&mut Names<'a>)) {
        let mut inner = Names::default();
        visit(&mut inner);
        for parameter in parameters.into_iter().flatten() {
            inner.stored.push(parameter.name().as_str());
            if let Some(default) = parameter.default() {
                self.visit_expr(default);
            }
        }
        let is_free = |name: &&&str| !inner.stored.contains(name) || inner.outer.contains(name);
        self.captured
            .extend(inner.loaded.iter().chain(&inner.captured).chain(&inner.nonlocal).filter(is_free));
        self.nonlocal.extend(inner.nonlocal.iter().filter(is_free));
    }
}

impl<'a> Visitor<'a> for Names<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::FunctionDef(def) => {
                self.stored.push(def.name.as_str());
                def.decorator_list.iter().for_each(|decorator| self.visit_expr(&decorator.expression));
                return self.capture(Some(&def.parameters), |inner| inner.visit_body(&def.body));
            }
            Stmt::Expr(line) if matches!(*line.value, Expr::Yield(_) | Expr::YieldFrom(_)) => {
                self.yields.push(stmt.range());
                if line.value.is_yield_from_expr() {
                    self.loops.push(stmt.range());
                }
            }
            Stmt::For(each) => {
                if let Some(last) = each.body.last() {
                    self.loops.push(TextRange::new(stmt.start(), last.end()));
                }
            }
            Stmt::Import(StmtImport { names, .. }) | Stmt::ImportFrom(StmtImportFrom { names, .. }) => {
                self.stored.extend(names.iter().map(bound_name))
            }
            Stmt::Global(global) => self.outer.extend(global.names.iter().map(|name| name.as_str())),
            Stmt::Nonlocal(nonlocal) => {
                self.outer.extend(nonlocal.names.iter().map(|name| name.as_str()));
                self.nonlocal.extend(nonlocal.names.iter().map(|name| name.as_str()));
            }
            Stmt::AugAssign(update) => {
                let name = update.target.as_name_expr().map(|name| name.id.as_str());
                self.loaded.extend(name);
                self.updated.extend(name);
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
            Expr::Name(name) => {
                self.stored.push(name.id.as_str());
                if name.ctx.is_del() {
                    self.loaded.push(name.id.as_str());
                }
            }
            Expr::Lambda(lambda) => {
                self.capture(lambda.parameters.as_deref(), |inner| inner.visit_expr(&lambda.body))
            }
            _ => visitor::walk_expr(self, expr),
        }
    }

    fn visit_comprehension(&mut self, comprehension: &'a Comprehension) {
        self.visit_expr(&comprehension.iter);
        for test in comprehension.ifs.iter() {
            self.visit_expr(test);
        }
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        let captured = match pattern {
            Pattern::MatchAs(capture) => &capture.name,
            Pattern::MatchStar(rest) => &rest.name,
            Pattern::MatchMapping(mapping) => &mapping.rest,
            _ => &None,
        };
        self.stored.extend(captured.as_ref().map(|name| name.as_str()));
        visitor::walk_pattern(self, pattern);
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(clause) = handler;
        self.stored.extend(clause.name.as_ref().map(|name| name.as_str()));
        visitor::walk_except_handler(self, handler);
    }
}

/// The variable that an import assigns.
pub(crate) fn bound_name(alias: &Alias) -> &str {
    alias
        .asname
        .as_ref()
        .map_or_else(|| alias.name.split('.').next().unwrap_or_default(), |name| name.as_str())
}

/// The methods that change a list.
pub(crate) const CHANGES: [&str; 7] = ["append", "clear", "extend", "insert", "pop", "reverse", "sort"];
