//! The `try` statements around the current code, and the handlers that are running.

use ruff_python_ast::Stmt;

use crate::state::inference::Origin;
use crate::state::scopes::Path;
use crate::value::Val;
use crate::world::Object;

/// A handler that is running.
pub(crate) struct Handling<'a> {
    /// `None` if the paths into the handler have met without it.
    pub exception: Val<'a>,
    pub handler: Origin,
}

pub(crate) struct Try<'a> {
    pub frame: usize,
    /// How many loops of its frame are around it.
    pub loops: usize,
    /// The classes that each handler takes.
    pub handlers: Vec<Vec<Object>>,
    pub finally: Finally<'a>,
    /// Whether the runtime holds interruptions back for it, and whether it has done so for one inside it.
    pub defers_signals: bool,
    pub encloses_deferral: bool,
    /// A handler, and a path with the frame's variables and then the exception.
    pub caught: Vec<(usize, Path<'a>)>,
}

/// What runs however a block is left.
#[derive(Clone)]
pub(crate) enum Finally<'a> {
    Block(&'a [Stmt]),
    /// A context manager's `__exit__`.
    Exit(Val<'a>),
}

impl Finally<'_> {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Block([]))
    }
}
