//! The primitives on arrays: memory, views, and the operations over an index space.

use anyjit_ir::{ArrayType, Compare, GridInfo, Layout, Op, Place, Type, Value};

use crate::Group;
use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Array, ArrayObject, Val};

/// NumPy's own limit.
const MAX_RANK: usize = 64;

impl<'a> Evaluator<'a> {
    pub fn array_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        if let ("strides" | "layout" | "restride", [Val::Array(array), ..]) = (name, args) {
            self.show_order(array.value);
        }
        Ok(Some(match (name, args) {
            ("alloc", [shape, Val::DType(dtype)]) => {
                let shape = self.indices(shape)?;
                self.check_room(*dtype, &shape)?;
                let value = self.b.alloc(*dtype, &shape);
                self.new_array(value)
            }
            ("generate", [shape, element]) => {
                self.generate_array(shape, element, self.place(self.parallel().expressions))?
            }
            ("generate_spread", [shape, element]) => {
                self.generate_array(shape, element, self.place_or_threads(self.parallel().expressions))?
            }
            ("assign", [Val::Array(target), element, is_chosen @ ..]) => {
                self.assign_array(target.value, element, is_chosen.first())?
            }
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
                let value = self.b.permute(array.value, &order);
                self.view_of(array, value)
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
                let value = self.b.emit_one(Op::Restride, &args, Type::Array(ty));
                self.view_of(array, value)
            }
            ("strides", [Val::Array(array)]) => Val::ints(&self.b.strides(array.value)),
            ("layout", [Val::Array(array)]) => Val::str(match self.b.ty(array.value).array().layout {
                Layout::C => "C",
                Layout::F => "F",
                Layout::Strided => "A",
            }),
            ("stride_ranks", [Val::Array(array)]) => match self.stride_ranks(array.value) {
                Some(ranks) => Val::tuple(ranks.into_iter().map(|rank| self.int(rank as i64))),
                None => Val::None,
            },
            ("are_in_c_order", _) => {
                let holds =
                    args.iter().all(|val| matches!(val, Val::Array(own) if self.is_in_c_order(own.value)));
                self.bool(holds)
            }
            ("guesses_order", _) => {
                let guesses =
                    |val: &Val| matches!(val, Val::Array(own) if self.guesses_order_from(own.value));
                let guesses = args.iter().any(guesses);
                self.bool(guesses)
            }
            ("as_guess", [val @ Val::Array(array)]) => {
                self.identities.guessed_orders.insert(array.value);
                val.clone()
            }
            ("as_listed", [Val::Array(array)]) => Val::Array(Array { is_listed: true, ..*array }),
            ("forget_order", [array]) => {
                self.each_array(array, Self::forget_order);
                Val::None
            }
            ("is_writable", [Val::Array(array)]) => Val::bool(array.writable),
            ("check_writable", [Val::Array(array), Val::Str(message)]) => {
                self.check_writable(*array, message).map(|()| Val::None)?
            }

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
        Val::Array(Array::new(value, self.b.bool(true)))
    }

    /// A new object that shows an array's memory.
    pub fn view_of(&mut self, array: &Array, value: Value) -> Val<'a> {
        self.identities.views += 1;
        Val::Array(Array {
            value,
            object: ArrayObject::View(self.identities.views),
            id: None,
            is_listed: false,
            ..*array
        })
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
}
