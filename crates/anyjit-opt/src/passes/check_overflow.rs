//! Lowers the operations on Python's integers to wrapping ones, with a check for overflow where one is needed.
//!
//! None is needed where [interval analysis](crate::analysis::intervals) rules overflow out, or where only the low
//! bits are [demanded](crate::analysis::demanded_bits). Two kinds of value are not checked at once, but get a *shadow* value beside them:
//!
//! - One that a mask of unknown sign may trim has a boolean, which says whether it is exact.
//! - An [accumulator](accumulators) has a float, which is compared with it after the loop.
//!
//! It runs right after `inline`, since the other passes do not know these operations.
//!
//! ```text
//! h = (h * k + c) & 255            h = (h * k + c) & 255
//! n = n * k                  =>    check(fits(n * k)); n = n * k
//! for x in xs: t += x              for x in xs: t += x; f += float(x)
//!                                  check(abs(f - t) < 2**62)
//! ```

mod accumulators;

use anyjit_ir::{
    Binary, Compare, Const, DType, Exact, Function, Math, Op, Site, Stmt, Type, Unary, Value, Values,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use self::accumulators::{Accumulators, find_accumulators};
use crate::analysis::definitions::Definitions;
use crate::analysis::demanded_bits::{Demand, Demands};
use crate::analysis::intervals::{Intervals, Phis};
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn check_overflow(function: &mut Function, context: &mut Context) {
    if !function.body.any(&|stmt| matches!(stmt.op, Op::Exact(..))) {
        return;
    }
    let definitions = Definitions::of(function);
    let phis = Phis::of(&definitions);
    let demands = Demands::of(&definitions, &phis);
    let mut intervals = Intervals::new(&definitions, &phis);
    let accumulators = find_accumulators(&definitions, &phis, &demands, &mut intervals, context.device);
    *function =
        rewrite(function, CheckOverflow { demands, intervals, accumulators, shadows: FxHashMap::default() });
}

struct CheckOverflow<'a> {
    demands: Demands,
    intervals: Intervals<'a>,
    accumulators: Accumulators,
    /// The new shadow of each old value that has one.
    shadows: FxHashMap<Value, Value>,
}

impl CheckOverflow<'_> {
    fn shadow_type(&self, value: Value) -> Option<DType> {
        if self.demands.on(value) == Demand::Masked {
            return Some(DType::Bool);
        }
        self.accumulators.shadow_types.get(&value).copied()
    }
}

impl<'f> Pass<'f> for CheckOverflow<'_> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Exact(Exact::Use, _) => {}
            Op::Exact(op, site) => r.lower_exact(stmt, op, site),
            Op::Select if let Some(dtype) = r.pass.shadow_type(stmt.results[0]) => {
                r.copy(stmt)?;
                let condition = r.get(stmt.condition());
                let [if_true, if_false] = stmt.choices().map(|choice| r.shadow(choice, dtype));
                let shadow = r.b.select(condition, if_true, if_false);
                r.pass.shadows.insert(stmt.results[0], shadow);
            }
            Op::Bitcast if r.pass.demands.on(stmt.results[0]) == Demand::Masked => {
                r.copy(stmt)?;
                let is_exact = r.shadow(stmt.args[0], DType::Bool);
                r.pass.shadows.insert(stmt.results[0], is_exact);
            }
            _ => {
                r.copy(stmt)?;
                stmt.results.iter().for_each(|&result| r.check_if_accumulated(result));
            }
        }
        Ok(())
    }

    fn phi_types(r: &Rewriter<'f, Self>, phi: Value) -> Vec<Type> {
        [r.old.ty(phi)].into_iter().chain(r.pass.shadow_type(phi).map(Type::Scalar)).collect()
    }

    fn phi_inputs(r: &mut Rewriter<'f, Self>, input: Value, phi: Value) -> Values {
        let mut inputs: Values = smallvec![r.get(input)];
        if let Some(dtype) = r.pass.shadow_type(phi) {
            inputs.push(r.shadow(input, dtype));
        }
        inputs
    }

    fn bind_phi(r: &mut Rewriter<'f, Self>, phi: Value, parts: &[Value]) {
        r.set(phi, parts[0]);
        r.pass.shadows.extend(parts.get(1).map(|&shadow| (phi, shadow)));
    }
}

impl Rewriter<'_, CheckOverflow<'_>> {
    /// An old value's shadow of this type. A value that has none is exact.
    fn shadow(&mut self, value: Value, dtype: DType) -> Value {
        match self.pass.shadows.get(&value) {
            Some(&shadow) => shadow,
            None if dtype == DType::Bool => self.b.bool(true),
            None => {
                let exact = self.get(value);
                self.b.cast(exact, dtype)
            }
        }
    }

    fn lower_exact(&mut self, stmt: &Stmt, op: Exact, site: Site) {
        let (args, result) = (self.get_all(&stmt.args), stmt.results[0]);
        let low_bits = match op {
            Exact::Binary(op) => self.b.binary(op, args[0], args[1]),
            _ => self.b.cast(args[0], self.old.ty(result).dtype()),
        };
        self.set(result, low_bits);
        match (self.pass.demands.on(result), self.pass.shadow_type(result), op) {
            (Demand::Masked, ..) => {
                let is_exact = self.is_exact(stmt, op);
                self.pass.shadows.insert(result, is_exact);
            }
            (_, Some(float), Exact::Binary(op)) => {
                let operands = [0, 1].map(|at| self.shadow(stmt.args[at], float));
                let shadow =
                    self.b.emit_one(Op::Binary(op, Math::Reassociate), &operands, Type::Scalar(float));
                self.pass.shadows.insert(result, shadow);
            }
            (Demand::Whole, ..) => {
                let is_exact = self.is_exact(stmt, op);
                self.b.effect(Op::Check(site), &[is_exact]);
            }
            (Demand::LowBits(_), ..) => {}
        }
    }

    /// Whether the result of a statement that has been lowered is the whole number.
    fn is_exact(&mut self, stmt: &Stmt, op: Exact) -> Value {
        let (old, new) = (&stmt.args[..], self.get_all(&stmt.args));
        let mut conditions: Vec<Value> = old.iter().map(|&arg| self.shadow(arg, DType::Bool)).collect();
        match op {
            Exact::Large => return self.b.bool(false),
            Exact::Binary(Binary::And) => {
                let mut is_exact = self.b.and(conditions[0], conditions[1]);
                for (&operand, is_whole) in new.iter().zip(conditions) {
                    let is_positive = self.is_not_negative(operand);
                    let trims = self.b.and(is_whole, is_positive);
                    is_exact = self.b.or(is_exact, trims);
                }
                return is_exact;
            }
            Exact::Binary(op) if op.may_overflow() && !self.pass.intervals.fits(op, old[0], old[1]) => {
                conditions.push(self.b.fits(op, new[0], new[1]));
            }
            Exact::Cast
                if !self.pass.intervals.of(old[0]).within(self.old.ty(stmt.results[0]).dtype().limits()) =>
            {
                let signed = self.b.cast(new[0], DType::I64);
                conditions.push(self.is_not_negative(signed));
            }
            _ => {}
        }
        self.b.all_of(conditions)
    }

    fn is_not_negative(&mut self, value: Value) -> Value {
        let zero = self.b.zero(self.b.dtype(value));
        self.b.compare(Compare::Le, zero, value)
    }

    /// An accumulator that has wrapped is a multiple of 2 to the 64 from its shadow, whose error is far less.
    fn check_if_accumulated(&mut self, result: Value) {
        let Some(&site) = self.pass.accumulators.results.get(&result) else { return };
        let shadow = self.pass.shadows.remove(&result).expect("an accumulator has a shadow");
        let float = self.b.dtype(shadow);
        self.pass.accumulators.shadow_types.remove(&result);
        let wrapped = self.shadow(result, float);
        let difference = self.b.sub(shadow, wrapped);
        let distance = self.b.unary(Unary::Abs, difference);
        let limit = self.b.constant(Const::int(float, 1 << 62));
        // NaN passes. It comes only of a product with a factor of 0, which is exact.
        let is_far = self.b.compare(Compare::Le, limit, distance);
        let is_near = self.b.not(is_far);
        self.b.effect(Op::Check(site), &[is_near]);
    }
}
