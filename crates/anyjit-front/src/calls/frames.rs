//! Frames. A callee's body is evaluated in place, in a frame of its own.

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::Exit;
use ruff_text_size::TextRange;

use crate::evaluator::{Evaluator, Frame, Function, Outcome, Stop};
use crate::flow::joins::{Opening, Path};
use crate::flow::loops::exit_of;
use crate::refusal::causes::Cause;
use crate::refusal::recovery::Poison;
use crate::syntax::code::Code;
use crate::syntax::source::Syntax;
use crate::value::{Closure, Val};
use crate::{Form, Options, library};

/// The exit of a frame's code, and its `return` paths.
pub(crate) type Left<'a> = (Exit, Vec<Path<'a>>);

impl<'a> Evaluator<'a> {
    pub fn inline(
        &mut self,
        function: &Rc<Function<'a>>,
        code: &Rc<Code<'a>>,
        parent: Option<usize>,
        options: Arc<Options>,
        vals: Vec<Val<'a>>,
    ) -> Outcome<Val<'a>> {
        self.push_frame(function, code, parent, options, vals)?;
        let result = self.result_of(Self::run_frame)?;
        self.settled(result, "the result")
    }

    /// What the frame that was just pushed returns, on all its paths. `run` must leave it.
    pub fn result_of(&mut self, run: impl FnOnce(&mut Self) -> Outcome<Left<'a>>) -> Outcome<Val<'a>> {
        let opening = Opening { frames: self.frames.len() - 1, ..self.open() };
        let (exit, returns) = run(self)?;
        Ok(self.meet(opening, exit, returns)?.remove(0))
    }

    /// Enters a function, with its arguments converted to what it declares.
    pub fn push_frame(
        &mut self,
        function: &Rc<Function<'a>>,
        code: &Rc<Code<'a>>,
        parent: Option<usize>,
        options: Arc<Options>,
        mut vars: Vec<Val<'a>>,
    ) -> Outcome<()> {
        let declared = if parent.is_none() { self.apply_signatures(function, &mut vars)? } else { None };
        if code.syntax.is_some() && !function.definition.library {
            vars = vars.iter().map(|val| self.lend(val)).collect();
        }
        if function.definition.library && !library::passes_values_on(&function.object.name) {
            // The library hands an `int` back as it is, where `math.floor(x)` would give a plain one.
            vars = vars.into_iter().map(Val::without_enum).collect();
        }
        self.enter(function, code, parent, options, vars, declared);
        for (slot, parameter) in code.parameters().into_iter().flatten().enumerate() {
            self.frame_mut().vars[slot] =
                self.as_declared_local(parameter.name(), self.frame().vars[slot].clone())?;
        }
        Ok(())
    }

    /// Pushes a frame whose first variables are these.
    pub fn enter(
        &mut self,
        function: &Rc<Function<'a>>,
        code: &Rc<Code<'a>>,
        parent: Option<usize>,
        options: Arc<Options>,
        mut vars: Vec<Val<'a>>,
        declared: Option<&'a Form>,
    ) {
        vars.resize(code.variables(), Val::Unbound);
        self.inference.promotes = options.widens;
        let caller = match code.syntax {
            Some(_) => (!self.stack.is_empty()).then_some(self.b.loc),
            None => self.frame().caller,
        };
        self.stack.push(self.frames.len());
        self.frames.push(Frame {
            function: function.clone(),
            code: code.clone(),
            parent,
            options,
            vars,
            at: code.syntax.map_or(TextRange::default(), Syntax::header),
            caller,
            declared,
            operands: Vec::new(),
            returns: Vec::new(),
            loops: Vec::new(),
            generator: None,
            is_calling: false,
            is_generator_expression: false,
            poison: Poison::default(),
        });
    }

    /// Leaves the current frame, and drops it unless a closure may still read it.
    pub fn pop_frame(&mut self) {
        let index = self.stack.pop().expect("a frame was pushed");
        self.frames.truncate(index.max(self.captured_frames));
        self.inference.promotes = !self.stack.is_empty() && self.options().widens;
    }

    /// Runs the current frame's function and leaves the frame.
    pub fn run_frame(&mut self) -> Outcome<Left<'a>> {
        let (loc, syntax) = (self.b.loc, self.frame().code.syntax.expect("a function has syntax"));
        self.at(&syntax.header());
        let outcome = match syntax {
            _ if let Some(running) = &self.frame().generator => {
                let resumed = running.point.checked_sub(1).map(|at| self.frame().code.yields[at]);
                self.run_generator(resumed).map(|()| Val::None)
            }
            Syntax::Def(def) => self.make_cells().and_then(|()| self.run(&def.body)).map(|()| Val::None),
            Syntax::Lambda(lambda) => self.eval_maybe(&lambda.body),
        };
        let left = self.leave_frame(outcome);
        self.b.loc = loc;
        left
    }

    /// Pops the current frame, whose code has had this outcome.
    pub fn leave_frame(&mut self, outcome: Outcome<Val<'a>>) -> Outcome<Left<'a>> {
        let exit = exit_of(outcome.and_then(|result| self.leave_with(result)));
        let returns = std::mem::take(&mut self.frame_mut().returns);
        let is_poisoned = self.frame().poison.reaches_caller;
        self.pop_frame();
        let exit = exit?.expect("a return leaves");
        if is_poisoned { self.refuse_for(Cause::FollowsRefusal) } else { Ok((exit, returns)) }
    }

    /// Returns from the current frame.
    pub fn leave_with(&mut self, mut result: Val<'a>) -> Outcome<()> {
        if let Some(declared) = self.frame().declared {
            result = self.unwrap(result).and_then(|result| self.coerce(result, declared))?;
        }
        if self.stack.len() == 1 {
            result = self.as_result(&result)?;
        }
        if self.has_finally() {
            self.share(&result);
        }
        self.run_finally_blocks(0)?;
        let path = self.path(vec![result]);
        let exit = path.exit();
        self.frame_mut().returns.push(path);
        Err(Stop::Left(exit))
    }

    pub fn make_closure(&mut self, syntax: Syntax<'a>) -> Outcome<Val<'a>> {
        let key = (self.frame().function.object.id, syntax.range());
        let code =
            self.known.inner_code.entry(key).or_insert_with(|| Rc::new(Code::of_function(syntax))).clone();
        let mut defaults = Vec::new();
        for parameter in code.parameters().into_iter().flatten() {
            if let Some(default) = parameter.default() {
                let val = self.eval_maybe(default)?;
                self.note_holder(&val, None);
                defaults.push((parameter.name().as_str(), val));
            }
        }
        let frame = self.frame_index();
        self.captured_frames = self.captured_frames.max(frame + 1);
        Ok(Val::Closure(Rc::new(Closure { code, frame, defaults })))
    }
}
