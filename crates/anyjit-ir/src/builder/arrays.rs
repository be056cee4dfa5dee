//! Building array operations. Views compose as they are made, so every access names its base.

use smallvec::smallvec;

use crate::{ArrayType, Builder, DType, Layout, Op, Type, Value, Values};

/// How a view moves along one axis of its base: `start + step * index[walker]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewAxis {
    pub start: Value,
    pub step: Value,
    /// The axis of the view that walks along it. With none, the view stays at `start`.
    pub walker: Option<u8>,
}

/// The operands of an [`Op::View`], by name.
pub struct ViewParts {
    pub base: Value,
    pub shape: Vec<Value>,
    pub axes: Vec<ViewAxis>,
}

impl ViewParts {
    pub fn of(op: &Op, args: &[Value]) -> Option<Self> {
        let Op::View(walkers) = op else { return None };
        let (shape, moves) = args[1..].split_at(args.len() - 1 - 2 * walkers.len());
        let axes = moves.chunks(2).zip(walkers.iter());
        let axes = axes.map(|(pair, &walker)| ViewAxis { start: pair[0], step: pair[1], walker }).collect();
        Some(Self { base: args[0], shape: shape.to_vec(), axes })
    }
}

impl Builder {
    pub fn dim(&mut self, array: Value, axis: usize) -> Value {
        self.emit_one(Op::Dim(axis as u8), &[array], Type::INDEX)
    }

    pub fn shape(&mut self, array: Value) -> Vec<Value> {
        (0..self.ty(array).array().rank()).map(|axis| self.dim(array, axis)).collect()
    }

    pub fn strides(&mut self, array: Value) -> Vec<Value> {
        let rank = self.ty(array).array().rank;
        (0..rank).map(|axis| self.emit_one(Op::Stride(axis), &[array], Type::INDEX)).collect()
    }

    /// The strides of a contiguous array of this type and shape.
    pub fn dense_strides(&mut self, ty: ArrayType, shape: &[Value]) -> Vec<Value> {
        let mut stride = self.int(ty.dtype.parts() as i64);
        let mut strides = vec![stride; shape.len()];
        for step in 0..shape.len() {
            let axis = if ty.layout == Layout::F { step } else { shape.len() - 1 - step };
            strides[axis] = stride;
            stride = self.mul(stride, shape[axis]);
        }
        strides
    }

    pub fn alloc(&mut self, dtype: DType, shape: &[Value]) -> Value {
        self.emit_one(Op::Alloc, shape, Type::Array(ArrayType::dense(dtype, shape.len())))
    }

    /// A vector in the running function's own memory.
    pub fn slot(&mut self, dtype: DType, length: u32) -> Value {
        self.emit_one(Op::Slot(length), &[], Type::Array(ArrayType::dense(dtype, 1)))
    }

    /// The start of an array's memory, as a contiguous array of this type and shape.
    pub fn window(&mut self, memory: Value, ty: ArrayType, shape: &[Value]) -> Value {
        let args = [&[memory, self.int(0)], shape, &self.dense_strides(ty, shape)].concat();
        self.emit_one(Op::Restride, &args, Type::Array(ty))
    }

    /// Whether two arrays lie in spans of memory that do not meet.
    pub fn are_disjoint(&mut self, a: Value, b: Value) -> Value {
        let overlap = self.emit_one(Op::Overlap, &[a, b], Type::BOOL);
        self.not(overlap)
    }

    /// The parts of an element.
    pub fn read(&mut self, array: Value, indices: &[Value]) -> Values {
        let dtype = self.dtype(array);
        let parts = [Type::Scalar(dtype.part()); 2];
        self.emit(Op::Read, &[&[array], indices].concat(), &parts[..dtype.parts()])
    }

    pub fn write(&mut self, array: Value, indices: &[Value], element: &[Value]) {
        self.effect(Op::Write, &[&[array], indices, element].concat());
    }

    /// An axis of the base that the view holds at one index.
    pub fn fixed_axis(&mut self, start: Value) -> ViewAxis {
        ViewAxis { start, step: self.int(0), walker: None }
    }

    /// An axis of the base that this axis of the view walks from its start, one element at a time.
    pub fn whole_axis(&mut self, walker: usize) -> ViewAxis {
        ViewAxis { start: self.int(0), step: self.int(1), walker: Some(walker as u8) }
    }

    /// The view whose axis `k` is the array's axis `order[k]`.
    pub fn permute(&mut self, array: Value, order: &[usize]) -> Value {
        let shape: Vec<Value> = order.iter().map(|&axis| self.dim(array, axis)).collect();
        let mut axes = vec![self.whole_axis(0); order.len()];
        for (walker, &axis) in order.iter().enumerate() {
            axes[axis] = self.whole_axis(walker);
        }
        self.view(array, &shape, &axes)
    }

    /// `array[index]`, for an index that is in range.
    pub fn row(&mut self, array: Value, index: Value) -> Value {
        let shape = self.shape(array).split_off(1);
        let mut axes = vec![self.fixed_axis(index)];
        axes.extend((0..shape.len()).map(|walker| self.whole_axis(walker)));
        self.view(array, &shape, &axes)
    }

    pub fn view_parts(&self, array: Value) -> Option<ViewParts> {
        let (op, args) = self.definition(array)?;
        ViewParts::of(op, args)
    }

    /// A view with this shape, given how it moves along each axis of `base`, which may be a view itself.
    pub fn view(&mut self, base: Value, shape: &[Value], axes: &[ViewAxis]) -> Value {
        let (op, args, ty) = self.compose_view(base, shape, axes);
        self.emit_one(op, &args, ty)
    }

    fn compose_view(&mut self, base: Value, shape: &[Value], axes: &[ViewAxis]) -> (Op, Vec<Value>, Type) {
        if let Some(inner) = self.view_parts(base) {
            let compose = |axis: &ViewAxis| {
                let Some(outer) = axis.walker.map(|walker| axes[usize::from(walker)]) else { return *axis };
                let skipped = self.mul(axis.step, outer.start);
                let start = self.add(axis.start, skipped);
                ViewAxis { start, step: self.mul(axis.step, outer.step), walker: outer.walker }
            };
            let composed: Vec<ViewAxis> = inner.axes.iter().map(compose).collect();
            return self.compose_view(inner.base, shape, &composed);
        }
        let layout = self.view_layout(base, shape, axes);
        let ty = ArrayType { dtype: self.dtype(base), rank: shape.len() as u8, layout };
        let mut args = [&[base], shape].concat();
        args.extend(axes.iter().flat_map(|axis| [axis.start, axis.step]));
        (Op::View(axes.iter().map(|axis| axis.walker).collect()), args, Type::Array(ty))
    }

    /// A view is contiguous if it walks the base's fastest axes in order, and all but the last of them in
    /// full.
    fn view_layout(&mut self, base: Value, shape: &[Value], axes: &[ViewAxis]) -> Layout {
        let is_long = |b: &Self, axis: usize| b.as_int(shape[axis]) != Some(1);
        let long: Vec<usize> = (0..shape.len()).filter(|&axis| is_long(self, axis)).collect();
        let mut fastest_first: Vec<usize> = (0..axes.len()).collect();
        match self.ty(base).array().layout {
            _ if long.is_empty() => return Layout::C,
            Layout::C => fastest_first.reverse(),
            Layout::F => {}
            Layout::Strided => return Layout::Strided,
        }
        let (mut walkers, mut has_gap) = (Vec::new(), false);
        for axis in fastest_first {
            let extent = self.dim(base, axis);
            match axes[axis].walker.map(usize::from).filter(|walker| long.contains(walker)) {
                Some(_) if has_gap || self.as_int(axes[axis].step) != Some(1) => return Layout::Strided,
                Some(walker) => {
                    walkers.push(walker);
                    has_gap = shape[walker] != extent;
                }
                None => has_gap |= self.as_int(extent) != Some(1),
            }
        }
        if walkers.iter().rev().eq(&long) {
            Layout::C
        } else if walkers == long {
            Layout::F
        } else {
            Layout::Strided
        }
    }

    /// The base's indices of the view's element at `indices`.
    pub fn through_view(&mut self, axes: &[ViewAxis], indices: &[Value]) -> Vec<Value> {
        let locate = |axis: &ViewAxis| match axis.walker {
            Some(walker) => {
                let distance = self.mul(axis.step, indices[usize::from(walker)]);
                self.add(axis.start, distance)
            }
            None => axis.start,
        };
        axes.iter().map(locate).collect()
    }

    /// Answers questions about shapes where they are known, and sends accesses through views to their bases.
    pub(super) fn simplify_array_op(&mut self, op: &Op, args: &[Value], types: &[Type]) -> Option<Values> {
        match op {
            Op::Dim(axis) => match self.definition(args[0])? {
                (Op::Alloc | Op::Generate(_), shape) | (Op::View(_), [_, shape @ ..]) => {
                    Some(smallvec![shape[usize::from(*axis)]])
                }
                (Op::Restride, [_, _, shape @ ..]) => Some(smallvec![shape[usize::from(*axis)]]),
                _ => None,
            },
            Op::Stride(axis) => {
                let ty = self.ty(args[0]).array();
                (ty.layout != Layout::Strided).then(|| {
                    let shape = self.shape(args[0]);
                    smallvec![self.dense_strides(ty, &shape)[usize::from(*axis)]]
                })
            }
            Op::Read | Op::Write | Op::Atomic(_) => {
                let view = self.view_parts(args[0])?;
                let (indices, element) = args[1..].split_at(view.shape.len());
                let indices = self.through_view(&view.axes, indices);
                Some(self.emit(op.clone(), &[&[view.base], &indices[..], element].concat(), types))
            }
            Op::View(_) => {
                let ViewParts { base, shape, axes } = ViewParts::of(op, args)?;
                if self.view_parts(base).is_some() {
                    return Some(smallvec![self.view(base, &shape, &axes)]);
                }
                let is_whole = (0..axes.len()).all(|axis| axes[axis] == self.whole_axis(axis));
                (is_whole && shape == self.shape(base)).then(|| smallvec![base])
            }
            _ => None,
        }
    }
}
