//! The primitives on arrays: memory, views, and the operations over an index space.

use anyjit_ir::{ArrayType, Block, Compare, Exit, GridInfo, Layout, Op, Place, Stmt, Type, Value};
use rustc_hash::FxHashSet;

use crate::Group;
use crate::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::value::{Array, Val};

/// NumPy's own limit.
const MAX_RANK: usize = 64;

impl<'a> Evaluator<'a> {
    pub fn array_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        let view = |array: &Array, value| Val::Array(Array { value, ..*array });
        Ok(Some(match (name, args) {
            ("alloc", [shape, Val::DType(dtype)]) => {
                let shape = self.indices(shape)?;
                let value = self.b.alloc(*dtype, &shape);
                self.new_array(value)
            }
            ("generate", [shape, element]) => {
                self.generate_array(shape, element, self.place(self.options().parallel.expressions))?
            }
            ("generate_spread", [shape, element]) => self.generate_array(
                shape,
                element,
                self.place_or_threads(self.options().parallel.expressions),
            )?,
            ("assign", [Val::Array(target), element]) => self.assign_array(target.value, element)?,
            ("reduce", [shape, identity, step, combine, ordered]) => {
                let ordered = self.known_int(ordered)? != 0;
                self.grid(shape, identity, step, Some(combine), GridInfo { ordered, ..GridInfo::default() })?
            }
            ("each", [shape, step]) => self.grid(shape, &Val::None, step, None, GridInfo::default())?,
            ("spread", [shape, step]) => {
                let info = GridInfo { place: Place::Threads, ..GridInfo::default() };
                self.grid(shape, &Val::None, step, None, info)?
            }
            ("read", [Val::Array(array), indices]) => {
                let indices = self.indices(indices)?;
                Val::Number(self.read(array.value, &indices))
            }
            ("write", [Val::Array(array), indices, Val::Number(number)]) => {
                let (indices, element) =
                    (self.indices(indices)?, self.cast(*number, self.b.dtype(array.value)));
                self.b.write(array.value, &indices, &element.parts());
                Val::None
            }
            ("element", [Val::Array(array), indices]) => {
                let (indices, shape) = (self.indices(indices)?, self.b.shape(array.value));
                let pairs = indices[indices.len() - shape.len()..].iter().zip(shape);
                let indices: Vec<Value> =
                    pairs.map(|(&i, n)| self.b.emit_one(Op::Stretch, &[i, n], Type::INDEX)).collect();
                Val::Number(self.read(array.value, &indices))
            }
            ("element", [number @ Val::Number(_), _]) => number.clone(),
            ("checked_index", [index, extent, axis]) => {
                let (index, extent, axis) =
                    (self.index_value(index)?, self.index_value(extent)?, self.known_int(axis)?);
                Val::int(self.checked_index(index, extent, axis as usize)?)
            }
            ("broadcast_shapes", _) => self.broadcast_shapes(args)?,
            ("permute", [Val::Array(array), Val::Group(_, order)]) => {
                let order = order.iter().map(|axis| self.known_int(axis).map(|axis| axis as usize));
                let order = order.collect::<Outcome<Vec<_>>>()?;
                view(array, self.b.permute(array.value, &order))
            }
            ("restride", [Val::Array(array), offset, shape, strides, Val::DType(dtype)]) => {
                let (offset, shape) = (self.index_value(offset)?, self.indices(shape)?);
                let mut ty = ArrayType::dense(*dtype, shape.len());
                let strides = match strides {
                    Val::None => self.b.dense_strides(ty, &shape),
                    _ => {
                        ty.layout = if shape.is_empty() { Layout::C } else { Layout::Strided };
                        self.indices(strides)?
                    }
                };
                let args = [&[array.value, offset], &shape[..], &strides].concat();
                view(array, self.b.emit_one(Op::Restride, &args, Type::Array(ty)))
            }
            ("strides", [Val::Array(array)]) => Val::ints(&self.b.strides(array.value)),
            ("layout", [Val::Array(array)]) => Val::str(match self.b.ty(array.value).array().layout {
                Layout::C => "C",
                Layout::F => "F",
                Layout::Strided => "A",
            }),
            ("check_writable", [Val::Array(array), Val::Str(message)]) => {
                self.check_writable(*array, message).map(|()| Val::None)?
            }
            ("is_writable", [Val::Array(array)]) => Val::bool(array.writable),
            ("read_only", [Val::Array(array)]) => {
                Val::Array(Array { writable: self.b.bool(false), ..*array })
            }
            _ => return Ok(None),
        }))
    }

    pub fn check_rank(&self, rank: usize) -> Outcome<()> {
        if rank <= MAX_RANK {
            Ok(())
        } else {
            self.refuse(format!("an array has at most {MAX_RANK} axes"), "use fewer")
        }
    }

    pub fn indices(&mut self, tuple: &Val<'a>) -> Outcome<Vec<Value>> {
        let items = self.unroll(tuple.clone(), None)?;
        self.check_rank(items.len())?;
        items.iter().map(|item| self.index_value(item)).collect()
    }

    pub fn new_array(&mut self, value: Value) -> Val<'a> {
        Val::Array(Array { value, writable: self.b.bool(true), frozen: false })
    }

    fn broadcast_shapes(&mut self, shapes: &[Val<'a>]) -> Outcome<Val<'a>> {
        let (mut result, mut agree) = (Vec::<Value>::new(), self.b.bool(true));
        for shape in shapes {
            let shape = self.indices(shape)?;
            let missing = shape.len().saturating_sub(result.len());
            result.splice(0..0, shape[..missing].iter().copied());
            for (whole, &extent) in result.iter_mut().rev().zip(shape.iter().rev()) {
                let b = &mut self.b;
                if !b.broadcasts_into(extent, *whole) && !b.broadcasts_into(*whole, extent) {
                    let (is_one, other_is_one) =
                        (b.compare_with(Compare::Eq, *whole, 1), b.compare_with(Compare::Eq, extent, 1));
                    let (stretches, is_equal) =
                        (b.or(is_one, other_is_one), b.compare(Compare::Eq, *whole, extent));
                    let fits = b.or(is_equal, stretches);
                    agree = b.and(agree, fits);
                }
                *whole = b.emit_one(Op::Broadcast, &[*whole, extent], Type::INDEX);
            }
        }
        let shown =
            shapes.iter().map(|shape| Val::group(Group::Field(None), [shape.clone(), Val::str("shape")]));
        let message =
            format!("operands could not be broadcast together with shapes {}", "{} ".repeat(shapes.len()));
        self.check(agree, "ValueError", &message, &shown.collect::<Vec<_>>())?;
        Ok(Val::ints(&result))
    }

    /// Where a product runs, which uses threads even when no region is wanted.
    fn place_or_threads(&self, wanted: bool) -> Place {
        if !wanted && self.place(true) != Place::Serial { Place::Threads } else { self.place(wanted) }
    }

    fn generate_array(&mut self, shape: &Val<'a>, element: &Val<'a>, place: Place) -> Outcome<Val<'a>> {
        let shape = self.indices(shape)?;
        let (indices, mut dtype) = (self.b.grid_indices(&shape), None);
        let block = self.sealed_block(place, indices.clone(), |this| {
            let number =
                this.call(element, Arguments::of([Val::ints(&indices)])).and_then(|val| this.number(&val))?;
            dtype = Some(number.dtype);
            Ok(number.parts())
        })?;
        let ty = ArrayType::dense(dtype.expect("the block has yielded"), shape.len());
        let value = self.b.compound(Op::Generate(place), &shape, vec![block], &[Type::Array(ty)])[0];
        Ok(self.new_array(value))
    }

    fn assign_array(&mut self, target: Value, element: &Val<'a>) -> Outcome<Val<'a>> {
        let (shape, place) = (self.b.shape(target), self.place(self.options().parallel.assignments));
        let indices = self.b.grid_indices(&shape);
        let block = self.sealed_block(place, indices.clone(), |this| {
            let number =
                this.call(element, Arguments::of([Val::ints(&indices)])).and_then(|val| this.number(&val))?;
            Ok(this.cast(number, this.b.dtype(target)).parts())
        })?;
        self.b.compound(Op::Assign(place), &[&[target], &shape[..]].concat(), vec![block], &[]);
        Ok(Val::None)
    }

    fn grid(
        &mut self,
        shape: &Val<'a>,
        identity: &Val<'a>,
        step: &Val<'a>,
        combine: Option<&Val<'a>>,
        info: GridInfo,
    ) -> Outcome<Val<'a>> {
        let parallel = self.options().parallel;
        let wanted = if combine.is_some() { parallel.reductions } else { parallel.expressions };
        let place =
            if info.place == Place::Threads { self.place_or_threads(wanted) } else { self.place(wanted) };
        let (shape, start) = (self.indices(shape)?, [self.path(vec![identity.clone()])]);
        let [running, left, right, total] = [(); 4].map(|()| self.join(&start, None));
        let indices = self.b.grid_indices(&shape);
        let mut blocks = vec![self.sealed_block(place, [&indices[..], &running.fresh].concat(), |this| {
            let totals = combine.map(|_| running.vals[0].clone());
            let next = this.call(step, Arguments::of(totals.into_iter().chain([Val::ints(&indices)])))?;
            this.pass_all(&[next], &running)
        })?];
        if let Some(combine) = combine {
            blocks.push(self.sealed_block(place, [&left.fresh[..], &right.fresh].concat(), |this| {
                let both =
                    this.call(combine, Arguments::of([left.vals[0].clone(), right.vals[0].clone()]))?;
                this.pass_all(&[both], &left)
            })?);
        }
        let args = [&shape[..], &self.pass_all(&start[0].vals, &total)?].concat();
        self.finish_join(
            Op::Grid(GridInfo { rank: shape.len() as u8, place, ..info }),
            &args,
            blocks,
            &total,
        );
        Ok(total.vals[0].clone())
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
