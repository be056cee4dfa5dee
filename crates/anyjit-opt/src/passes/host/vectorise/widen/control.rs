//! Branches, scopes and inner loops, for a vector of iterations.
//!
//! A branch whose condition is uniform stays a real branch. In any other, both arms run under masks.
//! A break turns its lanes off until they *arrive* at the end of their scope, and a loop goes on while any
//! lane does.

use anyjit_ir::{Block, Exit, Label, LoopInfo, Op, Stmt, Structured, Type, Value};

use super::Widener;
use crate::rewrite::Pass;

/// An arm of up to this many pure statements is run without asking whether any lane wants it.
const MAX_UNGUARDED: usize = 16;

pub struct Arrivals {
    label: Label,
    /// The lanes that have reached the scope's end, and then the scope's results in those lanes.
    held: Vec<Value>,
}

impl<'f, P: Pass<'f>> Widener<'_, '_, 'f, P> {
    pub(super) fn branches(&mut self, stmt: &'f Stmt) -> Vec<Value> {
        let (condition, phis) = (self.r.get(stmt.condition()), &stmt.results[..]);
        if let Some(arm) = self.plan.rare_arm(stmt) {
            self.bail_from_arm(stmt.condition(), arm);
            return self.rest(&stmt.blocks[1 - arm], 0, phis);
        }
        if !self.plan.is_varying(stmt.condition()) {
            return self.choose(condition, phis, |w, truth| w.rest(stmt.arm(truth), 0, phis));
        }
        let outer = self.mask;
        let [(if_true, true_end), (if_false, false_end)] = [0, 1].map(|arm| {
            let taken = if arm == 0 { condition } else { self.r.b.not(condition) };
            self.mask = outer;
            self.mask = Some(self.running(taken));
            (self.rest_if_wanted(&stmt.blocks[arm], 0, phis), self.mask)
        });
        let ends = true_end.zip(false_end).filter(|_| stmt.breaks_out());
        self.mask = ends.map(|(a, b)| self.r.b.or(a, b)).or(outer);
        let join = |(&phi, (a, b)): (&Value, (Value, Value))| match self.plan.kept_as(phi) {
            Some(param) => self.r.get(param),
            None => self.r.b.select(condition, a, b),
        };
        phis.iter().zip(if_true.into_iter().zip(if_false)).map(join).collect()
    }

    pub(super) fn scope_of(&mut self, stmt: &'f Stmt, label: Label) -> Vec<Value> {
        let outer = self.mask;
        let held = [vec![self.all(false)], self.blanks(&stmt.results)].concat();
        self.mask = outer.or_else(|| Some(self.all(true)));
        self.scopes.push(Arrivals { label, held });
        let yielded = self.rest(stmt.body(), 0, &stmt.results);
        if let Exit::Yield(_) = stmt.body().exit {
            self.arrive(label, &yielded);
        }
        let Arrivals { mut held, .. } = self.scopes.pop().expect("it was just pushed");
        let arrived = held.remove(0);
        self.mask = if stmt.breaks_out() { Some(arrived) } else { outer };
        held
    }

    pub(super) fn inner_loop(&mut self, stmt: &'f Stmt) -> Vec<Value> {
        self.pack_for(stmt);
        let body = stmt.body();
        let (indices, carried) = (stmt.indices(), stmt.carried());
        let bounds = self.r.get_all(stmt.controls());
        let initial = self.inputs(stmt.initial(), carried);
        let initial = self.with_state(initial);
        let types = self.r.b.types_of(&initial);
        let step = |w: &mut Self, end: Label, params: &[Value]| {
            let own = w.restore(params);
            w.r.set_all(carried, &own);
            let next = w.rest(body, 0, carried);
            let next = w.with_state(next);
            if let Some(mask) = w.mask.filter(|_| stmt.breaks_out()) {
                let goes_on = w.r.b.any(mask);
                let is_over = w.r.b.not(goes_on);
                w.break_if(is_over, end, &next);
            }
            next
        };
        let results = match (indices, &bounds[..]) {
            (&[index], &[start, stop]) => self.scope(&types, |w, end| {
                let results = w.for_loop(LoopInfo::default(), (start, stop), &initial, |w, at, params| {
                    w.r.set(index, at);
                    Exit::Yield(step(w, end, params))
                });
                Exit::Yield(results.to_vec())
            }),
            _ => self.repeat(&initial, &types, step),
        };
        self.restore(&results)
    }

    /// Runs the end of a block, and gives what it yields to the phis.
    fn rest(&mut self, block: &'f Block, from: usize, phis: &[Value]) -> Vec<Value> {
        for (at, stmt) in block.stmts.iter().enumerate().skip(from) {
            self.stmt(stmt);
            if stmt.breaks_out() {
                return self.rest_if_wanted(block, at + 1, phis);
            }
        }
        self.finish_stores();
        match &block.exit {
            Exit::Yield(values) => return self.inputs(values, phis),
            Exit::Break(label, values) => {
                let values: Vec<Value> = values.iter().map(|&value| self.wide(value)).collect();
                self.arrive(*label, &values);
            }
            _ => {}
        }
        self.blanks(phis)
    }

    /// `rest`, where no lane may be running.
    fn rest_if_wanted(&mut self, block: &'f Block, from: usize, phis: &[Value]) -> Vec<Value> {
        let stmts = &block.stmts[from..];
        let is_free = |stmt: &Stmt| !stmt.any(&|inner| !(inner.op.is_pure() || inner.op == Op::If));
        let Some(mask) = self.mask.filter(|_| stmts.len() > MAX_UNGUARDED || !stmts.iter().all(is_free))
        else {
            return self.rest(block, from, phis);
        };
        let is_wanted = self.r.b.any(mask);
        self.choose(
            is_wanted,
            phis,
            |w, truth| if truth { w.rest(block, from, phis) } else { w.blanks(phis) },
        )
    }

    /// The running lanes leave for the end of a scope.
    fn arrive(&mut self, label: Label, values: &[Value]) {
        let mask = self.mask.expect("a scope has a mask");
        let none = self.all(false);
        let Arrivals { held, .. } =
            self.scopes.iter_mut().rfind(|scope| scope.label == label).expect("a break has a scope");
        held[0] = self.r.b.or(held[0], mask);
        held[1..]
            .iter_mut()
            .zip(values)
            .for_each(|(held, &value)| *held = self.r.b.select(mask, value, *held));
        self.mask = Some(none);
    }

    /// A real branch.
    fn choose(
        &mut self,
        condition: Value,
        phis: &[Value],
        mut arm: impl FnMut(&mut Self, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        let before = self.state();
        let types = [self.types_of(phis), self.r.b.types_of(&before)].concat();
        let results = self.branch(condition, &types, |w, truth| {
            w.restore(&before);
            let values = arm(w, truth);
            Exit::Yield(w.with_state(values))
        });
        self.restore(&results)
    }

    /// All that a break changes. It is threaded through real branches and loops.
    fn state(&self) -> Vec<Value> {
        let mask = self.mask.filter(|_| !self.scopes.is_empty());
        mask.into_iter().chain(self.scopes.iter().flat_map(|scope| scope.held.iter().copied())).collect()
    }

    /// Takes the state from the end of these values, and gives the others.
    fn restore(&mut self, values: &[Value]) -> Vec<Value> {
        let (own, state) = values.split_at(values.len() - self.state().len());
        if let Some((&mask, held)) = state.split_first() {
            self.mask = Some(mask);
            self.scopes
                .iter_mut()
                .flat_map(|scope| &mut scope.held)
                .zip(held)
                .for_each(|(slot, &value)| *slot = value);
        }
        own.to_vec()
    }

    fn with_state(&self, values: Vec<Value>) -> Vec<Value> {
        [values, self.state()].concat()
    }

    /// The inputs, in the shapes of the phis that they go to.
    fn inputs(&mut self, inputs: &[Value], phis: &[Value]) -> Vec<Value> {
        let convert = |(&input, &phi): (&Value, &Value)| match self.plan.is_varying(phi) {
            true => self.wide(input),
            false => self.r.get(input),
        };
        inputs.iter().zip(phis).map(convert).collect()
    }

    /// Values for phis that no lane will look at.
    fn blanks(&mut self, phis: &[Value]) -> Vec<Value> {
        let blank = |&phi: &Value| {
            let zero = self.r.b.zero(self.r.old.ty(phi).dtype());
            if self.plan.is_varying(phi) { self.r.b.splat(zero, self.lanes) } else { zero }
        };
        phis.iter().map(blank).collect()
    }

    fn all(&mut self, truth: bool) -> Value {
        let truth = self.r.b.bool(truth);
        self.r.b.splat(truth, self.lanes)
    }

    fn types_of(&self, old: &[Value]) -> Vec<Type> {
        old.iter().map(|&value| self.type_of(value)).collect()
    }
}
