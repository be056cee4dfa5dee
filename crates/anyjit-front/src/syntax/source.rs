//! Source files, and finding a function in one.

use std::sync::{Arc, OnceLock};

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, ExprLambda, ModModule, Stmt, StmtFunctionDef};
use ruff_text_size::{Ranged, TextRange, TextSize};
use serde::{Serialize, Serializer};

use crate::syntax::mangling;
use crate::world::Text;

#[derive(Debug)]
pub struct SourceFile {
    pub path: String,
    pub text: String,
    line_starts: OnceLock<Vec<u32>>,
    syntax: OnceLock<Result<ModModule, String>>,
}

/// Where a function is, as its code object tells.
#[derive(Clone, Debug)]
pub struct SourcePosition {
    pub file: Arc<SourceFile>,
    /// `<lambda>` for a lambda.
    pub name: Text,
    /// The line of the first decorator, if there is one.
    pub first_line: u32,
    /// The line and byte column at which a lambda's body starts, since several may share a line.
    pub body_start: Option<(u32, u32)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Syntax<'a> {
    Def(&'a StmtFunctionDef),
    Lambda(&'a ExprLambda),
}

impl SourceFile {
    pub fn new(path: String, text: String) -> Self {
        Self { path, text, line_starts: OnceLock::new(), syntax: OnceLock::new() }
    }

    fn line_starts(&self) -> &[u32] {
        let after_breaks = || self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(after_breaks()).collect())
    }

    /// Counted from 1.
    pub(crate) fn line_of(&self, offset: TextSize) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset.to_u32()) as u32
    }

    fn offset_of(&self, (line, column): (u32, u32)) -> Option<TextSize> {
        Some((self.line_starts().get(line.checked_sub(1)? as usize)? + column).into())
    }

    fn syntax(&self) -> Result<&ModModule, &String> {
        let parse = || {
            let mut module = ruff_python_parser::parse_module(&self.text)?.into_syntax();
            mangling::mangle(&mut module.body);
            Ok::<_, ruff_python_parser::ParseError>(module)
        };
        self.syntax.get_or_init(|| parse().map_err(|error| error.to_string())).as_ref()
    }
}

impl SourcePosition {
    pub(crate) fn locate(&self) -> Result<Syntax<'_>, String> {
        let module = self.file.syntax().map_err(|error| format!("its file does not parse: {error}"))?;
        let mut finder = Finder { position: self, found: None };
        finder.visit_body(&module.body);
        finder.found.ok_or_else(|| format!("it is not at line {} of {}", self.first_line, self.file.path))
    }
}

/// Only the function's own text counts, so that moving it or editing its neighbours changes no hash.
impl Serialize for SourcePosition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.locate().map_or("", |syntax| &self.file.text[syntax.range()]))
    }
}

impl Syntax<'_> {
    /// The part that stands for the whole function in a message.
    pub(crate) fn header(self) -> TextRange {
        match self {
            Self::Def(def) => def.name.range(),
            Self::Lambda(lambda) => lambda.range(),
        }
    }

    pub(crate) fn range(self) -> TextRange {
        match self {
            Self::Def(def) => def.range(),
            Self::Lambda(lambda) => lambda.range(),
        }
    }
}

struct Finder<'a> {
    position: &'a SourcePosition,
    found: Option<Syntax<'a>>,
}

impl<'a> Visitor<'a> for Finder<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let SourcePosition { file, name, first_line, .. } = self.position;
        if !(file.line_of(stmt.start())..=file.line_of(stmt.end())).contains(first_line) {
            return;
        }
        match stmt {
            Stmt::FunctionDef(def)
                if mangling::binds(&def.name, name) && *first_line <= file.line_of(def.name.start()) =>
            {
                self.found = Some(Syntax::Def(def));
            }
            _ => visitor::walk_stmt(self, stmt),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let SourcePosition { file, name, first_line, body_start } = self.position;
        if let Expr::Lambda(lambda) = expr
            && &**name == "<lambda>"
            && file.line_of(lambda.start()) == *first_line
        {
            // Inner lambdas are visited later, so the innermost body that holds the start wins.
            let start = body_start.and_then(|start| file.offset_of(start));
            if self.found.is_none() || start.is_some_and(|start| lambda.body.range().contains(start)) {
                self.found = Some(Syntax::Lambda(lambda));
            }
        }
        visitor::walk_expr(self, expr);
    }
}
