//! Error recovery: going on past a refusal, to find the others.
//!
//! The function is specialised again for each one, with the statements that have been refused so far *skipped*.
//! Starting again leaves no state to unwind, and only a refusal that nothing has caught counts.
//!
//! What a skipped statement would have bound or changed is *poisoned*, and a statement that reads a poisoned name
//! is skipped too. The parts of a skipped statement that depend on nothing refused are still evaluated, and so are
//! the statements inside it. The IR that comes of all this is thrown away.

mod syntax;

use anyjit_ir::{DType, Exit, Type};
use ruff_python_ast::{Expr, ExprCall, Stmt, StmtIf};
use ruff_text_size::{Ranged, TextRange};

use self::syntax::{Bindings, header_of, may_test_types, names_read_by, unconditional_operands};
use super::Refusal;
use super::causes::Cause;
use crate::calls::tables::Among;
use crate::collections::inference::Inference;
use crate::evaluator::{Evaluator, Jumps, Outcome, Stop};
use crate::language::statements::is_object_mode;
use crate::specialise::settle;
use crate::value::Val;
use crate::{Group, Locations, ObjectKind, Placement, Request, World};

const MAX_REFUSALS: usize = 50;
/// The evaluator's steps over all the attempts, which take about a second.
const MAX_STEPS: u32 = 1_000_000;

/// All that is in the way of compiling a function.
pub struct Refusals {
    /// In the order in which evaluation meets them.
    pub found: Vec<Refusal>,
    /// False if the search stopped at a limit.
    pub is_complete: bool,
}

/// A statement to skip, and the part of it that was refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Skipped {
    /// The id of the function whose source has it.
    function: u32,
    statement: TextRange,
    part: TextRange,
}

/// What skipped statements have left unknown in one frame.
#[derive(Default)]
pub(crate) struct Poison<'a> {
    names: Vec<&'a str>,
    /// The result, or a container that the caller may hold.
    pub reaches_caller: bool,
}

pub fn find_refusals(world: &mut dyn World, request: &Request) -> Refusals {
    let (placement, mut locations) = (Placement::default(), Locations::default());
    let mut inference = Inference::default();
    inference.skipped = Some(Vec::new());
    let mut found: Vec<Refusal> = Vec::new();
    let mut steps = 0;
    while steps < MAX_STEPS && found.len() < MAX_REFUSALS {
        let Err(refusal) = settle(world, request, &placement, &mut locations, &mut inference) else {
            return Refusals { found, is_complete: true };
        };
        steps += std::mem::take(&mut inference.steps);
        let next = refusal.0.skipped;
        let is_too_large = matches!(refusal.cause(), Cause::TooLarge);
        let is_shown = match refusal.cause() {
            Cause::FollowsRefusal => false,
            // These may go once the rest compiles, since a call then tries other ways to pass its lists.
            Cause::NeedsContainer { .. } | Cause::TooLarge => found.is_empty(),
            _ => !found.iter().any(|earlier| refusal.repeats(earlier)),
        };
        if is_shown {
            found.push(refusal);
        }
        let Some(next) = next else { return Refusals { found, is_complete: true } };
        let skipped = inference.skipped.get_or_insert_default();
        if is_too_large || skipped.contains(&next) {
            break;
        }
        skipped.push(next);
    }
    Refusals { found, is_complete: false }
}

impl<'a> Evaluator<'a> {
    pub fn is_recovering(&self) -> bool {
        self.inference.skipped.is_some() && !self.is_in_library()
    }

    pub fn is_poisoned(&self, name: &str) -> bool {
        let mut frame = self.frame();
        while !frame.poison.names.contains(&name) {
            match frame.parent {
                Some(parent) if !frame.code.slots.contains_key(name) => frame = &self.frames[parent],
                _ => return false,
            }
        }
        true
    }

    /// Runs a block of the user's statements, or skips them.
    pub fn run_recovering(&mut self, body: &'a [Stmt]) -> Outcome<()> {
        let frame = self.frame_index();
        let function = self.frame().function.object.id;
        let on_entry = self.frame().poison.names.clone();
        let mut outcome = Ok(());
        for stmt in body {
            outcome = self.run_or_skip(stmt);
            if let Err(Stop::Refused(refusal)) = &mut outcome {
                let part = self.frames[frame].at;
                refusal.0.skipped.get_or_insert(Skipped { function, statement: stmt.range(), part });
                return outcome;
            }
            if outcome.is_err() {
                break;
            }
        }
        // Some path may go round this block, and round its assignments.
        self.poison(&on_entry);
        outcome
    }

    fn run_or_skip(&mut self, stmt: &'a Stmt) -> Outcome<()> {
        let function = self.frame().function.object.id;
        let skipped = self.inference.skipped.iter().flatten();
        let own = skipped.filter(|each| each.function == function && each.statement == stmt.range());
        let refused: Vec<TextRange> = own.map(|each| each.part).collect();
        if !refused.is_empty() || header_of(stmt).iter().any(|expr| self.reads_poison(expr)) {
            return self.skip(stmt, &refused);
        }
        if matches!(stmt, Stmt::Assign(_) | Stmt::For(_)) {
            let assigned = Bindings::of_header(stmt).names;
            self.frame_mut().poison.names.retain(|name| !assigned.contains(name));
        }
        self.statement(stmt)
    }

    fn reads_poison(&self, expr: &Expr) -> bool {
        names_read_by(expr).iter().any(|name| self.is_poisoned(name))
    }

    fn poison(&mut self, names: &[&'a str]) {
        let poisoned = &mut self.frame_mut().poison.names;
        for name in names {
            if !poisoned.contains(name) {
                poisoned.push(name);
            }
        }
    }

    fn skip(&mut self, stmt: &'a Stmt, refused: &[TextRange]) -> Outcome<()> {
        self.at(stmt);
        if let Stmt::If(branch) = stmt {
            self.skip_if(branch, refused)?;
        } else {
            for expr in header_of(stmt) {
                self.skip_expression(expr, refused)?;
                self.poison_lent_containers(expr);
            }
        }
        // A generator's frames do not last, so they cannot keep their poison.
        if self.frame().generator.is_some() {
            self.frame_mut().poison.reaches_caller = true;
        }
        self.poison(&Bindings::of_header(stmt).names);
        match stmt {
            Stmt::With(with) if !is_object_mode(with) => return self.run(&with.body),
            Stmt::For(each) => self.skip_loop(&each.body, &each.orelse)?,
            Stmt::While(repeat) => self.skip_loop(&repeat.body, &repeat.orelse)?,
            Stmt::Try(attempt) => self.run_on_a_branch(&attempt.body)?,
            Stmt::Match(choice) => {
                for case in &choice.cases {
                    self.run_on_a_branch(&case.body)?;
                }
            }
            _ => {}
        }
        let bindings = Bindings::of(stmt);
        self.poison(&bindings.names);
        self.poison_containers(&bindings.changed);
        self.frame_mut().poison.reaches_caller |= bindings.returns;
        match stmt {
            Stmt::Return(_) | Stmt::Raise(_) => Err(Stop::Left(Exit::Unreachable)),
            _ => Ok(()),
        }
    }

    /// Runs the branches that may be taken. One that a test of types guards may never have to compile.
    fn skip_if(&mut self, branch: &'a StmtIf, refused: &[TextRange]) -> Outcome<()> {
        let others = branch.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
        for (test, body) in [(Some(&*branch.test), &branch.body)].into_iter().chain(others) {
            let is_taken = match test {
                None => Some(true),
                Some(test) if self.is_unaffected(test, refused) => {
                    let condition = self.condition(test)?;
                    self.b.decide(condition)
                }
                Some(test) => {
                    self.skip_expression(test, refused)?;
                    if may_test_types(test) {
                        break;
                    }
                    None
                }
            };
            if is_taken != Some(false) {
                self.run_on_a_branch(body)?;
            }
            if is_taken == Some(true) {
                break;
            }
        }
        Ok(())
    }

    fn skip_loop(&mut self, body: &'a [Stmt], orelse: &'a [Stmt]) -> Outcome<()> {
        self.frame_mut().loops.push(Jumps::default());
        self.run_on_a_branch(body)?;
        self.frame_mut().loops.pop();
        self.run_on_a_branch(orelse)
    }

    /// Runs statements under an unknown condition, and leaves the variables as they were.
    fn run_on_a_branch(&mut self, body: &'a [Stmt]) -> Outcome<()> {
        let unknown = self.b.fresh(Type::Scalar(DType::Bool));
        self.fork(unknown, &mut |this, is_taken| {
            if is_taken {
                this.run(body)?;
            }
            Ok(Vec::new())
        })?;
        Ok(())
    }

    fn is_unaffected(&self, expr: &Expr, refused: &[TextRange]) -> bool {
        !refused.iter().any(|&part| expr.range().contains_range(part)) && !self.reads_poison(expr)
    }

    /// Evaluates the largest parts of an expression that depend on nothing refused.
    fn skip_expression(&mut self, expr: &'a Expr, refused: &[TextRange]) -> Outcome<()> {
        let is_refused = refused.contains(&expr.range());
        match expr {
            Expr::Name(name) if is_refused => {
                // Each later use would be refused for the same reason.
                self.poison(&[name.id.as_str()]);
                return Ok(());
            }
            Expr::Name(name) if self.frame().code.slots.contains_key(name.id.as_str()) => return Ok(()),
            _ if syntax::stands_alone(expr) && self.is_unaffected(expr, refused) => {
                return self.eval_maybe(expr).map(drop);
            }
            Expr::Call(call) if !is_refused => self.check_callee(call, refused)?,
            _ => {}
        }
        for operand in unconditional_operands(expr) {
            self.nested(|this| this.skip_expression(operand, refused))?;
        }
        Ok(())
    }

    /// Refuses a call that no arguments could make compile.
    fn check_callee(&mut self, call: &'a ExprCall, refused: &[TextRange]) -> Outcome<()> {
        let slots = &self.frame().code.slots;
        if names_read_by(&call.func).iter().any(|name| slots.contains_key(name))
            || !self.is_unaffected(&call.func, refused)
        {
            return Ok(());
        }
        let Val::Object(callee) = self.eval_maybe(&call.func)? else { return Ok(()) };
        let needs_entry = matches!(callee.kind, ObjectKind::Named | ObjectKind::Ufunc { .. });
        // The evaluator has rules of its own for these.
        let is_built_in = callee.name.starts_with("builtins.") || callee.name.starts_with("operator.");
        if needs_entry
            && !is_built_in
            && self.entries(&callee, self.uses_device_tables(), Among::All)?.is_empty()
        {
            self.at(call);
            return self.refuse_for(Cause::UnsupportedFunction(callee));
        }
        Ok(())
    }

    /// A call that is skipped might have changed a container that it is given. One that Python has passed in has
    /// its type already.
    fn poison_lent_containers(&mut self, expr: &'a Expr) {
        let mut names = names_read_by(expr);
        if self.stack.len() == 1 {
            let parameters = self.frame().code.parameters();
            names.retain(|name| !parameters.is_some_and(|all| all.includes(name)));
        }
        self.poison_containers(&names);
    }

    /// Skipped code might have stored the items that give a container its type.
    fn poison_containers(&mut self, names: &[&'a str]) {
        for &name in names {
            let frame = self.frame();
            let Some(&slot) = frame.code.slots.get(name) else { continue };
            let Val::Group(group, _) = &frame.vars[slot] else { continue };
            if matches!(group, Group::List | Group::Vector | Group::Dict(_) | Group::Container(..)) {
                let is_parameter = frame.code.parameters().is_some_and(|all| slot < all.len());
                self.frame_mut().poison.reaches_caller |= is_parameter;
                self.poison(&[name]);
            }
        }
    }
}
