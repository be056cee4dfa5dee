//! Conditions, and code that runs under them.

use anyjit_ir::{Block, Compare, DType, Exit, Op, Value};
use ruff_python_ast::{BoolOp, ElifElseClause, Expr, Stmt, StmtIf, UnaryOp};

use super::joins::Opening;
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::language::strings::is_never_empty;
use crate::value::Val;
use crate::{Group, ObjectKind, library};

impl<'a> Evaluator<'a> {
    pub fn if_statement(&mut self, stmt: &'a StmtIf) -> Outcome<()> {
        self.if_chain(&stmt.test, &stmt.body, &stmt.elif_else_clauses, &self.changed_by(stmt).after)
    }

    fn if_chain(
        &mut self,
        test: &'a Expr,
        body: &'a [Stmt],
        rest: &'a [ElifElseClause],
        changed: &[usize],
    ) -> Outcome<()> {
        let condition = self.condition(test)?;
        let vals = self.fork(condition, &mut |this, truth| {
            match (truth, rest) {
                (true, _) => this.run(body)?,
                (false, []) => {}
                (false, [clause, rest @ ..]) => match &clause.test {
                    Some(test) => this.nested(|this| this.if_chain(test, &clause.body, rest, changed))?,
                    None => this.run(&clause.body)?,
                },
            }
            Ok(changed.iter().map(|&slot| this.frame().vars[slot].clone()).collect())
        })?;
        self.set_vars(changed, vals);
        Ok(())
    }

    pub fn set_vars(&mut self, slots: &[usize], vals: Vec<Val<'a>>) {
        slots.iter().zip(vals).for_each(|(&slot, val)| self.frame_mut().vars[slot] = val);
    }

    /// A value that comes from one of two arms.
    pub fn choose(
        &mut self,
        condition: Value,
        arm: impl FnMut(&mut Self, bool) -> Outcome<Val<'a>>,
    ) -> Outcome<Val<'a>> {
        self.choose_from(self.open(), condition, arm)
    }

    /// `choose`, with the opening for its join.
    pub fn choose_from(
        &mut self,
        opening: Opening,
        condition: Value,
        mut arm: impl FnMut(&mut Self, bool) -> Outcome<Val<'a>>,
    ) -> Outcome<Val<'a>> {
        let before = self.decided_or_vars(condition);
        let mut vals = self.fork_from(opening, condition, &mut |this, truth| {
            let val = arm(this, truth)?;
            before.as_ref().inspect(|_| this.note_holder(&val, None));
            let mut pairs = before.iter().flatten().zip(&this.frame().vars);
            if let Some((old, _)) =
                pairs.find(|(old, new)| !old.same(new) && !matches!(new, Val::Conflict(_)))
            {
                if old.as_list().is_some() && !this.is_in_library() {
                    return this.refuse_unboxed(old);
                }
                return this.refuse(
                    "this changes a variable, in an operand that may be skipped",
                    "do that in a statement of its own",
                );
            }
            Ok(vec![val])
        })?;
        self.settled(vals.remove(0), "this")
    }

    fn decided_or_vars(&self, condition: Value) -> Option<Vec<Val<'a>>> {
        self.b.decide(condition).is_none().then(|| self.frame().vars.clone())
    }

    /// Evaluates `arm(true)` and `arm(false)` under a condition, and joins what they give.
    pub fn fork(
        &mut self,
        condition: Value,
        arm: &mut dyn FnMut(&mut Self, bool) -> Outcome<Vec<Val<'a>>>,
    ) -> Outcome<Vec<Val<'a>>> {
        match self.b.decide(condition) {
            Some(truth) => arm(self, truth),
            None => self.fork_from(self.open(), condition, arm),
        }
    }

    /// `fork`, with the opening for its join.
    pub fn fork_from(
        &mut self,
        opening: Opening,
        condition: Value,
        arm: &mut dyn FnMut(&mut Self, bool) -> Outcome<Vec<Val<'a>>>,
    ) -> Outcome<Vec<Val<'a>>> {
        if let Some(truth) = self.b.decide(condition) {
            return arm(self, truth);
        }
        let (opening, before) =
            (Opening { condition: Some(condition), ..opening }, self.frame().vars.clone());
        let uses = self.iterators.use_count();
        self.b.assume(condition, true);
        let first = match arm(self, true) {
            Ok(vals) => self.path(vals),
            Err(Stop::Left(exit)) => {
                let block = self.b.block(opening.mark, Vec::new(), exit);
                self.frame_mut().vars = before;
                self.leave_if(condition, true, block);
                if self.frame().loops.is_empty() && self.frame().parent.is_none() && self.tries.is_empty() {
                    // The arm has left the function, so nothing sees the iterators that it used.
                    self.iterators.take_uses(uses);
                }
                return arm(self, false);
            }
            Err(refused) => return Err(refused),
        };
        let mut if_true = self.b.block(opening.mark, Vec::new(), first.exit());
        let after_first = std::mem::replace(&mut self.frame_mut().vars, before.clone());
        self.b.assume(condition, false);
        let used_by_first = self.iterators.take_uses(uses);
        let second = arm(self, false);
        self.iterators.restore_uses(used_by_first);
        let second = match second {
            Ok(vals) => self.path(vals),
            Err(Stop::Left(exit)) => {
                let block = self.b.block(opening.mark, Vec::new(), exit);
                self.leave_if(condition, false, block);
                self.b.splice(if_true.stmts);
                self.frame_mut().vars = after_first;
                return Ok(first.vals);
            }
            Err(refused) => return Err(refused),
        };
        let mut if_false = self.b.block(opening.mark, Vec::new(), second.exit());
        self.frame_mut().vars = before;
        let paths = [first, second];
        let joined = self.join(&paths, Some(opening));
        self.connect(&mut if_true, &paths[..1], &joined, Exit::Yield)?;
        self.connect(&mut if_false, &paths[1..], &joined, Exit::Yield)?;
        self.finish_join(Op::If, &[condition], vec![if_true, if_false], &joined);
        Ok(joined.vals)
    }

    /// Runs a block that does not come back when the condition equals `truth`.
    pub fn leave_if(&mut self, condition: Value, truth: bool, mut block: Block) {
        // A plain `if ...: raise` becomes one check, which later passes can move or prove.
        if let [before @ .., last] = &block.stmts[..]
            && matches!(last.op, Op::Check(_))
            && self.b.as_int(last.args[0]) == Some(0)
            && before.iter().all(|stmt| stmt.op.is_pure())
        {
            let mut check = block.stmts.pop().expect("the check was just seen");
            self.b.splice(block.stmts);
            check.args[0] = if truth { self.b.not(condition) } else { condition };
            self.b.push(check);
        } else {
            let stay = Block { exit: Exit::Yield(Vec::new()), ..Block::default() };
            let blocks = if truth { vec![block, stay] } else { vec![stay, block] };
            self.b.compound(Op::If, &[condition], blocks, &[]);
        }
        self.b.assume(condition, !truth);
    }

    /// The truth of an expression. The operands of `and` and `or` need no common type here.
    pub fn condition(&mut self, expr: &'a Expr) -> Outcome<Value> {
        match expr {
            Expr::BoolOp(chain) => self.chain_condition(chain.op, &chain.values),
            Expr::UnaryOp(unary) if unary.op == UnaryOp::Not && !self.is_overridden("operator.not_")? => {
                let inner = self.nested(|this| this.condition(&unary.operand))?;
                Ok(self.b.not(inner))
            }
            _ => {
                let val = self.eval_maybe(expr)?;
                self.at(expr);
                self.truth(&val)
            }
        }
    }

    fn chain_condition(&mut self, op: BoolOp, operands: &'a [Expr]) -> Outcome<Value> {
        let first = self.condition(&operands[0])?;
        if operands.len() == 1 {
            return Ok(first);
        }
        self.short_circuit(first, op == BoolOp::And, |this| {
            this.nested(|this| this.chain_condition(op, &operands[1..]))
        })
    }

    /// `first and rest()` or `first or rest()`, on booleans.
    pub fn short_circuit(
        &mut self,
        first: Value,
        is_and: bool,
        mut rest: impl FnMut(&mut Self) -> Outcome<Value>,
    ) -> Outcome<Value> {
        let val = self.choose(first, |this, truth| {
            Ok(if truth == is_and { Val::bool(rest(this)?) } else { this.bool(truth) })
        })?;
        self.truth(&val)
    }

    pub fn boolean_chain(&mut self, op: BoolOp, operands: &'a [Expr]) -> Outcome<Val<'a>> {
        let first = self.eval_maybe(&operands[0])?;
        if operands.len() == 1 {
            return Ok(first);
        }
        let condition = self.truth(&first)?;
        self.choose(condition, |this, truth| match (truth, op) {
            (true, BoolOp::Or) => this.unwrap(first.clone()).map(|val| this.narrowed_by_truth(val, true)),
            (false, BoolOp::And) => Ok(this.narrowed_by_truth(first.clone(), false)),
            _ => this.nested(|this| this.boolean_chain(op, &operands[1..])),
        })
    }

    pub fn truth(&mut self, val: &Val<'a>) -> Outcome<Value> {
        let truth = match val {
            _ if self.iterators.has(val) && !self.is_in_library() => true,
            Val::Number(number) => {
                let real = self.b.cast(number.real, DType::Bool);
                let Some(imag) = number.imag else { return Ok(real) };
                let imag = self.b.compare_with(Compare::Ne, imag, 0);
                return Ok(self.b.or(real, imag));
            }
            Val::Union(union) => {
                let truth = self.with_members(union, &mut |this, val| this.truth(&val).map(Val::bool))?;
                return self.truth(&truth);
            }
            Val::Maybe(maybe) => {
                return self.short_circuit(maybe.present, true, |this| this.truth(&maybe.value));
            }
            Val::Array(_) | Val::Group(Group::Range { .. }, _) => {
                let truth = self.call_named("operator.truth", [val.clone()])?;
                return self.truth(&truth);
            }
            Val::Group(Group::Vector, parts) => return self.truth(&parts[0]),
            Val::Group(Group::Symbol, _) => {
                let differs = self.compare(ruff_python_ast::CmpOp::NotEq, val, &Val::str(""))?;
                return self.truth(&differs);
            }
            _ if val.is_collection() => {
                let length = self.call_named("builtins.len", [val.clone()])?;
                return self.truth(&length);
            }
            Val::Group(Group::Instance(class), parts) if &*class.name == library::POINTER => {
                return self.truth(&parts[0]);
            }
            _ if let Some(truth) = self.call_special("__bool__", [val])? => return self.truth(&truth),
            _ if let Some(length) = self.call_special("__len__", [val])? => return self.truth(&length),
            Val::Object(object) if object.kind == ObjectKind::Instance => {
                self.check_plain(object, &["__bool__", "__len__"]).map(|()| true)?
            }
            Val::Group(Group::Text, _) if !is_never_empty(val) => {
                return self.refuse("this text is formatted at run time, and may be empty", "test its parts");
            }
            Val::None => false,
            Val::Str(text) => !text.is_empty(),
            Val::Group(Group::Dict(_), items) => !items.is_empty(),
            _ => val.items().is_none_or(|items| !items.is_empty()),
        };
        Ok(self.b.bool(truth))
    }
}
