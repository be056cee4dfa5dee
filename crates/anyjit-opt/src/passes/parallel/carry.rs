//! Makes `total = f(total, ...)` on a whole array, in a parallel loop, an update of one array in place.
//! It also makes `if x > a[k]: a[k] = x` a write of one or the other. Later passes can then see both as
//! reductions.

use anyjit_ir::{Binary, Compare, Exit, Function, Op, Place, Stmt, Structured, Type, Value};

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn carry(function: &mut Function) {
    let carries_array = |stmt: &Stmt| {
        is_parallel_loop(stmt) && stmt.results.iter().any(|&result| function.ty(result).is_array())
    };
    if function.body.any(&|stmt| {
        carries_array(stmt) || is_parallel_loop(stmt) && stmt.any(&|inner| lone_write(inner).is_some())
    }) {
        let definitions = Definitions::of(function);
        *function =
            rewrite(function, Carry { definitions: &definitions, updates: Vec::new(), is_in_loop: false });
        crate::tidy(function);
    }
}

fn is_parallel_loop(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::For(_)) && stmt.op.place() != Place::Serial
}

/// The write of an `if` that does nothing else.
fn lone_write(stmt: &Stmt) -> Option<&Stmt> {
    let [taken, other] = &stmt.blocks[..] else { return None };
    let is_plain =
        stmt.op == Op::If && stmt.results.is_empty() && other.stmts.is_empty() && !stmt.breaks_out();
    taken.stmts.first().filter(|write| is_plain && taken.stmts.len() == 1 && write.op == Op::Write)
}

struct Carry<'d, 'f> {
    is_in_loop: bool,
    definitions: &'d Definitions<'f>,
    /// Each old `Generate`, and the new array that it updates instead.
    updates: Vec<(Value, Value)>,
}

impl<'f> Pass<'f> for Carry<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if is_parallel_loop(stmt) && !stmt.breaks_out() {
            r.pass.is_in_loop = true;
            let flow = r.carry_in_place(stmt);
            r.pass.is_in_loop = false;
            return flow;
        }
        if let Some(write) =
            lone_write(stmt).filter(|write| r.pass.is_in_loop && r.tests_its_place(stmt.args[0], write))
        {
            let condition = r.get(stmt.args[0]);
            r.write_if(condition, write);
            return Ok(());
        }
        let Some(&(result, target)) = r.pass.updates.iter().find(|(result, _)| stmt.results.contains(result))
        else {
            return r.copy(stmt);
        };
        let shape = r.b.shape(target);
        let (mark, indices) = (r.b.mark_loop(), r.b.grid_indices(&shape));
        let exit = r.apply(&stmt.blocks[0], &indices);
        let block = r.b.block(mark, indices, exit);
        r.b.compound(Op::Assign(Place::Serial), &[&[target], &shape[..]].concat(), vec![block], &[]);
        r.set(result, target);
        Ok(())
    }
}

impl<'f> Rewriter<'f, Carry<'_, 'f>> {
    /// Copies a write so that, unless the condition holds, it stores the old element again.
    fn write_if(&mut self, condition: Value, write: &Stmt) {
        let args = self.get_all(&write.args);
        let (indices, element) = args[1..].split_at(self.b.ty(args[0]).array().rank());
        let pairs = element.iter().zip(self.b.read(args[0], indices));
        let element: Vec<Value> = pairs.map(|(&new, old)| self.b.select(condition, new, old)).collect();
        self.b.write(args[0], indices, &element);
    }

    /// Whether a condition compares what a write stores with what it replaces.
    fn tests_its_place(&self, condition: Value, write: &Stmt) -> bool {
        let (definitions, (new, place)) =
            (self.pass.definitions, write.args.split_last().expect("a write has an element"));
        let is_old = |&value: &Value| definitions.operation(value) == Some((&Op::Read, place));
        matches!(definitions.operation(condition), Some((Op::Compare(_), operands)) if operands.contains(new) && operands.iter().any(is_old))
    }

    fn carry_in_place(&mut self, stmt: &'f Stmt) -> Flow {
        let (Op::For(info), body) = (&stmt.op, &stmt.blocks[0]) else {
            unreachable!("it is a parallel loop")
        };
        let (nest, range) =
            (Nest::of(self.pass.definitions, stmt), (self.get(stmt.args[0]), self.get(stmt.args[1])));
        let runs = self.b.compare(Compare::Lt, range.0, range.1);
        let mut kept = Vec::new();
        for (at, &param) in body.params[1..].iter().enumerate() {
            let initial = self.get(stmt.args[2 + at]);
            let next = body.exit.values().get(at).copied();
            let Some((next, shape)) =
                next.and_then(|next| Some((next, self.final_shape(&nest, stmt, param, next, initial)?)))
            else {
                kept.push(at);
                continue;
            };
            let total = self.broadcast_copy(initial, &shape, runs, info.place);
            self.set(param, total);
            self.pass.updates.push((next, total));
            let result = self.branch(runs, &[self.old.ty(param)], |_, truth| {
                Exit::Yield(vec![if truth { total } else { initial }])
            });
            self.set(stmt.results[at], result[0]);
        }
        let pick = |values: &[Value]| -> Vec<Value> { kept.iter().map(|&at| values[at]).collect() };
        let initial = self.get_all(&pick(&stmt.args[2..]));
        let results = self.for_loop(*info, range, &initial, |r, index, carried| {
            r.set(body.params[0], index);
            r.set_all(&pick(&body.params[1..]), carried);
            match r.inline(body, None) {
                Exit::Yield(values) => Exit::Yield(pick(&values)),
                exit => exit,
            }
        });
        self.set_all(&pick(&stmt.results), &results);
        Ok(())
    }

    /// The shape after one iteration, if each makes the next array from this one alone and uses neither otherwise.
    fn final_shape(
        &mut self,
        nest: &Nest<'_, 'f>,
        stmt: &Stmt,
        param: Value,
        next: Value,
        initial: Value,
    ) -> Option<Vec<Value>> {
        let maker = nest
            .definitions
            .maker(next)
            .filter(|maker| matches!(maker.op, Op::Generate(_)) && nest.varies(next))?;
        let count = |stmt: &Stmt, wanted: Value| {
            let mut uses = 0;
            stmt.each_use(&mut |value| uses += usize::from(value == wanted));
            uses
        };
        let measures = stmt.blocks[0]
            .stmts
            .iter()
            .filter(|inner| matches!(inner.op, Op::Dim(_)) && inner.args[0] == param)
            .count();
        let is_elementwise = count(maker, param) > 0 && count(stmt, param) == count(maker, param) + measures;
        (is_elementwise && count(stmt, next) == 1).then_some(())?;
        let is_broadcast = |read: &Stmt| {
            let mut axes = read.args[1..].iter().zip(&maker.blocks[0].params);
            axes.all(|(&index, &own)| {
                index == own
                    || matches!(nest.definitions.operation(index), Some((Op::Stretch, &[i, _])) if i == own)
            })
        };
        let same_rank = self.old.ty(param).array().rank() == maker.args.len();
        (same_rank
            && !maker.any(&|read| read.op == Op::Read && read.args[0] == param && !is_broadcast(read)))
        .then_some(())?;
        let axes = maker.args.iter().enumerate();
        let extents = axes.map(|(axis, &extent)| self.first_extent(nest, extent, (param, axis), initial));
        // A constant other than 1 has absorbed the array's own extent.
        let extents: Vec<(Value, bool)> = extents.collect::<Option<_>>()?;
        extents
            .into_iter()
            .map(|(extent, has_own)| {
                (has_own || self.b.as_int(extent).is_some_and(|n| n > 1)).then_some(extent)
            })
            .collect()
    }

    /// An extent in the first iteration, and whether the carried array's own is among those broadcast to it.
    fn first_extent(
        &mut self,
        nest: &Nest,
        extent: Value,
        own: (Value, usize),
        initial: Value,
    ) -> Option<(Value, bool)> {
        match nest.definitions.operation(extent) {
            _ if !nest.varies(extent) => Some((self.get(extent), false)),
            Some((&Op::Dim(axis), &[array])) if (array, axis.into()) == own => {
                Some((self.b.dim(initial, own.1), true))
            }
            Some((Op::Broadcast, &[a, b])) => {
                let (a, b) =
                    (self.first_extent(nest, a, own, initial)?, self.first_extent(nest, b, own, initial)?);
                Some((self.b.emit_one(Op::Broadcast, &[a.0, b.0], Type::INDEX), a.1 || b.1))
            }
            _ => None,
        }
    }

    fn broadcast_copy(&mut self, array: Value, grown: &[Value], runs: Value, place: Place) -> Value {
        let (b, own) = (&mut self.b, &mut Vec::new());
        own.extend(b.shape(array));
        let extent = |(&own, &grown): (&Value, &Value)| {
            let is_one = b.compare_with(Compare::Eq, own, 1);
            let grows = b.binary(Binary::And, runs, is_one);
            b.select(grows, grown, own)
        };
        let shape: Vec<Value> = own.iter().zip(grown).map(extent).collect();
        let (mark, indices) = (b.mark_loop(), b.grid_indices(&shape));
        let stretched: Vec<Value> = indices
            .iter()
            .zip(own)
            .map(|(&i, &mut n)| b.emit_one(Op::Stretch, &[i, n], Type::INDEX))
            .collect();
        let exit = Exit::Yield(b.read(array, &stretched).to_vec());
        let (block, ty) =
            (b.block(mark, indices, exit), anyjit_ir::ArrayType::dense(b.dtype(array), shape.len()));
        b.compound(Op::Generate(place), &shape, vec![block], &[Type::Array(ty)])[0]
    }
}
