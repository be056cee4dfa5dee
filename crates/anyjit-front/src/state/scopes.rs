//! Frames, and the call stack that they form.

use std::ops::{Index, IndexMut};
use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{Exit, Loc, Value};
use ruff_text_size::TextRange;

use crate::form::Form;
use crate::syntax::code::Code;
use crate::syntax::source::Syntax;
use crate::value::Val;
use crate::value::queries::Container;
use crate::world::{Definition, Object, Options};

/// A generator whose code is being evaluated: the point that it goes on from, and what it kept there.
pub(crate) struct Running<'a> {
    pub container: Container,
    pub point: usize,
    pub form: Form,
    pub parts: Vec<Value>,
    /// Its function, packed, if that is an inner one.
    pub closure: Option<Val<'a>>,
}

/// A Python function whose source has been found.
pub(crate) struct Function<'a> {
    pub object: Object,
    pub definition: &'a Definition,
    pub code: Rc<Code<'a>>,
}

pub(crate) struct Frame<'a> {
    /// The function whose globals it sees. For a closure, that is the one around it.
    pub function: Rc<Function<'a>>,
    pub code: Rc<Code<'a>>,
    /// The frame whose variables a closure sees.
    pub parent: Option<usize>,
    pub options: Arc<Options>,
    pub vars: Vec<Val<'a>>,
    /// What is being evaluated.
    pub at: TextRange,
    /// The place in the user's code that led here.
    pub caller: Option<Loc>,
    /// The result's type, if a signature gives it.
    pub declared: Option<&'a Form>,
    /// What the current statement has evaluated and not yet used, as far as it may hold a list.
    pub operands: Vec<Val<'a>>,
    pub returns: Vec<Path<'a>>,
    pub loops: Vec<Jumps<'a>>,
    pub generator: Option<Rc<Running<'a>>>,
    /// Whether it is in a call that is written as one, and not in other syntax.
    pub is_calling: bool,
    pub is_generator_expression: bool,
    pub poison: Poison<'a>,
}

impl<'a> Frame<'a> {
    /// One whose first variables are these.
    pub fn new(
        function: Rc<Function<'a>>,
        code: Rc<Code<'a>>,
        options: Arc<Options>,
        mut vars: Vec<Val<'a>>,
    ) -> Self {
        vars.resize(code.variables(), Val::Unbound);
        Self {
            function,
            at: code.syntax.map_or(TextRange::default(), Syntax::header),
            code,
            parent: None,
            options,
            vars,
            caller: None,
            declared: None,
            operands: Vec::new(),
            returns: Vec::new(),
            loops: Vec::new(),
            generator: None,
            is_calling: false,
            is_generator_expression: false,
            poison: Poison::default(),
        }
    }
}

/// The `break` and `continue` statements met so far in a loop, each with all the frame's variables.
#[derive(Default)]
pub(crate) struct Jumps<'a> {
    pub breaks: Vec<Path<'a>>,
    pub continues: Vec<Path<'a>>,
}

#[derive(Clone)]
pub(crate) struct Path<'a> {
    pub hole: u32,
    pub vals: Vec<Val<'a>>,
}

impl<'a> Path<'a> {
    pub fn keep(&self, slots: &[usize]) -> Self {
        Self { hole: self.hole, vals: slots.iter().map(|&slot| self.vals[slot].clone()).collect() }
    }

    pub fn exit(&self) -> Exit {
        Exit::Pending(self.hole)
    }
}

/// What skipped statements have left unknown in one frame.
#[derive(Default)]
pub(crate) struct Poison<'a> {
    pub names: Vec<&'a str>,
    /// The result, or a container that the caller may hold.
    pub reaches_caller: bool,
}

/// The frames that are active, and those that a closure may still read. Each is known by its index.
#[derive(Default)]
pub(crate) struct Scopes<'a> {
    frames: Vec<Frame<'a>>,
    /// The active frames, outermost first.
    stack: Vec<usize>,
    /// Frames from here on are read by no closure.
    captured: usize,
}

impl<'a> Scopes<'a> {
    pub fn push(&mut self, frame: Frame<'a>) {
        self.stack.push(self.frames.len());
        self.frames.push(frame);
    }

    /// Leaves the current frame, and drops it unless a closure may still read it.
    pub fn pop(&mut self) {
        let index = self.stack.pop().expect("a frame was pushed");
        self.frames.truncate(index.max(self.captured));
    }

    /// Leaves the frames that a refusal has left active.
    pub fn unwind_to(&mut self, depth: usize) {
        self.stack.truncate(depth);
    }

    /// Keeps the current frame for a closure, and gives its index.
    pub fn capture(&mut self) -> usize {
        let index = self.current_index();
        self.captured = self.captured.max(index + 1);
        index
    }

    /// Adds a frame that is never active, for a closure to read, and gives its index.
    pub fn keep(&mut self, frame: Frame<'a>) -> usize {
        self.frames.push(frame);
        self.captured = self.frames.len();
        self.captured - 1
    }

    pub fn current_index(&self) -> usize {
        *self.stack.last().expect("code is evaluated in a frame")
    }

    /// The index that the next frame will get.
    pub fn next_index(&self) -> usize {
        self.frames.len()
    }

    /// How many frames are active.
    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    /// The indices of the active frames, outermost first.
    pub fn active_indices(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.stack.iter().copied()
    }

    /// The active frames, outermost first.
    pub fn active(&self) -> impl DoubleEndedIterator<Item = &Frame<'a>> {
        self.active_indices().map(|index| &self[index])
    }

    /// The current frame, and then those of the functions that are written around it.
    pub fn enclosing(&self) -> impl Iterator<Item = &Frame<'a>> {
        std::iter::successors(Some(&self[self.current_index()]), |frame| Some(&self[frame.parent?]))
    }
}

impl<'a> Index<usize> for Scopes<'a> {
    type Output = Frame<'a>;

    fn index(&self, index: usize) -> &Frame<'a> {
        &self.frames[index]
    }
}

impl IndexMut<usize> for Scopes<'_> {
    fn index_mut(&mut self, index: usize) -> &mut Self::Output {
        &mut self.frames[index]
    }
}
