//! Rewrites two kinds of update in a `prange` loop into the form that `parallelise` knows as a reduction. It
//! runs before `bufferise`, while an array is still one value.
//!
//! A whole array that is made anew from its old self becomes one array that is updated in place. A store that
//! depends on a comparison with the old element always happens.
//!
//! ```text
//! for i in prange(n):                          best = best.copy()
//!     best = maximum(best, m[i])       =>      for i in prange(n): best[:] = maximum(best, m[i])
//!
//! if x > a[k]: a[k] = x                =>      a[k] = x if x > a[k] else a[k]
//! ```

use anyjit_ir::{ArrayType, Compare, Exit, Function, Op, Place, Stmt, Structured, Type, Value};

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::require;
use crate::passes::clean::tidy;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn canonicalise_reductions(function: &mut Function) {
    let carries_array = |stmt: &Stmt| stmt.results.iter().any(|&result| function.ty(result).is_array());
    let has_lone_write = |stmt: &Stmt| stmt.any(&|inner| lone_write(inner).is_some());
    if function.body.any(&|stmt| stmt.op.is_prange() && (carries_array(stmt) || has_lone_write(stmt))) {
        let definitions = Definitions::of(function);
        *function = rewrite(
            function,
            CanonicaliseReductions { definitions: &definitions, updates: Vec::new(), is_in_loop: false },
        );
        tidy(function);
    }
}

/// The write of an `if` that does nothing else.
fn lone_write(stmt: &Stmt) -> Option<&Stmt> {
    let [taken, other] = &stmt.blocks[..] else { return None };
    let is_plain =
        stmt.op == Op::If && stmt.results.is_empty() && other.stmts.is_empty() && !stmt.breaks_out();
    taken.stmts.first().filter(|write| is_plain && taken.stmts.len() == 1 && write.op == Op::Write)
}

struct CanonicaliseReductions<'d, 'f> {
    is_in_loop: bool,
    definitions: &'d Definitions<'f>,
    /// Each old `Generate`, and the new array that it updates instead.
    updates: Vec<(Value, Value)>,
}

impl<'f> Pass<'f> for CanonicaliseReductions<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op.is_prange() && !stmt.breaks_out() {
            r.pass.is_in_loop = true;
            let flow = r.carry_in_place(stmt);
            r.pass.is_in_loop = false;
            return flow;
        }
        if let Some(write) =
            lone_write(stmt).filter(|write| r.pass.is_in_loop && r.tests_its_place(stmt.condition(), write))
        {
            let condition = r.get(stmt.condition());
            r.write_if(condition, write);
            return Ok(());
        }
        let Some(&(result, target)) = r.pass.updates.iter().find(|(result, _)| stmt.results.contains(result))
        else {
            return r.copy(stmt);
        };
        let shape = r.b.shape(target);
        let (mark, indices) = (r.b.mark_loop(), r.b.grid_indices(&shape));
        let exit = r.apply(stmt.body(), &indices);
        let block = r.b.block(mark, indices, exit);
        r.b.compound(Op::Assign(Place::Serial), &[&[target], &shape[..]].concat(), vec![block], &[]);
        r.set(result, target);
        Ok(())
    }
}

impl<'f> Rewriter<'f, CanonicaliseReductions<'_, 'f>> {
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
        let definitions = self.pass.definitions;
        let (new, place) = write.args.split_last().expect("a write has an element");
        let Some((Op::Compare(_), operands)) = definitions.operation(condition) else { return false };
        let is_old = |&value: &Value| definitions.operation(value) == Some((&Op::Read, place));
        operands.contains(new) && operands.iter().any(is_old)
    }

    fn carry_in_place(&mut self, stmt: &'f Stmt) -> Flow {
        let (Op::For(info), body) = (&stmt.op, stmt.body()) else { unreachable!("it is a parallel loop") };
        let nest = Nest::of(self.pass.definitions, stmt);
        let range = (self.get(stmt.start()), self.get(stmt.stop()));
        let runs = self.b.compare(Compare::Lt, range.0, range.1);
        // The positions of the values that are still carried.
        let mut kept = Vec::new();
        for (at, &param) in body.params[1..].iter().enumerate() {
            let initial = self.get(stmt.initial()[at]);
            let maker = remaker(&nest, stmt, at);
            let Some((maker, shape)) =
                maker.and_then(|maker| Some((maker, self.final_shape(&nest, maker, param, initial)?)))
            else {
                kept.push(at);
                continue;
            };
            let accumulator = self.broadcast_copy(initial, &shape, runs, info.place);
            self.set(param, accumulator);
            self.pass.updates.push((maker.results[0], accumulator));
            let result = self.branch(runs, &[self.old.ty(param)], |_, truth| {
                Exit::Yield(vec![if truth { accumulator } else { initial }])
            });
            self.set(stmt.results[at], result[0]);
        }
        let pick = |values: &[Value]| -> Vec<Value> { kept.iter().map(|&at| values[at]).collect() };
        let initial = self.get_all(&pick(stmt.initial()));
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

    /// The shape after one iteration, if it is known in front of the loop. Later iterations keep it.
    fn final_shape(&mut self, nest: &Nest, maker: &Stmt, param: Value, initial: Value) -> Option<Vec<Value>> {
        let axis_extent = |(axis, &extent): (usize, &Value)| {
            let (extent, has_own) = self.first_extent(nest, extent, (param, axis), initial)?;
            // A constant other than 1 has absorbed the array's own extent.
            (has_own || self.b.as_int(extent).is_some_and(|n| n > 1)).then_some(extent)
        };
        maker.extents().iter().enumerate().map(axis_extent).collect()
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
                let a = self.first_extent(nest, a, own, initial)?;
                let b = self.first_extent(nest, b, own, initial)?;
                Some((self.b.emit_one(Op::Broadcast, &[a.0, b.0], Type::INDEX), a.1 || b.1))
            }
            _ => None,
        }
    }

    /// A copy of an array, whose axes of length 1 have grown to these extents if the loop runs.
    fn broadcast_copy(&mut self, array: Value, grown: &[Value], runs: Value, place: Place) -> Value {
        let b = &mut self.b;
        let own = b.shape(array);
        let extent = |(&own, &grown): (&Value, &Value)| {
            let is_one = b.compare_with(Compare::Eq, own, 1);
            let grows = b.and(runs, is_one);
            b.select(grows, grown, own)
        };
        let shape: Vec<Value> = own.iter().zip(grown).map(extent).collect();
        let (mark, indices) = (b.mark_loop(), b.grid_indices(&shape));
        let stretched: Vec<Value> = indices.iter().zip(own).map(|(&i, n)| b.stretch(i, n)).collect();
        let exit = Exit::Yield(b.read(array, &stretched).to_vec());
        let block = b.block(mark, indices, exit);
        let ty = Type::Array(ArrayType::dense(b.dtype(array), shape.len()));
        b.compound(Op::Generate(place), &shape, vec![block], &[ty])[0]
    }
}

/// The `Generate` that makes a loop's carried array anew, element by element, if nothing else uses old or
/// new.
fn remaker<'f>(nest: &Nest<'_, 'f>, the_loop: &Stmt, at: usize) -> Option<&'f Stmt> {
    let definitions = nest.definitions;
    let old = the_loop.carried()[at];
    let &new = the_loop.body().exit.values().get(at)?;
    let maker =
        definitions.maker(new).filter(|maker| matches!(maker.op, Op::Generate(_)) && nest.varies(new))?;
    let is_measure = |inner: &&Stmt| matches!(inner.op, Op::Dim(_)) && inner.array() == old;
    let reads = maker.count_uses(old);
    let measures = the_loop.body().stmts.iter().filter(is_measure).count();
    require(reads > 0 && the_loop.count_uses(old) == reads + measures && the_loop.count_uses(new) == 1)?;
    require(definitions.function.ty(old).array().rank() == maker.rank())?;
    let is_own = |(&index, &own): (&Value, &Value)| {
        index == own || matches!(definitions.operation(index), Some((Op::Stretch, &[i, _])) if i == own)
    };
    let is_elementwise =
        |read: &&Stmt| read.array() != old || read.read_indices().iter().zip(maker.indices()).all(is_own);
    maker.reads().iter().all(is_elementwise).then_some(maker)
}
