//! Splits each array into a buffer, a pointer, extents and strides, which reaches the loop level.
//!
//! Between functions and in phis an array travels as those values in that order. One whose type says
//! that it is contiguous travels without strides.

use anyjit_ir::{
    ArrayType, Binary, Block, Compare, DType, Exit, Function, Layout, Op, PointerType, Space, Stmt, Type,
    Value, Values, ViewParts,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::rewrite::{Flow, Pass, Rewriter};

mod outside;

pub fn flatten(function: &mut Function) {
    let old = &*function;
    let (definitions, mut depths) = (Definitions::of(old), vec![0; old.values.len()]);
    note_depths(&old.body, 0, &mut depths);
    let (aliases, mut spaces) = (Aliases::of(&definitions), FxHashMap::default());
    old.body.walk(&mut |stmt| {
        spaces.extend(space_of(&stmt.op).map(|space| (aliases.class(stmt.results[0]), space)))
    });
    let pass = Flatten { aliases, spaces, definitions: &definitions, depths, arrays: FxHashMap::default() };
    let mut r = Rewriter::new(old, pass);
    let mark = r.b.mark();
    let params = r.new_phis(&old.body.params);
    let exit = r.statements(&old.body.stmts).err().unwrap_or_else(|| match &old.body.exit {
        Exit::Yield(values) => Exit::Yield(r.whole_values(values)),
        other => other.clone(),
    });
    let body = r.b.block(mark, params, exit);
    let results = old.results.iter().flat_map(|&ty| split(ty, 0, Space::Global)).collect();
    *function = r.b.finish(old.role.clone(), body, results);
}

fn space_of(op: &Op) -> Option<Space> {
    match op {
        Op::Slot(_) => Some(Space::Private),
        Op::Local(_) => Some(Space::Local),
        _ => None,
    }
}

fn note_depths(block: &Block, depth: u32, depths: &mut [u32]) {
    block.params.iter().for_each(|param| depths[param.index()] = depth);
    for stmt in &block.stmts {
        stmt.results.iter().for_each(|result| depths[result.index()] = depth);
        stmt.blocks.iter().for_each(|inner| note_depths(inner, depth + u32::from(stmt.op.repeats()), depths));
    }
}

struct Flatten<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases,
    /// How many loops are around each old value.
    depths: Vec<u32>,
    /// For each class that is not in global memory.
    spaces: FxHashMap<u32, Space>,
    arrays: FxHashMap<Value, Parts>,
}

#[derive(Clone)]
struct Parts {
    buffer: Value,
    pointer: Value,
    shape: Vec<Value>,
    strides: Vec<Value>,
}

fn split(ty: Type, class: u32, space: Space) -> Vec<Type> {
    let Type::Array(array) = ty else { return vec![ty] };
    let pointer = Type::Pointer(PointerType { element: array.dtype.part(), space, class });
    [
        vec![if space == Space::Global { Type::Buffer } else { pointer }, pointer],
        vec![Type::INDEX; array.rank() * if array.layout == Layout::Strided { 2 } else { 1 }],
    ]
    .concat()
}

impl<'f> Pass<'f> for Flatten<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let array = stmt.args.first().and_then(|arg| r.pass.arrays.get(arg)).cloned();
        let results = match (&stmt.op, array) {
            (Op::Alloc | Op::Slot(_) | Op::Local(_) | Op::View(_) | Op::Restride | Op::Bind(_), base) => {
                let parts = r.make_array(stmt, base);
                r.pass.arrays.insert(stmt.results[0], parts);
                return Ok(());
            }
            (Op::Call(_) | Op::Print(_) | Op::Routine(..), _) => {
                let args = r.whole_values(&stmt.args);
                let results = r.b.emit(stmt.op.clone(), &args, &r.phi_types(&stmt.results));
                r.bind_phis(&stmt.results, &results);
                return Ok(());
            }
            (Op::Container(_) | Op::Foreign | Op::Borrow, _) => {
                r.reach_outside(stmt);
                return Ok(());
            }
            (Op::Broadcast, _) => {
                let (n, m) = (r.get(stmt.args[0]), r.get(stmt.args[1]));
                let is_one = r.b.compare_with(Compare::Eq, n, 1);
                smallvec![r.b.select(is_one, m, n)]
            }
            (Op::Stretch, _) => {
                let (i, n) = (r.get(stmt.args[0]), r.get(stmt.args[1]));
                let moves = r.b.compare_with(Compare::Ne, n, 1);
                let step = r.b.cast(moves, DType::I64);
                let step = r.b.emit_one(Op::LikelyOne, &[step], Type::INDEX);
                smallvec![r.b.mul(i, step)]
            }
            (_, Some(array)) if stmt.blocks.is_empty() => r.use_array(stmt, &array),
            _ => return r.copy(stmt),
        };
        r.set_all(&stmt.results, &results);
        Ok(())
    }

    fn phi_types(r: &Rewriter<'f, Self>, phi: Value) -> Vec<Type> {
        let class = r.pass.aliases.class(phi);
        split(r.old.ty(phi), class + 1, r.pass.spaces.get(&class).copied().unwrap_or_default())
    }

    fn phi_inputs(r: &mut Rewriter<'f, Self>, input: Value, phi: Value) -> Values {
        let mut values: Values = r.whole_values(&[input]).into();
        values.truncate(Self::phi_types(r, phi).len());
        values
    }

    fn bind_phi(r: &mut Rewriter<'f, Self>, phi: Value, parts: &[Value]) {
        let Type::Array(ty) = r.old.ty(phi) else { return r.set(phi, parts[0]) };
        let (shape, strides) = parts[2..].split_at(ty.rank());
        let mut strides =
            if ty.layout == Layout::Strided { strides.to_vec() } else { r.b.dense_strides(ty, shape) };
        // A vector that is passed in as strided really is so, but a part of a matrix may well have dense rows.
        let is_argument = ty.rank == 1
            && matches!(r.old.role, anyjit_ir::Role::Entry { .. })
            && r.old.body.params.contains(&phi);
        if let Some(last) = strides
            .last_mut()
            .filter(|_| ty.layout == Layout::Strided && !ty.dtype.is_complex() && !is_argument)
        {
            *last = r.b.emit_one(Op::LikelyOne, &[*last], Type::INDEX);
        }
        r.pass
            .arrays
            .insert(phi, Parts { buffer: parts[0], pointer: parts[1], shape: shape.to_vec(), strides });
    }
}

impl<'f> Rewriter<'f, Flatten<'_, 'f>> {
    /// Values with each array as all its parts, strides included.
    fn whole_values(&mut self, values: &[Value]) -> Vec<Value> {
        let whole = |&value: &Value| match self.pass.arrays.get(&value) {
            Some(parts) => [&[parts.buffer, parts.pointer][..], &parts.shape, &parts.strides].concat(),
            None => vec![self.get(value)],
        };
        values.iter().flat_map(whole).collect()
    }

    fn make_array(&mut self, stmt: &Stmt, base: Option<Parts>) -> Parts {
        let ty: ArrayType = self.old.ty(stmt.results[0]).array();
        let mut pointer_type = PointerType {
            element: ty.dtype.part(),
            space: space_of(&stmt.op).unwrap_or_default(),
            class: self.pass.aliases.class(stmt.results[0]) + 1,
        };
        let Some(base) = base else {
            let (shape, made) = if let Op::Slot(size) | Op::Local(size) = stmt.op {
                let op = if pointer_type.space == Space::Local { Op::Local } else { Op::Slot };
                let pointer =
                    self.b.emit_one(op(size * ty.dtype.parts() as u32), &[], Type::Pointer(pointer_type));
                (vec![self.b.int(size.into()); ty.rank()], [pointer; 2])
            } else {
                let shape = self.get_all(&stmt.args);
                let made =
                    self.b.emit(Op::Allocate(ty.dtype), &shape, &[Type::Buffer, Type::Pointer(pointer_type)]);
                (shape, [made[0], made[1]])
            };
            return Parts {
                buffer: made[0],
                pointer: made[1],
                strides: self.b.dense_strides(ty, &shape),
                shape,
            };
        };
        if let Type::Pointer(own) = self.b.ty(base.pointer) {
            pointer_type.space = own.space;
        }
        let args = [&[base.pointer], &self.get_all(&stmt.args[1..])[..]].concat();
        let (offset, shape, strides) = match (&stmt.op, ViewParts::of(&stmt.op, &args)) {
            (_, Some(view)) => {
                let (mut offset, mut strides) = (self.b.int(0), vec![self.b.int(0); ty.rank()]);
                for (axis, &stride) in view.axes.iter().zip(&base.strides) {
                    let skipped = self.b.mul(axis.start, stride);
                    offset = self.b.add(offset, skipped);
                    axis.walker
                        .inspect(|&walker| strides[usize::from(walker)] = self.b.mul(axis.step, stride));
                }
                (offset, view.shape, strides)
            }
            (Op::Restride, _) => (args[1], args[2..2 + ty.rank()].to_vec(), args[2 + ty.rank()..].to_vec()),
            _ => {
                let [low, high] = self.span_of(&base, stmt.args[0]);
                let pointer = self.b.emit_one(
                    stmt.op.clone(),
                    &[base.pointer, base.buffer, low, high],
                    Type::Pointer(pointer_type),
                );
                return Parts { pointer, ..base };
            }
        };
        let pointer = self.b.emit_one(Op::Offset, &[base.pointer, offset], Type::Pointer(pointer_type));
        Parts { buffer: base.buffer, pointer, shape, strides }
    }

    fn use_array(&mut self, stmt: &Stmt, array: &Parts) -> Values {
        match stmt.op {
            Op::Dim(axis) => return smallvec![array.shape[usize::from(axis)]],
            Op::Stride(axis) => return smallvec![array.strides[usize::from(axis)]],
            Op::Read | Op::Write | Op::Atomic(_) => return self.access(stmt, array),
            Op::Overlap => {
                let other = self.pass.arrays[&stmt.args[1]].clone();
                let [a, b] = [(array, stmt.args[0]), (&other, stmt.args[1])]
                    .map(|(parts, old)| self.span_of(parts, old));
                let (start, end) =
                    (self.b.binary(Binary::Max, a[0], b[0]), self.b.binary(Binary::Min, a[1], b[1]));
                return smallvec![self.b.compare(Compare::Lt, start, end)];
            }
            Op::Fetch(_) => {
                let [low, high] = self.span_of(array, stmt.args[0]);
                self.b.effect(stmt.op.clone(), &[array.buffer, low, high]);
            }
            _ => self.b.effect(stmt.op.clone(), &[array.buffer]),
        }
        Values::new()
    }

    fn access(&mut self, stmt: &Stmt, array: &Parts) -> Values {
        let (indices, element) = stmt.args[1..].split_at(array.shape.len());
        let (element, mut terms) = (self.get_all(element), Vec::new());
        indices
            .iter()
            .zip(&array.strides)
            .for_each(|(&index, &stride)| self.add_terms(index, stride, &mut terms));
        // Each loop works out its own part of the address, and the innermost leaves one index for all its accesses.
        terms.sort_by_key(|&(depth, _)| depth);
        let (small, mut terms): (Vec<_>, Vec<_>) =
            terms.into_iter().map(|(_, term)| term).partition(|&term| self.b.as_const(term).is_some());
        let last = terms.pop().unwrap_or_else(|| self.b.int(0));
        let last = small.into_iter().fold(last, |sum, term| self.b.add(sum, term));
        let pointer = terms.into_iter().fold(array.pointer, |pointer, term| {
            self.b.emit_one(Op::Offset, &[pointer, term], self.b.ty(pointer))
        });
        if let Op::Atomic(_) = stmt.op {
            return self.b.emit(
                stmt.op.clone(),
                &[&[pointer, last], &element[..]].concat(),
                &[self.old.ty(stmt.results[0])],
            );
        }
        let mut results = Values::new();
        for part in 0..element.len().max(stmt.results.len()) {
            let at = self.b.binary_with(Binary::Add, last, part as i64);
            match element.get(part) {
                Some(&value) => self.b.effect(Op::Store, &[pointer, at, value]),
                None => results.push(self.b.emit_one(
                    Op::Load,
                    &[pointer, at],
                    Type::Scalar(self.b.dtype(pointer)),
                )),
            }
        }
        results
    }

    /// Lists an old index times a stride as a sum of terms, each with the depth of its loop.
    fn add_terms(&mut self, index: Value, stride: Value, terms: &mut Vec<(u32, Value)>) {
        let depth = |value: Value| self.pass.depths[value.index()];
        let is_dense = self.b.as_const(stride).is_some();
        match self.pass.definitions.operation(index) {
            Some((Op::Binary(Binary::Add, _), &[a, b]))
                if depth(a) != depth(b) && (is_dense || self.old.constant(b).is_none()) =>
            {
                [a, b].into_iter().for_each(|part| self.add_terms(part, stride, terms));
            }
            _ => {
                let (depth, index) = (depth(index), self.get(index));
                terms.push((depth, self.b.mul(index, stride)));
            }
        }
    }

    /// The addresses of an array's first byte and of the byte after its last. They are equal if it is empty.
    fn span_of(&mut self, array: &Parts, old: Value) -> [Value; 2] {
        let (dtype, b) = (self.old.ty(old).dtype(), &mut self.b);
        let (mut low, mut high, mut is_empty) = (b.int(0), b.int(dtype.parts() as i64), b.bool(false));
        for (&extent, &stride) in array.shape.iter().zip(&array.strides) {
            let (last, is_zero) =
                (b.binary_with(Binary::Add, extent, -1), b.compare_with(Compare::Le, extent, 0));
            let reach = b.mul(last, stride);
            let (back, forth) = (b.binary_with(Binary::Min, reach, 0), b.binary_with(Binary::Max, reach, 0));
            (low, high, is_empty) = (b.add(low, back), b.add(high, forth), b.or(is_empty, is_zero));
        }
        let (address, high) =
            (b.emit_one(Op::Address, &[array.pointer], Type::INDEX), b.select(is_empty, low, high));
        [low, high].map(|offset| {
            let bytes = b.binary_with(Binary::Mul, offset, dtype.part().bytes().into());
            b.add(address, bytes)
        })
    }
}
