//! The operations over an index space, which are what the passes fuse, thread and offload.

use anyjit_ir::{ArrayType, Block, Exit, GridInfo, Op, Place, Stmt, Type, Value};
use rustc_hash::FxHashSet;

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::value::Val;

impl<'a> Evaluator<'a> {
    /// Where a product runs, which uses threads even when no region is wanted.
    pub fn place_or_threads(&self, wanted: bool) -> Place {
        if !wanted && self.place(true) != Place::Serial { Place::Threads } else { self.place(wanted) }
    }

    pub fn generate_array(&mut self, shape: &Val<'a>, element: &Val<'a>, place: Place) -> Outcome<Val<'a>> {
        let shape = self.indices(shape)?;
        let (indices, mut dtype) = (self.b.grid_indices(&shape), None);
        let block = self.sealed_block(place, indices.clone(), |this| {
            let number = this.call(element, [Val::ints(&indices)]).and_then(|val| this.number(&val))?;
            dtype = Some(number.dtype);
            Ok(number.parts())
        })?;
        let ty = ArrayType::dense(dtype.expect("the block has yielded"), shape.len());
        // A device's temporary may be larger than the host's memory.
        if place != Place::Device {
            self.check_room(ty.dtype, &shape)?;
        }
        let value = self.b.compound(Op::Generate(place), &shape, vec![block], &[Type::Array(ty)])[0];
        Ok(self.new_array(value))
    }

    pub fn assign_array(
        &mut self,
        target: Value,
        element: &Val<'a>,
        is_chosen: Option<&Val<'a>>,
    ) -> Outcome<Val<'a>> {
        let (shape, place) = (self.b.shape(target), self.place(self.parallel().assignments));
        let indices = self.b.grid_indices(&shape);
        let block = self.sealed_block(place, indices.clone(), |this| {
            let number = this.call(element, [Val::ints(&indices)]).and_then(|val| this.number(&val))?;
            let mut values = this.cast(number, this.b.dtype(target)).parts();
            if let Some(is_chosen) = is_chosen {
                let condition = this.call(is_chosen, [Val::ints(&indices)])?;
                let condition = this.truth(&condition)?;
                if this.b.decide(condition) != Some(true) {
                    values.push(condition);
                }
            }
            Ok(values)
        })?;
        self.b.compound(Op::Assign(place), &[&[target], &shape[..]].concat(), vec![block], &[]);
        Ok(Val::None)
    }

    pub fn grid(
        &mut self,
        shape: &Val<'a>,
        identity: &Val<'a>,
        step: &Val<'a>,
        combine: Option<&Val<'a>>,
        info: GridInfo,
    ) -> Outcome<Val<'a>> {
        let parallel = self.parallel();
        let wanted = if combine.is_some() { parallel.reductions } else { parallel.expressions };
        let place =
            if info.place == Place::Threads { self.place_or_threads(wanted) } else { self.place(wanted) };
        let (shape, start) = (self.indices(shape)?, [self.path(vec![identity.clone()])]);
        let [running, left, right, accumulator] = [(); 4].map(|()| self.join(&start, None));
        let indices = self.b.grid_indices(&shape);
        let mut blocks = vec![self.sealed_block(place, [&indices[..], &running.fresh].concat(), |this| {
            let accumulators = combine.map(|_| running.vals[0].clone());
            let next =
                this.call(step, Arguments::of(accumulators.into_iter().chain([Val::ints(&indices)])))?;
            this.pass_all(&[next], &running)
        })?];
        if let Some(combine) = combine {
            blocks.push(self.sealed_block(place, [&left.fresh[..], &right.fresh].concat(), |this| {
                let both = this.call(combine, [left.vals[0].clone(), right.vals[0].clone()])?;
                this.pass_all(&[both], &left)
            })?);
        }
        let args = [&shape[..], &self.pass_all(&start[0].vals, &accumulator)?].concat();
        self.finish_join(
            Op::Grid(GridInfo { rank: shape.len() as u8, place, ..info }),
            &args,
            blocks,
            &accumulator,
        );
        Ok(accumulator.vals[0].clone())
    }

    /// The block of an array operation. What does not depend on its parameters goes before it, so a
    /// scalar operand is converted and checked once, as NumPy does.
    pub fn sealed_block(
        &mut self,
        place: Place,
        params: Vec<Value>,
        body: impl FnOnce(&mut Self) -> Outcome<Vec<Value>>,
    ) -> Outcome<Block> {
        let (mark, tries) = (self.b.mark_loop(), std::mem::take(&mut self.tries));
        let was_sealed = std::mem::replace(&mut self.sealed, true);
        let outcome = self.within(place, body);
        (self.tries, self.sealed) = (tries, was_sealed);
        let exit = match outcome {
            Ok(values) => Exit::Yield(values),
            Err(Stop::Left(exit)) => exit,
            Err(refused) => return Err(refused),
        };
        let mut block = self.b.block(mark, params, exit);
        let mut varying: FxHashSet<Value> = block.params.iter().copied().collect();
        let is_invariant = |stmt: &mut Stmt| {
            let can_move = stmt.op.is_pure() || matches!(stmt.op, Op::Check(_));
            let moves = can_move && !stmt.args.iter().any(|arg| varying.contains(arg));
            varying.extend(stmt.results.iter().filter(|_| !moves));
            moves
        };
        for stmt in block.stmts.extract_if(.., is_invariant).collect::<Vec<_>>() {
            match stmt.op {
                Op::Check(site) => {
                    let exception = self.exception_at(site, &stmt.args[1..]);
                    self.fail_unless(stmt.args[0], exception)?;
                }
                _ => self.b.splice(vec![stmt]),
            }
        }
        self.refuse_caught_failures(&block)?;
        match block.exit {
            Exit::Yield(_) => Ok(block),
            _ => self
                .refuse("this fails for every element", "see whether an operand has the wrong rank or type"),
        }
    }

    fn refuse_caught_failures(&mut self, block: &Block) -> Outcome<()> {
        let mut failures = Vec::new();
        block.walk(&mut |stmt| match stmt.op {
            Op::Check(site) => failures.push((site, &stmt.args[1..])),
            Op::Index(Some(site)) => failures.push((site, &stmt.args[..])),
            _ => {}
        });
        for (site, payload) in failures {
            let exception = self.exception_at(site, payload);
            if self.catcher(&exception)?.is_some() {
                let cause = format!(
                    "`try` cannot catch the {} of one element of an array operation",
                    self.describe(&exception)
                );
                return self.refuse(cause, "move the operation out of the `try`, or write it as a loop");
            }
        }
        Ok(())
    }
}
