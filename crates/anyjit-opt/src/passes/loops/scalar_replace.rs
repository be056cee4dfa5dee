//! Scalar replacement: array elements stay in registers across a loop's iterations. It runs at the loop
//! level, where alias classes say which stores can reach a load.
//!
//! A load that never changes moves in front of the loop. One that gets what the iteration before stored, as
//! in `a[i] = a[i - 1] + x` or `counts[k] += x`, is *forwarded* from that store as a carried value; if nothing
//! else could see that store, it moves after the loop. The moved loads have a condition, since the loop may not
//! run at all.
//!
//! Under `fastmath`, a division by what never changes becomes a product, so that the inverse can move out
//! too.

use anyjit_ir::{
    Binary, Compare, Const, Exit, Function, Heat, LoopInfo, Math, Op, Place, Stmt, Structured, Type, Value,
};
use rustc_hash::FxHashSet;

use crate::analysis::definitions::Definitions;
use crate::analysis::dependence::addresses::{Address, may_alias};
use crate::analysis::nest::Nest;
use crate::analysis::require;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// More would not fit in registers.
const MAX_MOVED_LOADS: usize = 12;

pub fn scalar_replace(function: &mut Function) {
    let definitions = Definitions::of(function);
    *function = rewrite(function, ScalarReplace { definitions: &definitions });
}

struct ScalarReplace<'d, 'f> {
    definitions: &'d Definitions<'f>,
}

/// Store-to-load forwarding: a load of what the last iteration stored.
struct Forwarding<'f> {
    load: &'f Stmt,
    store: &'f Stmt,
    address: Address,
    /// Whether the store moves after the loop.
    stores_once: bool,
}

/// What leaves one loop.
struct Replaced<'n, 'f> {
    nest: &'n Nest<'n, 'f>,
    /// The results of the statements that have moved in front of it.
    moved: FxHashSet<Value>,
    forwardings: Vec<Forwarding<'f>>,
}

impl Replaced<'_, '_> {
    fn is_gone(&self, stmt: &Stmt) -> bool {
        stmt.results.first().is_some_and(|result| self.moved.contains(result))
            || self.forwardings.iter().any(|forwarding| {
                stmt.is(forwarding.load) || forwarding.stores_once && stmt.is(forwarding.store)
            })
    }
}

impl<'f> Pass<'f> for ScalarReplace<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let is_opaque = |inner: &Stmt| {
            inner.op.writes() && inner.op != Op::Store || matches!(inner.op, Op::Region(_) | Op::Extern(_))
        };
        match stmt.op {
            Op::Region(Place::Device) => return r.copy_verbatim(stmt),
            Op::For(info) if info.heat != Heat::Cold && !stmt.any(&is_opaque) => r.replace_in(stmt, info),
            _ if is_fast_division(r.old, stmt) && r.old.constant(stmt.right()).is_some() => {
                r.multiply_by_inverse(stmt)
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

impl<'f> Rewriter<'f, ScalarReplace<'_, 'f>> {
    fn replace_in(&mut self, the_loop: &'f Stmt, info: LoopInfo) {
        let nest = Nest::of(self.pass.definitions, the_loop);
        let args = self.get_all(&the_loop.args);
        let (range, initial) = ((args[0], args[1]), &args[2..]);
        let runs = self.b.compare(Compare::Lt, range.0, range.1);
        // A check may be all that makes a load safe.
        let stmts = &the_loop.body().stmts;
        let unchecked = &stmts[..stmts.iter().position(Stmt::may_leave).unwrap_or(stmts.len())];
        let moved = self.move_invariants(&nest, the_loop, unchecked, runs);
        let forwardings = (0..unchecked.len())
            .filter_map(|at| forwarding(&nest, the_loop, at))
            .take(MAX_MOVED_LOADS)
            .collect();
        let replaced = Replaced { nest: &nest, moved, forwardings };
        let forwardings = &replaced.forwardings;

        // Each forwarded value starts from what the first iteration would load.
        self.set_all(the_loop.indices(), &[range.0]);
        let place = |forwarding: &Forwarding| {
            (self.get(forwarding.address.root), self.evaluate(&forwarding.address.offset))
        };
        let places: Vec<(Value, Value)> = forwardings.iter().map(place).collect();
        let first: Vec<Value> =
            places.iter().map(|&(root, offset)| self.load_if(runs, root, offset)).collect();
        let info = LoopInfo { reorders: info.reorders && forwardings.is_empty(), ..info };
        let results = self.for_loop(info, range, &[initial, &first].concat(), |r, index, carried| {
            r.replaced_body(the_loop, &replaced, index, carried)
        });
        self.set_all(&the_loop.results, &results);
        if forwardings.iter().any(|forwarding| forwarding.stores_once) {
            self.when(runs, |r| {
                for ((forwarding, &(root, offset)), &last) in
                    forwardings.iter().zip(&places).zip(&results[initial.len()..])
                {
                    if forwarding.stores_once {
                        r.b.effect(Op::Store, &[root, offset, last]);
                    }
                }
            });
        }
    }

    /// Copies the loads among these statements that never change, and what is computed from them alone.
    fn move_invariants(
        &mut self,
        nest: &Nest,
        the_loop: &Stmt,
        stmts: &'f [Stmt],
        runs: Value,
    ) -> FxHashSet<Value> {
        let (mut moved, mut loads) = (FxHashSet::default(), 0);
        for stmt in stmts {
            let is_stored =
                || the_loop.any(&|store| store.op == Op::Store && may_alias(self.old, store, stmt));
            match stmt.op {
                _ if stmt.args.iter().any(|arg| nest.varies(*arg) && !moved.contains(arg)) => continue,
                Op::Load if loads < MAX_MOVED_LOADS && !is_stored() => {
                    let place = self.get_all(&stmt.args);
                    let element = self.load_if(runs, place[0], place[1]);
                    self.set(stmt.results[0], element);
                    loads += 1;
                }
                _ if stmt.op.is_pure() => _ = self.copy(stmt),
                _ => continue,
            }
            moved.insert(stmt.results[0]);
        }
        moved
    }

    /// After the loop's own carried values come the forwarded ones.
    fn replaced_body(
        &mut self,
        the_loop: &'f Stmt,
        replaced: &Replaced,
        index: Value,
        carried: &[Value],
    ) -> Exit {
        let (own, forwarded) = carried.split_at(the_loop.carried().len());
        self.set_all(&the_loop.body().params, &[&[index], own].concat());
        replaced
            .forwardings
            .iter()
            .zip(forwarded)
            .for_each(|(forwarding, &held)| self.set(forwarding.load.results[0], held));
        let is_fixed = |value: Value| !replaced.nest.varies(value) || replaced.moved.contains(&value);
        for stmt in the_loop.body().stmts.iter().filter(|stmt| !replaced.is_gone(stmt)) {
            if is_fast_division(self.old, stmt) && is_fixed(stmt.right()) {
                self.multiply_by_inverse(stmt);
            } else if let Err(exit) = self.statement(stmt) {
                return exit;
            }
        }
        let mut exit = self.exit_of(the_loop.body(), None);
        if let Exit::Yield(next) = &mut exit {
            next.extend(replaced.forwardings.iter().map(|forwarding| self.get(forwarding.store.stored())));
        }
        exit
    }

    fn load_if(&mut self, condition: Value, pointer: Value, index: Value) -> Value {
        let args = [pointer, index, condition];
        let ty = Type::Scalar(self.b.dtype(pointer));
        let is_sure = self.b.decide(condition) == Some(true);
        self.b.emit_one(Op::Load, &args[..if is_sure { 2 } else { 3 }], ty)
    }

    fn multiply_by_inverse(&mut self, division: &Stmt) {
        let args = self.get_all(&division.args);
        let ty = self.old.ty(division.left());
        let one = self.b.constant(Const::float(ty.dtype(), 1.0));
        let inverse = self.b.binary(Binary::Div, one, args[1]);
        let product = self.b.emit_one(Op::Binary(Binary::Mul, Math::Fast), &[args[0], inverse], ty);
        self.set(division.results[0], product);
    }
}

fn is_fast_division(function: &Function, stmt: &Stmt) -> bool {
    stmt.op == Op::Binary(Binary::Div, Math::Fast) && function.ty(stmt.left()).dtype().is_float()
}

/// The forwarding whose load is at this position in a loop's body, if there is one.
fn forwarding<'f>(nest: &Nest, the_loop: &'f Stmt, at: usize) -> Option<Forwarding<'f>> {
    let body = the_loop.body();
    let load = &body.stmts[at];
    require(load.op == Op::Load && matches!(body.exit, Exit::Yield(_)))?;
    let address_of = |access: &Stmt| Address::of(nest, access, |value| nest.exact(value));
    let address = address_of(load);
    let distance_of = |access: &Stmt| address_of(access).distance_from(&address);
    let (stride, rest) = address.offset.split(the_loop.indices()[0])?;
    require(!nest.varies(address.root) && nest.is_invariant(&stride) && nest.is_invariant(&rest))?;
    let is_next = |store: &&Stmt| store.op == Op::Store && distance_of(store).as_ref() == Some(&stride);
    let store = body.stmts[at..].iter().find(is_next)?;

    let stays = stride.as_constant() == Some(0);
    let is_elsewhere = |other: &Stmt| {
        stays
            && distance_of(other)
                .and_then(|distance| distance.as_constant())
                .is_some_and(|distance| distance != 0)
    };
    let others = the_loop.find_all(|other| {
        matches!(other.op, Op::Load | Op::Store)
            && !(other.is(load) || other.is(store))
            && may_alias(nest.definitions.function, other, load)
            && !is_elsewhere(other)
    });
    require(others.iter().all(|other| other.op == Op::Load))?;
    let may_stop = the_loop.may_leave() || the_loop.any(&|stmt| matches!(stmt.op, Op::Poll | Op::Print(_)));
    let stores_once = stays && others.is_empty() && !may_stop;
    Some(Forwarding { load, store, address, stores_once })
}
