//! Dead code elimination, of statements and phis.
//!
//! It marks what is *live*, backwards from the effects and the results until nothing changes, and sweeps away
//! the rest. So a carried value that feeds only itself goes too.

use anyjit_ir::{Block, Exit, Function, Label, Op, Stmt, Value};
use rustc_hash::FxHashMap;

pub fn dce(function: &mut Function) {
    let mut marks =
        Marks { live: vec![false; function.values.len()], changed: true, scopes: FxHashMap::default() };
    let results = vec![true; function.results.len()];
    while std::mem::take(&mut marks.changed) {
        marks.mark_block(&function.body, &results);
    }
    marks.sweep_block(&mut function.body, &results);
}

struct Marks {
    live: Vec<bool>,
    changed: bool,
    /// Which of each scope's results are live.
    scopes: FxHashMap<Label, Vec<bool>>,
}

impl Marks {
    fn is_needed(&self, stmt: &Stmt) -> bool {
        stmt.results.iter().any(|result| self.live[result.index()])
            || stmt.any(&|inner| inner.op.has_effect())
            || stmt.breaks_out()
    }

    /// Which of the values that a statement's blocks yield are live.
    fn live_phis(&self, stmt: &Stmt) -> Vec<bool> {
        let is_live = |value: &Value| self.live[value.index()];
        match stmt.op {
            Op::If | Op::Scope(_) => stmt.results.iter().map(is_live).collect(),
            _ if stmt.op.carries() => {
                let carried = stmt.carried();
                let combined = stmt.blocks.get(1).map_or(&[][..], |combiner| &combiner.params);
                let copies = |at: usize| {
                    [
                        carried.get(at),
                        stmt.results.get(at),
                        combined.get(at),
                        combined.get(carried.len() + at),
                    ]
                };
                (0..carried.len()).map(|at| copies(at).into_iter().flatten().any(is_live)).collect()
            }
            _ => vec![true; stmt.blocks.first().map_or(0, |block| block.exit.values().len())],
        }
    }

    fn mark(&mut self, value: Value) {
        self.changed |= !std::mem::replace(&mut self.live[value.index()], true);
    }

    fn mark_wanted(&mut self, values: &[Value], wanted: &[bool]) {
        values.iter().zip(wanted).filter(|(_, wanted)| **wanted).for_each(|(&value, _)| self.mark(value));
    }

    /// Which of an exit's values are live where it goes.
    fn wanted_by(&self, exit: &Exit, yields: &[bool]) -> Vec<bool> {
        if let Exit::Break(label, _) = exit { self.scopes[label].clone() } else { yields.to_vec() }
    }

    fn mark_block(&mut self, block: &Block, yields: &[bool]) {
        let wanted = self.wanted_by(&block.exit, yields);
        self.mark_wanted(block.exit.values(), &wanted);
        for stmt in block.stmts.iter().rev() {
            if !self.is_needed(stmt) {
                continue;
            }
            let phis = self.live_phis(stmt);
            if let Op::Scope(label) = stmt.op {
                self.scopes.insert(label, phis.clone());
            }
            stmt.blocks.iter().for_each(|inner| self.mark_block(inner, &phis));
            stmt.controls().iter().for_each(|&arg| self.mark(arg));
            self.mark_wanted(stmt.initial(), &phis);
        }
    }

    fn sweep_block(&mut self, block: &mut Block, yields: &[bool]) {
        let wanted = self.wanted_by(&block.exit, yields);
        if let Some(values) = block.exit.values_mut() {
            *values = keep_last(values, &wanted);
        }
        block.stmts.retain(|stmt| self.is_needed(stmt));
        for stmt in block.stmts.iter_mut().filter(|stmt| !stmt.blocks.is_empty()) {
            let phis = self.live_phis(stmt);
            let carries = !stmt.carried().is_empty();
            if matches!(stmt.op, Op::If | Op::Scope(_) | Op::For(_) | Op::Grid(_)) {
                stmt.results = keep_last(&stmt.results, &phis).into();
            }
            stmt.blocks.iter_mut().for_each(|inner| self.sweep_block(inner, &phis));
            if carries {
                stmt.args = keep_last(&stmt.args, &phis).into();
                for (at, inner) in stmt.blocks.iter_mut().enumerate() {
                    inner.params = keep_last(&inner.params, &phis.repeat(at + 1));
                }
                stmt.blocks.truncate(if stmt.results.is_empty() { 1 } else { 2 });
            }
        }
    }
}

/// Keeps each of the last values if it is wanted, and all before those.
fn keep_last(values: &[Value], wanted: &[bool]) -> Vec<Value> {
    let first = values.len().saturating_sub(wanted.len());
    values
        .iter()
        .enumerate()
        .filter(|(at, _)| *at < first || wanted[at - first])
        .map(|(_, &value)| value)
        .collect()
}
