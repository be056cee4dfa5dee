//! The pure operations, for a vector of iterations.

use anyjit_ir::{
    Binary, Builder, Compare, Const, DType, Exit, LoopInfo, Math, Op, Site, Stmt, Structured, Type, Unary,
    Value,
};

use super::Widener;
use crate::passes::host::vectorise::shapes::Shape;
use crate::rewrite::Pass;

impl<'f, P: Pass<'f>> Widener<'_, '_, 'f, P> {
    pub(super) fn operation(&mut self, stmt: &Stmt) -> Value {
        let args: Vec<Value> = stmt.args.iter().map(|&arg| self.wide(arg)).collect();
        let ty = self.type_of(stmt.results[0]);
        match stmt.op {
            Op::Index(site) => self.index(site, args[0], args[1]),
            Op::LikelyOne => args[0],
            Op::Binary(Binary::Rem, _) if ty.dtype().is_float() => self.lane_by_lane(&stmt.op, &[], &args),
            Op::Binary(op, _) if self.plan.divides_in_floats(stmt) => self.divide(op, args[0], args[1]),
            Op::Libm(_) => self.libm(stmt, &args, ty),
            _ => self.r.b.emit_one(stmt.op.clone(), &args, ty),
        }
    }

    /// A quotient of whole numbers under 2**52, rounded as a `float64`, has the right whole part.
    fn divide(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let (ty, lanes) = (self.r.b.ty(a), self.lanes);
        let builder = &mut self.r.b;
        let cast = |b: &mut Builder, x: Value, to: DType| b.emit_one(Op::Cast, &[x], Type::Vector(to, lanes));
        let number = |b: &mut Builder, number: f64| {
            let scalar = b.constant(Const::float(DType::F64, number));
            b.splat(scalar, lanes)
        };
        let [x, y] = [a, b].map(|operand| cast(builder, operand, DType::F64));
        let [zero, one, limit] = [0.0, 1.0, 2f64.powi(52)].map(|each| number(builder, each));
        let mut is_large = builder.bool(false);
        if ty.dtype().bytes() == 8 {
            let magnitude = builder.unary(Unary::Abs, x);
            let lanes_are_large = builder.compare(Compare::Le, limit, magnitude);
            is_large = builder.any(lanes_are_large);
        }
        self.branch(is_large, &[ty], |w, truth| {
            let builder = &mut w.r.b;
            if truth {
                return Exit::Yield(vec![w.lane_by_lane(&Op::Binary(op, Math::Strict), &[], &[a, b])]);
            }
            let is_zero = builder.compare(Compare::Eq, y, zero);
            let divisor = builder.select(is_zero, one, y);
            let quotient = builder.binary(Binary::Div, x, divisor);
            let mut result = builder.unary(Unary::Trunc, quotient);
            if op == Binary::Rem {
                let taken = builder.mul(result, divisor);
                result = builder.sub(x, taken);
            }
            let whole = cast(builder, result, DType::I64);
            Exit::Yield(vec![if ty.dtype() == DType::I64 { whole } else { cast(builder, whole, ty.dtype()) }])
        })[0]
    }

    /// A checked index bails out even where it would only wrap.
    fn index(&mut self, site: Option<Site>, index: Value, extent: Value) -> Value {
        let b = &mut self.r.b;
        let zero = b.int(0);
        let zero = b.splat(zero, self.lanes);
        let is_negative = b.compare(Compare::Lt, index, zero);
        if site.is_none() {
            let from_end = b.add(index, extent);
            return b.select(is_negative, from_end, index);
        }
        let is_below = b.compare(Compare::Lt, index, extent);
        let is_positive = b.not(is_negative);
        let is_inside = b.and(is_below, is_positive);
        self.bail_unless(is_inside);
        index
    }

    /// If any running lane needs the platform's function, it is called for them all.
    fn libm(&mut self, stmt: &Stmt, args: &[Value], ty: Type) -> Value {
        let (rare, usual, operands) = (args[0], args[1], &args[2..]);
        let always = self.r.b.bool(true);
        let wanted = self.running(rare);
        let is_needed =
            if self.r.old.constant(stmt.condition()).is_some() { always } else { self.r.b.any(wanted) };
        let prefix = [always, self.r.b.zero(ty.dtype())];
        self.branch(is_needed, &[ty], |w, truth| {
            if !truth {
                return Exit::Yield(vec![usual]);
            }
            let exact = w.lane_by_lane(&stmt.op, &prefix, operands);
            Exit::Yield(vec![w.r.b.select(rare, exact, usual)])
        })[0]
    }

    /// Does an operation that has no vector form, in a small loop over copies on the stack.
    fn lane_by_lane(&mut self, op: &Op, prefix: &[Value], operands: &[Value]) -> Value {
        let ty = self.r.b.ty(operands[0]);
        let zero = self.r.b.int(0);
        let lanes = self.r.b.int(self.lanes.into());
        let slots: Vec<Value> = operands.iter().map(|_| self.slot(ty.dtype(), self.lanes.into())).collect();
        slots
            .iter()
            .zip(operands)
            .for_each(|(&slot, &operand)| self.r.b.effect(Op::Store, &[slot, zero, operand]));
        self.r.b.plain_loop(LoopInfo::default(), (zero, lanes), |b, lane| {
            let scalar = Type::Scalar(ty.dtype());
            let own: Vec<Value> =
                slots.iter().map(|&slot| b.emit_one(Op::Load, &[slot, lane], scalar)).collect();
            let result = b.emit_one(op.clone(), &[prefix, &own].concat(), scalar);
            b.effect(Op::Store, &[slots[0], lane, result]);
        });
        self.r.b.emit_one(Op::Load, &[slots[0], zero], ty)
    }

    /// The first lane's result, after a test that the other lanes follow it. One operand moves with the
    /// lanes, and the other is a bound that they must all stay on one side of.
    pub(super) fn speculated(&mut self, stmt: &Stmt) -> Value {
        let (plan, args) = (self.plan, self.r.get_all(&stmt.args));
        let moving =
            usize::from(*plan.shape(stmt.args[0]) == Shape::Uniform && !matches!(stmt.op, Op::Index(_)));
        let step = plan.shape(stmt.args[moving]).step().expect("a speculated shape has a constant stride");
        let (b, bound) = (&mut self.r.b, args[1 - moving]);
        let first = match stmt.op {
            Op::Index(_) if plan.nest.counts_from_end(stmt.index()) => b.add(args[0], bound),
            Op::Binary(Binary::Rem | Binary::Div, _) => b.binary(Binary::Rem, args[0], bound),
            _ => args[moving],
        };
        let last = b.binary_with(Binary::Add, first, step * (i64::from(self.lanes) - 1));
        let (low, high) = if step < 0 { (last, first) } else { (first, last) };
        let zero = b.int(0);
        // The lanes must not wrap around.
        let mut tests = vec![b.compare(Compare::Le, low, high)];
        let mut result = first;
        match stmt.op {
            Op::Compare(op @ (Compare::Eq | Compare::Ne)) => {
                let is_above = b.compare(Compare::Lt, bound, low);
                let is_below = b.compare(Compare::Lt, high, bound);
                tests.push(b.or(is_above, is_below));
                result = b.bool(op == Compare::Ne);
            }
            Op::Compare(op) => {
                let outcome =
                    |end| if moving == 0 { b.compare(op, end, bound) } else { b.compare(op, bound, end) };
                let [at_first, at_last] = [first, last].map(outcome);
                tests.push(b.compare(Compare::Eq, at_first, at_last));
                result = at_first;
            }
            Op::Binary(Binary::Min, _) => tests.push(b.compare(Compare::Le, high, bound)),
            Op::Binary(Binary::Max, _) => tests.push(b.compare(Compare::Le, bound, low)),
            // An index, a remainder or a quotient.
            _ => {
                tests.extend([b.compare(Compare::Le, zero, low), b.compare(Compare::Lt, high, bound)]);
                if let Op::Binary(op, _) = stmt.op {
                    tests.push(b.compare(Compare::Le, zero, args[0]));
                    result = b.binary(op, args[0], bound);
                }
            }
        }
        let holds = b.all_of(tests);
        self.bail_unless(holds);
        result
    }
}
