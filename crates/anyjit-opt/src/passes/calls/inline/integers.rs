//! Finds the calls that *cut* a masked integer: those that lie between arithmetic which may overflow and the mask that
//! makes it exact. A call's arguments and results must be whole, so such a call would raise where Python has an answer.
//! So would one that passes or returns such a number in vain.

use anyjit_ir::{Binary, Const, DType, Exact, Function, Op, Stmt, StmtId, Type, Value, ValueData};
use rustc_hash::FxHashSet;

use crate::analysis::definitions::Definitions;
use crate::analysis::demanded_bits::{Demand, Demands, UNUSED};
use crate::analysis::intervals::{Intervals, Phis};

/// How a function treats the integers that it takes and gives.
pub struct IntegerFlow {
    /// How much of each parameter it uses.
    demands: Vec<Demand>,
    /// For each result, whether it may have overflowed.
    result_may_overflow: Vec<bool>,
}

impl IntegerFlow {
    /// `callees` has one for each function that may be inlined.
    pub fn of(function: &Function, callees: &[Option<Self>]) -> Self {
        let definitions = Definitions::of(function);
        let phis = Phis::of(&definitions);
        let mut integers = Integers::new(&definitions, &phis, callees);
        let (params, results) = (&function.body.params, function.body.exit.values());
        Self {
            demands: params.iter().map(|&param| integers.demands.on(param)).collect(),
            result_may_overflow: results.iter().map(|&result| integers.may_overflow(result)).collect(),
        }
    }
}

/// Passes 0 for each integer that the callee ignores, so that the call demands nothing of it.
pub fn drop_unused_arguments(function: &mut Function, callees: &[Option<IntegerFlow>]) {
    let Function { body, values, .. } = function;
    body.each_block_mut(&mut |block| {
        for stmt in &mut block.stmts {
            let Op::Call(call) = stmt.op else { continue };
            let Some(callee) = &callees[call.callee.index()] else { continue };
            for (arg, &demand) in stmt.args.iter_mut().zip(&callee.demands) {
                let ValueData { ty, constant } = values[arg.index()];
                if demand == UNUSED && is_word(ty) && constant.is_none() {
                    *arg = Value(values.len() as u32);
                    values.push(ValueData { ty, constant: Some(Const::int(ty.dtype(), 0)) });
                }
            }
        }
    });
}

/// Whether it is a type that Python's integers have.
fn is_word(ty: Type) -> bool {
    matches!(ty, Type::Scalar(DType::I64 | DType::U64))
}

pub fn calls_that_cut(function: &Function, callees: &[Option<IntegerFlow>]) -> Vec<StmtId> {
    let definitions = Definitions::of(function);
    let phis = Phis::of(&definitions);
    let mut integers = Integers::new(&definitions, &phis, callees);
    let mut calls = Vec::new();
    function.body.walk(&mut |stmt| {
        if integers.is_cut_by(stmt) {
            calls.push(stmt.id());
        }
    });
    calls
}

struct Integers<'a> {
    definitions: &'a Definitions<'a>,
    phis: &'a Phis,
    demands: Demands,
    intervals: Intervals<'a>,
    callees: &'a [Option<IntegerFlow>],
}

impl<'a> Integers<'a> {
    fn new(definitions: &'a Definitions, phis: &'a Phis, callees: &'a [Option<IntegerFlow>]) -> Self {
        let (demands, intervals) = (Demands::of_uses(definitions, phis), Intervals::new(definitions, phis));
        Self { definitions, phis, demands, intervals, callees }
    }

    fn callee_of(&self, stmt: &Stmt) -> Option<&'a IntegerFlow> {
        let Op::Call(call) = stmt.op else { return None };
        self.callees[call.callee.index()].as_ref()
    }

    fn is_cut_by(&mut self, stmt: &Stmt) -> bool {
        let Some(callee) = self.callee_of(stmt) else { return false };
        let mut args = stmt.args.iter().zip(&callee.demands);
        let mut results = stmt.results.iter().zip(&callee.result_may_overflow);
        args.any(|(&arg, &demand)| demand < Demand::Whole && self.may_overflow(arg))
            || results.any(|(&result, &may_overflow)| may_overflow && self.demands.on(result) < Demand::Whole)
    }

    /// Whether a value may hold only the low bits of its number, if nothing demands more.
    fn may_overflow(&mut self, value: Value) -> bool {
        let function = self.definitions.function;
        let (mut pending, mut seen) = (vec![value], FxHashSet::default());
        while let Some(value) = pending.pop() {
            if !is_word(function.ty(value)) || !seen.insert(value) {
                continue;
            }
            // A parameter may stand for such a value, once this function is inlined in turn.
            if function.body.params.contains(&value) && function.role.is_callee() {
                return true;
            }
            pending.extend(self.phis.inputs(value));
            let Some(maker) = self.definitions.maker(value) else { continue };
            match maker.op {
                Op::Exact(Exact::Binary(Binary::And), _)
                    if function.constant(maker.args[1]).and_then(|mask| mask.as_int()) >= Some(0) => {}
                Op::Exact(Exact::Binary(op), _)
                    if !op.may_overflow() || self.intervals.fits(op, maker.args[0], maker.args[1]) =>
                {
                    pending.extend(&maker.args)
                }
                Op::Exact(..) => return true,
                Op::Select | Op::Bitcast => pending.extend(&maker.args),
                _ => {
                    let flags = self.callee_of(maker).map_or(&[][..], |callee| &callee.result_may_overflow);
                    if maker.results.iter().zip(flags).any(|(&result, &flag)| flag && result == value) {
                        return true;
                    }
                }
            }
        }
        false
    }
}
