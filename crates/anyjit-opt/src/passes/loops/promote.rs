//! Keeps elements in registers across a loop's iterations.
//!
//! A load that never changes moves in front of the loop. One that gets what the iteration before stored, as in
//! `a[i] = a[i - 1] + x` or `total[k] += x`, becomes a carried value; if nothing else could see that store,
//! it moves after the loop. The moved loads have a condition, since the loop may not run at all.

use anyjit_ir::{
    Binary, Compare, Const, Exit, Function, Heat, LoopInfo, Math, Op, Place, Stmt, Structured, Value,
};
use rustc_hash::FxHashSet;

use crate::analysis::addresses::{Address, may_alias};
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// More would not fit in registers.
const MAX_MOVED_LOADS: usize = 12;

pub fn promote(function: &mut Function) {
    let definitions = Definitions::of(function);
    *function = rewrite(function, Promote { definitions: &definitions });
}

struct Promote<'d, 'f> {
    definitions: &'d Definitions<'f>,
}

/// A load of what the last iteration stored.
struct Relay<'f> {
    load: &'f Stmt,
    store: &'f Stmt,
    address: Address,
    stores_once: bool,
}

impl<'f> Pass<'f> for Promote<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let is_opaque = |inner: &Stmt| {
            inner.op.writes() && inner.op != Op::Store || matches!(inner.op, Op::Region(_) | Op::Extern(_))
        };
        match stmt.op {
            Op::Region(Place::Device) => return r.copy_verbatim(stmt),
            Op::For(info) if info.heat != Heat::Cold && !stmt.any(&is_opaque) => r.promote_in(stmt, info),
            Op::Binary(Binary::Div, Math::Fast)
                if r.old.ty(stmt.args[0]).dtype().is_float() && r.old.constant(stmt.args[1]).is_some() =>
            {
                r.multiply_by_inverse(stmt)
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

impl<'f> Rewriter<'f, Promote<'_, 'f>> {
    fn promote_in(&mut self, each: &'f Stmt, info: LoopInfo) {
        let (nest, body, args) =
            (Nest::of(self.pass.definitions, each), &each.blocks[0], self.get_all(&each.args));
        let runs = self.b.compare(Compare::Lt, args[0], args[1]);
        // A check may be all that makes a load safe.
        let unchecked =
            &body.stmts[..body.stmts.iter().position(Stmt::may_leave).unwrap_or(body.stmts.len())];
        let (mut moved, mut loads) = (FxHashSet::default(), 0);
        for stmt in unchecked.iter().filter(|stmt| stmt.op.is_pure() || stmt.op == Op::Load) {
            let is_stored = || each.any(&|store| store.op == Op::Store && may_alias(self.old, store, stmt));
            if !stmt.args.iter().all(|arg| !nest.varies(*arg) || moved.contains(arg))
                || stmt.op == Op::Load && (loads == MAX_MOVED_LOADS || is_stored())
            {
                continue;
            }
            if stmt.op == Op::Load {
                let place = self.get_all(&stmt.args);
                let element = self.load_if(runs, place[0], place[1]);
                self.set(stmt.results[0], element);
                loads += 1;
            } else {
                let _ = self.copy(stmt);
            }
            moved.insert(stmt.results[0]);
        }
        let relays: Vec<Relay> =
            (0..unchecked.len()).filter_map(|at| relay(&nest, each, at)).take(MAX_MOVED_LOADS).collect();
        self.set(body.params[0], args[0]);
        let places: Vec<[Value; 2]> = relays
            .iter()
            .map(|relay| [self.get(relay.address.root), self.evaluate(&relay.address.offset)])
            .collect();
        let initial: Vec<Value> =
            places.iter().map(|&[root, offset]| self.load_if(runs, root, offset)).collect();
        let info = LoopInfo { reorders: info.reorders && relays.is_empty(), ..info };
        let results =
            self.for_loop(info, (args[0], args[1]), &[&args[2..], &initial].concat(), |r, index, carried| {
                r.set_all(&body.params, &[&[index], carried].concat());
                relays
                    .iter()
                    .zip(&carried[args.len() - 2..])
                    .for_each(|(relay, &held)| r.set(relay.load.results[0], held));
                let is_gone = |stmt: &Stmt| {
                    stmt.results.first().is_some_and(|result| moved.contains(result))
                        || relays.iter().any(|relay| {
                            std::ptr::eq(relay.load, stmt)
                                || relay.stores_once && std::ptr::eq(relay.store, stmt)
                        })
                };
                for stmt in body.stmts.iter().filter(|stmt| !is_gone(stmt)) {
                    let is_fixed = |divisor: Value| !nest.varies(divisor) || moved.contains(&divisor);
                    if stmt.op == Op::Binary(Binary::Div, Math::Fast)
                        && r.old.ty(stmt.args[0]).dtype().is_float()
                        && is_fixed(stmt.args[1])
                    {
                        r.multiply_by_inverse(stmt);
                    } else if let Err(exit) = r.statements(std::slice::from_ref(stmt)) {
                        return exit;
                    }
                }
                match r.exit_of(body, None) {
                    Exit::Yield(values) => Exit::Yield(
                        values
                            .into_iter()
                            .chain(relays.iter().map(|relay| r.get(relay.store.args[2])))
                            .collect(),
                    ),
                    exit => exit,
                }
            });
        self.set_all(&each.results, &results);
        if relays.iter().any(|relay| relay.stores_once) {
            self.branch(runs, &[], |r, truth| {
                for ((relay, place), &last) in relays.iter().zip(&places).zip(&results[each.results.len()..])
                {
                    if truth && relay.stores_once {
                        r.b.effect(Op::Store, &[place[0], place[1], last]);
                    }
                }
                Exit::Yield(Vec::new())
            });
        }
    }

    fn load_if(&mut self, condition: Value, pointer: Value, index: Value) -> Value {
        let (args, ty) = ([pointer, index, condition], anyjit_ir::Type::Scalar(self.b.dtype(pointer)));
        let is_sure = self.b.decide(condition) == Some(true);
        self.b.emit_one(Op::Load, &args[..if is_sure { 2 } else { 3 }], ty)
    }

    /// `fastmath` allows this, and the inverse can then leave the loop.
    fn multiply_by_inverse(&mut self, division: &Stmt) {
        let (args, ty) = (self.get_all(&division.args), self.old.ty(division.args[0]));
        let one = self.b.constant(Const::float(ty.dtype(), 1.0));
        let inverse = self.b.binary(Binary::Div, one, args[1]);
        let product = self.b.emit_one(Op::Binary(Binary::Mul, Math::Fast), &[args[0], inverse], ty);
        self.set(division.results[0], product);
    }
}

fn relay<'f>(nest: &Nest, each: &'f Stmt, at: usize) -> Option<Relay<'f>> {
    let (function, body, index) = (nest.definitions.function, &each.blocks[0], each.blocks[0].params[0]);
    let load =
        Some(&body.stmts[at]).filter(|load| load.op == Op::Load && matches!(body.exit, Exit::Yield(_)))?;
    let address_of = |access: &Stmt| Address::of(nest, access, |value| nest.exact(value));
    let (address, mut others) = (address_of(load), Vec::new());
    let (stride, rest) = address.offset.split(index)?;
    (!nest.varies(address.root) && nest.is_invariant(&stride) && nest.is_invariant(&rest)).then_some(())?;
    let is_next = |store: &&Stmt| {
        store.op == Op::Store && address_of(store).distance_from(&address).as_ref() == Some(&stride)
    };
    let store = body.stmts[at..].iter().find(is_next)?;
    each.walk(&mut |other| {
        let is_own = std::ptr::eq(other, load) || std::ptr::eq(other, store);
        others.extend(
            (matches!(other.op, Op::Load | Op::Store) && !is_own && may_alias(function, other, load))
                .then_some(other),
        );
    });
    let stays = stride.as_constant() == Some(0);
    others.retain(|other| {
        !(stays
            && address_of(other)
                .distance_from(&address)
                .and_then(|distance| distance.as_constant())
                .is_some_and(|distance| distance != 0))
    });
    let stores_once = stays
        && others.is_empty()
        && !each.may_leave()
        && !each.any(&|stmt| matches!(stmt.op, Op::Poll | Op::Print(_)));
    others.iter().all(|other| other.op == Op::Load).then_some(Relay { load, store, address, stores_once })
}
