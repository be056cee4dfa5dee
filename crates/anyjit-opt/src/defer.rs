//! Lets a loop in a region vectorise although Python's arithmetic in it may raise.
//!
//! After a failure in a region, which iterations ran is unspecified. So a check that guards no memory,
//! such as for a division by zero, is only noted in the loop, and raises after it. An iteration that has
//! failed stores nothing more.

use anyjit_ir::{Binary, DType, Exit, LoopInfo, Module, Op, Place, Site, Stmt, Structured, Value};

use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const MAX_CHECKS: usize = 32;

pub fn defer(module: &mut Module) {
    let harmless = &module.harmless[..];
    for function in module.functions.iter_mut().filter(|_| !harmless.is_empty()) {
        *function = rewrite(function, Defer { harmless, is_in_region: false });
    }
}

struct Defer<'m> {
    harmless: &'m [Site],
    is_in_region: bool,
}

impl<'f> Pass<'f> for Defer<'_> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::For(info) if r.pass.is_in_region && r.can_defer(stmt, info) => {
                r.defer_checks(stmt, info);
                Ok(())
            }
            Op::Region(Place::Threads) => {
                r.pass.is_in_region = true;
                let flow = r.copy(stmt);
                r.pass.is_in_region = false;
                flow
            }
            _ => r.copy(stmt),
        }
    }
}

impl<'f> Rewriter<'f, Defer<'_>> {
    fn can_defer(&self, each: &Stmt, info: LoopInfo) -> bool {
        let body = &each.blocks[0];
        let is_deferred = |stmt: &Stmt| {
            let is_constant = |&value| self.old.constant(value).is_some();
            matches!(stmt.op, Op::Check(site) if self.pass.harmless.contains(&site))
                && stmt.args[1..].iter().all(is_constant)
        };
        let is_plain = |stmt: &Stmt| {
            let is_store = stmt.op == Op::Write && info.independent;
            is_store || is_deferred(stmt) || !stmt.any(&|inner| inner.op.has_effect() || inner.op.repeats())
        };
        let count = body.stmts.iter().filter(|stmt| is_deferred(stmt)).count();
        !info.cold
            && (1..=MAX_CHECKS).contains(&count)
            && body.stmts.iter().all(is_plain)
            && !each.breaks_out()
            && matches!(body.exit, Exit::Yield(_))
    }

    /// The loop carries one more value, with a bit for each check that has failed.
    fn defer_checks(&mut self, each: &'f Stmt, info: LoopInfo) {
        let (body, mut args) = (&each.blocks[0], self.get_all(&each.args));
        let checks: Vec<&Stmt> = body.stmts.iter().filter(|stmt| matches!(stmt.op, Op::Check(_))).collect();
        args.push(self.b.zero(DType::I64));
        let mut results = self.for_loop(info, (args[0], args[1]), &args[2..], |r, index, carried| {
            r.set_all(&body.params, &[&[index], carried].concat());
            let (mut failed, mut is_sound, mut bit) = (carried[carried.len() - 1], r.b.bool(true), 1);
            for stmt in &body.stmts {
                match stmt.op {
                    Op::Check(_) => {
                        let holds = r.get(stmt.args[0]);
                        let (fails, [zero, own]) = (r.b.not(holds), [0, bit].map(|bits| r.b.int(bits)));
                        let is_first = r.b.and(is_sound, fails);
                        let noted = r.b.select(is_first, own, zero);
                        (failed, is_sound, bit) = (r.b.or(failed, noted), r.b.and(is_sound, holds), bit << 1);
                    }
                    // A masked store would be slow on many processors.
                    Op::Write => r.write_if(is_sound, stmt),
                    _ => _ = r.copy(stmt),
                }
            }
            Exit::Yield([r.get_all(body.exit.values()), vec![failed]].concat())
        });
        let failed = results.pop().expect("the loop carries the bits");
        self.set_all(&each.results, &results);
        for (at, check) in checks.into_iter().enumerate() {
            let own = self.b.binary_with(Binary::And, failed, 1 << at);
            let args =
                [vec![self.b.compare_with(anyjit_ir::Compare::Eq, own, 0)], self.get_all(&check.args[1..])]
                    .concat();
            self.b.effect(check.op.clone(), &args);
        }
    }
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    /// Copies a write so that, unless the condition holds, it stores the old element again.
    pub fn write_if(&mut self, condition: Value, write: &Stmt) {
        let args = self.get_all(&write.args);
        let (indices, element) = args[1..].split_at(self.b.ty(args[0]).array().rank());
        let pairs = element.iter().zip(self.b.read(args[0], indices));
        let element: Vec<Value> = pairs.map(|(&new, old)| self.b.select(condition, new, old)).collect();
        self.b.write(args[0], indices, &element);
    }
}
