//! What error recovery reads from the syntax of a statement that it skips.

use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{CmpOp, Expr, Pattern, Stmt};

use crate::syntax::code::Names;

/// The expressions that a statement evaluates or assigns to itself, without those of the statements in it.
pub(crate) fn header_of(stmt: &Stmt) -> Vec<&Expr> {
    match stmt {
        Stmt::If(branch) => vec![&branch.test],
        Stmt::For(each) => vec![&each.iter, &each.target],
        Stmt::While(repeat) => vec![&repeat.test],
        Stmt::Match(choice) => vec![&choice.subject],
        Stmt::Expr(line) => vec![&line.value],
        Stmt::Assign(assign) => [&*assign.value].into_iter().chain(&assign.targets).collect(),
        Stmt::AnnAssign(assign) => assign.value.as_deref().into_iter().chain([&*assign.target]).collect(),
        Stmt::AugAssign(update) => vec![&update.value, &update.target],
        Stmt::Return(leave) => leave.value.as_deref().into_iter().collect(),
        Stmt::Raise(raise) => raise.exc.as_deref().into_iter().collect(),
        Stmt::Assert(assert) => vec![&assert.test],
        Stmt::Delete(delete) => delete.targets.iter().collect(),
        // The advice for `with` moves its context manager out of the function too.
        _ => Vec::new(),
    }
}

pub(crate) fn names_read_by(expr: &Expr) -> Vec<&str> {
    let mut names = Names::default();
    names.visit_expr(expr);
    names.loaded
}

/// Whether an expression means the same when it is evaluated apart from what is around it.
pub(crate) fn stands_alone(expr: &Expr) -> bool {
    match expr {
        Expr::Name(name) => name.ctx.is_load(),
        Expr::Attribute(attribute) => attribute.ctx.is_load(),
        Expr::Subscript(item) => item.ctx.is_load(),
        Expr::Call(_) | Expr::BinOp(_) | Expr::UnaryOp(_) | Expr::Compare(_) | Expr::ListComp(_) => true,
        _ => false,
    }
}

/// The operands that are evaluated whenever the expression is, in its own scope.
pub(crate) fn unconditional_operands(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Call(call) => {
            // A list's method has a meaning only where it is called.
            let callee = call.func.as_attribute_expr().map_or(&*call.func, |method| &method.value);
            let keywords = call.arguments.keywords.iter().map(|keyword| &keyword.value);
            [callee].into_iter().chain(&call.arguments.args).chain(keywords).collect()
        }
        Expr::Attribute(attribute) => vec![&attribute.value],
        Expr::Subscript(item) => vec![&item.value, &item.slice],
        Expr::Slice(slice) => {
            [&slice.lower, &slice.upper, &slice.step].into_iter().filter_map(Option::as_deref).collect()
        }
        Expr::BinOp(binary) => vec![&binary.left, &binary.right],
        Expr::UnaryOp(unary) => vec![&unary.operand],
        Expr::Compare(chain) => vec![&chain.left, &chain.comparators[0]],
        Expr::BoolOp(chain) => vec![&chain.values[0]],
        Expr::If(choice) => vec![&choice.test],
        Expr::Named(named) => vec![&named.value],
        Expr::Starred(starred) => vec![&starred.value],
        Expr::Yield(item) => item.value.as_deref().into_iter().collect(),
        Expr::Tuple(tuple) => tuple.elts.iter().collect(),
        Expr::List(list) => list.elts.iter().collect(),
        Expr::Set(set) => set.elts.iter().collect(),
        Expr::Dict(dict) => dict.items.iter().flat_map(|item| item.key.iter().chain([&item.value])).collect(),
        Expr::ListComp(list) => vec![&list.generators[0].iter],
        Expr::Generator(items) => vec![&items.generators[0].iter],
        _ => Vec::new(),
    }
}

/// Whether a condition might have been decided at compile time, had its operands' types been known.
pub(crate) fn may_test_types(test: &Expr) -> bool {
    any_over_expr(test, &|expr: &Expr| match expr {
        Expr::Compare(chain) => chain.ops.iter().any(|op| matches!(op, CmpOp::Is | CmpOp::IsNot)),
        Expr::Name(name) => matches!(name.id.as_str(), "isinstance" | "hasattr" | "type"),
        Expr::Attribute(attribute) => matches!(attribute.attr.as_str(), "ndim" | "dtype" | "isscalar"),
        _ => false,
    })
}

/// What running a statement would do to its frame.
#[derive(Default)]
pub(crate) struct Bindings<'a> {
    /// Those that it binds, also in the ways that the evaluator refuses.
    pub names: Vec<&'a str>,
    /// Those that it would change, were they lists.
    pub changed: Vec<&'a str>,
    pub returns: bool,
    /// Whether the statements inside it are left out.
    is_shallow: bool,
}

impl<'a> Bindings<'a> {
    pub fn of(stmt: &'a Stmt) -> Self {
        let mut names = Names::default();
        names.visit_stmt(stmt);
        let mut bindings = Self { changed: names.touched, ..Self::default() };
        bindings.visit_stmt(stmt);
        bindings
    }

    pub fn of_header(stmt: &'a Stmt) -> Self {
        let mut bindings = Self { is_shallow: true, ..Self::default() };
        bindings.visit_stmt(stmt);
        bindings
    }
}

impl<'a> Visitor<'a> for Bindings<'a> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        if !self.is_shallow {
            visitor::walk_body(self, body);
        }
    }

    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let imported = match stmt {
            Stmt::FunctionDef(def) => return self.names.push(def.name.as_str()),
            Stmt::ClassDef(class) => return self.names.push(class.name.as_str()),
            Stmt::Import(import) => &import.names[..],
            Stmt::ImportFrom(import) => &import.names[..],
            _ => &[],
        };
        for alias in imported {
            let dotted = alias.asname.as_ref().unwrap_or(&alias.name);
            self.names.extend(dotted.split('.').next());
        }
        self.returns |= stmt.is_return_stmt();
        visitor::walk_stmt(self, stmt);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let mut names = Names::default();
        names.visit_expr(expr);
        self.names.extend(names.stored);
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        let captured = match pattern {
            Pattern::MatchAs(capture) => &capture.name,
            Pattern::MatchStar(star) => &star.name,
            Pattern::MatchMapping(mapping) => &mapping.rest,
            _ => &None,
        };
        self.names.extend(captured.as_ref().map(|name| name.as_str()));
        visitor::walk_pattern(self, pattern);
    }
}
