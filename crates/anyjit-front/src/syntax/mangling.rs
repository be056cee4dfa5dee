//! Private names. Inside a class `C`, Python reads `__name` as `_C__name`.

use ruff_python_ast::name::Name;
use ruff_python_ast::visitor::transformer::{self, Transformer};
use ruff_python_ast::{ExceptHandler, Expr, Parameter, Stmt};

/// Rewrites the names in the classes among these statements.
pub(crate) fn mangle(body: &mut [Stmt]) {
    Mangler { class: "" }.visit_body(body);
}

/// Whether a `def` that binds this name makes a function with that one.
pub(crate) fn binds(bound: &str, name: &str) -> bool {
    bound == name || is_private(name) && bound.starts_with('_') && bound.ends_with(name)
}

fn is_private(name: &str) -> bool {
    name.starts_with("__") && !name.ends_with("__")
}

struct Mangler<'a> {
    /// The innermost class's name, without its leading underscores.
    class: &'a str,
}

impl Mangler<'_> {
    fn rename(&self, name: &mut Name) {
        if !self.class.is_empty() && is_private(name) {
            *name = Name::new(format!("_{}{name}", self.class));
        }
    }
}

impl Transformer for Mangler<'_> {
    fn visit_stmt(&self, stmt: &mut Stmt) {
        match stmt {
            Stmt::ClassDef(def) => {
                return Mangler { class: def.name.trim_start_matches('_') }.visit_body(&mut def.body);
            }
            Stmt::FunctionDef(def) => self.rename(&mut def.name.id),
            Stmt::Global(global) => global.names.iter_mut().for_each(|name| self.rename(&mut name.id)),
            Stmt::Nonlocal(outer) => outer.names.iter_mut().for_each(|name| self.rename(&mut name.id)),
            _ => {}
        }
        transformer::walk_stmt(self, stmt);
    }

    fn visit_expr(&self, expr: &mut Expr) {
        match expr {
            _ if self.class.is_empty() => return,
            Expr::Name(name) => self.rename(&mut name.id),
            Expr::Attribute(field) => self.rename(&mut field.attr.id),
            _ => {}
        }
        transformer::walk_expr(self, expr);
    }

    fn visit_parameter(&self, parameter: &mut Parameter) {
        self.rename(&mut parameter.name.id);
    }

    fn visit_except_handler(&self, handler: &mut ExceptHandler) {
        let ExceptHandler::ExceptHandler(clause) = handler;
        if let Some(name) = &mut clause.name {
            self.rename(&mut name.id);
        }
        transformer::walk_except_handler(self, handler);
    }
}
