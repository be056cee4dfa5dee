//! Splits each array into a buffer, a pointer, extents and strides, which reaches the loop level.
//!
//! Between functions and in phis an array travels as those values in that order. In a phi or as an argument of
//! the entry, one whose type says that it is contiguous travels without strides.

mod accesses;
mod outside;

use anyjit_ir::{
    Block, Compare, DType, Exit, Function, Layout, Op, PointerType, Role, Space, Stmt, Type, Value, Values,
    ViewParts,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::rewrite::{Flow, Pass, Rewriter};

pub fn lower_arrays(function: &mut Function) {
    let old = &*function;
    let definitions = Definitions::of(old);
    let mut depths = vec![0; old.values.len()];
    note_depths(&old.body, 0, &mut depths);
    let aliases = Aliases::of(&definitions);
    let mut spaces = FxHashMap::default();
    old.body.walk(&mut |stmt| {
        spaces.extend(space_of(&stmt.op).map(|space| (aliases.class(stmt.results[0]), space)))
    });
    let pass = LowerArrays {
        aliases,
        spaces,
        definitions: &definitions,
        depths,
        known_extents: old.known_extents(),
        arrays: FxHashMap::default(),
    };
    let mut r = Rewriter::new(old, pass);
    let mark = r.b.mark();
    let params = if old.role.is_callee() { r.new_whole_params() } else { r.new_phis(&old.body.params) };
    let exit = r.statements(&old.body.stmts).err().unwrap_or_else(|| match &old.body.exit {
        Exit::Yield(values) => Exit::Yield(r.whole_values(values)),
        other => other.clone(),
    });
    let body = r.b.block(mark, params, exit);
    let results = old.results.iter().flat_map(|&ty| split(ty.with_any_layout(), 0, Space::Global)).collect();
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

struct LowerArrays<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    /// How many loops are around each old value.
    depths: Vec<u32>,
    /// For each class that is not in global memory.
    spaces: FxHashMap<u32, Space>,
    known_extents: Vec<(Value, usize, i64)>,
    arrays: FxHashMap<Value, Parts>,
}

/// The new values of an old array.
#[derive(Clone)]
struct Parts {
    buffer: Value,
    pointer: Value,
    shape: Vec<Value>,
    strides: Vec<Value>,
}

/// The types of the values that one of this type travels as.
fn split(ty: Type, class: u32, space: Space) -> Vec<Type> {
    let Type::Array(array) = ty else { return vec![ty] };
    let pointer = Type::Pointer(PointerType { element: array.dtype.part(), space, class });
    // Only global memory has buffers. Elsewhere the pointer stands in for one.
    let buffer = if space == Space::Global { Type::Buffer } else { pointer };
    let sizes = array.rank() * if array.layout == Layout::Strided { 2 } else { 1 };
    [vec![buffer, pointer], vec![Type::INDEX; sizes]].concat()
}

impl LowerArrays<'_, '_> {
    /// A pointer's class is never 0, which stands for any.
    fn pointer_class(&self, array: Value) -> u32 {
        self.aliases.class(array) + 1
    }
}

impl<'f> Pass<'f> for LowerArrays<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let array = stmt.args.first().and_then(|arg| r.pass.arrays.get(arg)).cloned();
        let results = match (&stmt.op, array) {
            (Op::Alloc | Op::Slot(_) | Op::Local(_) | Op::View(_) | Op::Restride | Op::Bind(_), base) => {
                let parts = match base {
                    Some(base) => r.derive_array(stmt, base),
                    None => r.make_array(stmt),
                };
                r.pass.arrays.insert(stmt.results[0], parts);
                return Ok(());
            }
            (Op::Call(_) | Op::Print(_) | Op::Routine(..), _) => {
                let args = r.whole_values(&stmt.args);
                let results = r.b.emit(stmt.op.clone(), &args, &r.whole_types(&stmt.results));
                r.bind_whole(&stmt.results, &results);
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
                let (i, n) = (r.get(stmt.index()), r.get(stmt.extent()));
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
        let space = r.pass.spaces.get(&r.pass.aliases.class(phi)).copied().unwrap_or_default();
        split(r.old.ty(phi), r.pass.pointer_class(phi), space)
    }

    fn phi_inputs(r: &mut Rewriter<'f, Self>, input: Value, phi: Value) -> Values {
        let mut values: Values = r.whole_values(&[input]).into();
        values.truncate(Self::phi_types(r, phi).len());
        values
    }

    fn bind_phi(r: &mut Rewriter<'f, Self>, phi: Value, parts: &[Value]) {
        let Type::Array(ty) = r.old.ty(phi) else { return r.set(phi, parts[0]) };
        let (shape, strides) = parts[2..].split_at(ty.rank());
        let mut shape = shape.to_vec();
        if let Some(&(_, axis, extent)) = r.pass.known_extents.iter().find(|(param, ..)| *param == phi) {
            shape[axis] = r.b.int(extent);
        }
        let mut strides =
            if ty.layout == Layout::Strided { strides.to_vec() } else { r.b.dense_strides(ty, &shape) };
        // A vector that is passed in as strided really is so, but a part of a matrix may well have dense
        // rows.
        let is_argument =
            ty.rank == 1 && matches!(r.old.role, Role::Entry { .. }) && r.old.body.params.contains(&phi);
        if let Some(last) = strides
            .last_mut()
            .filter(|_| ty.layout == Layout::Strided && !ty.dtype.is_complex() && !is_argument)
        {
            *last = r.b.emit_one(Op::LikelyOne, &[*last], Type::INDEX);
        }
        r.pass.arrays.insert(phi, Parts { buffer: parts[0], pointer: parts[1], shape, strides });
    }
}

impl<'f> Rewriter<'f, LowerArrays<'_, 'f>> {
    /// Values with each array as all its parts, strides included.
    fn whole_values(&mut self, values: &[Value]) -> Vec<Value> {
        let whole = |&value: &Value| match self.pass.arrays.get(&value) {
            Some(parts) => [&[parts.buffer, parts.pointer][..], &parts.shape, &parts.strides].concat(),
            None => vec![self.get(value)],
        };
        values.iter().flat_map(whole).collect()
    }

    fn whole_types(&self, values: &[Value]) -> Vec<Type> {
        let whole = |&value: &Value| {
            split(self.old.ty(value).with_any_layout(), self.pass.pointer_class(value), Space::Global)
        };
        values.iter().flat_map(whole).collect()
    }

    fn bind_whole(&mut self, values: &[Value], mut parts: &[Value]) {
        for &value in values {
            let (own, rest) = parts.split_at(self.whole_types(&[value]).len());
            LowerArrays::bind_phi(self, value, own);
            parts = rest;
        }
    }

    fn new_whole_params(&mut self) -> Vec<Value> {
        let old = &self.old.body.params;
        let params: Vec<Value> = self.whole_types(old).into_iter().map(|ty| self.b.fresh(ty)).collect();
        self.bind_whole(old, &params);
        params
    }

    fn pointer_type(&self, array: Value, space: Space) -> Type {
        let element = self.old.ty(array).dtype().part();
        Type::Pointer(PointerType { element, space, class: self.pass.pointer_class(array) })
    }

    /// An array with memory of its own.
    fn make_array(&mut self, stmt: &Stmt) -> Parts {
        let ty = self.old.ty(stmt.results[0]).array();
        let space = space_of(&stmt.op).unwrap_or_default();
        let pointer_type = self.pointer_type(stmt.results[0], space);
        let (shape, buffer, pointer) = if let Op::Slot(size) | Op::Local(Some(size)) = stmt.op {
            let parts = size * ty.dtype.parts() as u32;
            let op = if space == Space::Local { Op::Local(Some(parts)) } else { Op::Slot(parts) };
            let pointer = self.b.emit_one(op, &[], pointer_type);
            (vec![self.b.int(size.into()); ty.rank()], pointer, pointer)
        } else if stmt.op == Op::Local(None) {
            let args = self.get_all(&stmt.args);
            let pointer = self.b.emit_one(Op::Local(None), &args, pointer_type);
            (vec![args[0]], pointer, pointer)
        } else {
            let shape = self.get_all(&stmt.args);
            let made = self.b.emit(Op::Allocate(ty.dtype), &shape, &[Type::Buffer, pointer_type]);
            (shape, made[0], made[1])
        };
        Parts { buffer, pointer, strides: self.b.dense_strides(ty, &shape), shape }
    }

    /// A `View`, a `Restride` or a `Bind`.
    fn derive_array(&mut self, stmt: &Stmt, base: Parts) -> Parts {
        let rank = self.old.ty(stmt.results[0]).array().rank();
        let Type::Pointer(PointerType { space, .. }) = self.b.ty(base.pointer) else {
            unreachable!("it is a pointer")
        };
        let pointer_type = self.pointer_type(stmt.results[0], space);
        let args = [&[base.pointer], &self.get_all(&stmt.args[1..])[..]].concat();
        let (offset, shape, strides) = match (&stmt.op, ViewParts::of(&stmt.op, &args)) {
            (_, Some(view)) => {
                let mut offset = self.b.int(0);
                let mut strides = vec![self.b.int(0); rank];
                for (axis, &stride) in view.axes.iter().zip(&base.strides) {
                    let skipped = self.b.mul(axis.start, stride);
                    offset = self.b.add(offset, skipped);
                    if let Some(walker) = axis.walker {
                        strides[usize::from(walker)] = self.b.mul(axis.step, stride);
                    }
                }
                (offset, view.shape, strides)
            }
            (Op::Restride, _) => (args[1], args[2..2 + rank].to_vec(), args[2 + rank..].to_vec()),
            _ => {
                let [low, high] = self.span_of(&base, stmt.array());
                let pointer = self.b.emit_one(
                    stmt.op.clone(),
                    &[base.pointer, base.buffer, low, high, args[1]],
                    pointer_type,
                );
                return Parts { pointer, ..base };
            }
        };
        let pointer = self.b.emit_one(Op::Offset, &[base.pointer, offset], pointer_type);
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
                let (start, end) = (self.b.max(a[0], b[0]), self.b.min(a[1], b[1]));
                return smallvec![self.b.compare(Compare::Lt, start, end)];
            }
            Op::Fetch(_) => {
                let [low, high] = self.span_of(array, stmt.args[0]);
                self.b.effect(stmt.op.clone(), &[array.buffer, low, high]);
            }
            Op::Retain | Op::Release => self.b.effect(stmt.op.clone(), &[array.buffer]),
            ref other => unreachable!("{other} does not take an array"),
        }
        Values::new()
    }
}
