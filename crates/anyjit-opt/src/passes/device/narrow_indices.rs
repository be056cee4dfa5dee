//! Gives a GPU's kernel a second version that works out its addresses in 32 bits, for when its arrays are small enough.
//!
//! A GPU multiplies 64-bit integers with several instructions, and keeps each in two registers. An access lies within
//! its array, so its offset fits if the array does. Sums and products that wrap on the way still end with the right bits.
//! It runs at the loop level.
//!
//! ```text
//! region { a[i * n + j] }    =>    if span(a) < 2^30 { region { a[int64(int32(i) * int32(n) + int32(j))] } }
//!                                  else { region { a[i * n + j] } }
//! ```

use std::collections::BTreeSet;

use anyjit_ir::{Binary, Compare, DType, Exit, Function, Op, Place, Stmt, Structured, Type, Value};
use rustc_hash::FxHashMap;

use super::addresses::Address;
use crate::analysis::definitions::Definitions;
use crate::context::Context;
use crate::passes::clean::{dce, licm_in_kernels};
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// An array has at most this many elements, and a constant that is added in 64 bits is less. Together they fit.
const MAX_SPAN: i64 = 1 << 30;
/// How many operations deep an offset is followed.
const MAX_DEPTH: u32 = 6;
/// With fewer products to narrow, a second version is not worth its compile time.
const MIN_PRODUCTS: usize = 2;

pub fn narrow_indices(function: &mut Function, context: &mut Context) {
    if !context.device.is_gpu {
        return;
    }
    let definitions = Definitions::of(function);
    if function.body.any(&|stmt| is_worth_narrowing(&definitions, stmt)) {
        *function = rewrite(function, NarrowIndices { definitions: &definitions, context, parameters: None });
        licm_in_kernels(function);
        dce(function);
    }
}

struct NarrowIndices<'d, 'f> {
    definitions: &'d Definitions<'f>,
    context: &'d mut Context,
    /// While the narrow version of a kernel is built: the low bits of the old values that it takes from outside.
    parameters: Option<FxHashMap<Value, Value>>,
}

impl<'f> Pass<'f> for NarrowIndices<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if r.pass.parameters.is_some()
            && let Some(address) = bounded_address(r.pass.definitions, stmt)
        {
            r.narrow_access(stmt, &address);
        } else if is_worth_narrowing(r.pass.definitions, stmt) {
            r.in_two_versions(stmt);
        } else {
            return r.copy(stmt);
        }
        Ok(())
    }
}

/// That of an access to memory whose size the host knows, or which is small.
fn bounded_address(definitions: &Definitions, stmt: &Stmt) -> Option<Address> {
    let is_bounded = |address: &Address| {
        matches!(definitions.operation(address.base), Some((Op::Bind(_) | Op::Local(_) | Op::Slot(_), _)))
    };
    matches!(stmt.op, Op::Load | Op::Store | Op::Atomic(_))
        .then(|| Address::of(definitions, stmt))
        .filter(is_bounded)
}

/// The operation and operands of a sum, a difference or a product, whose low bits depend only on theirs.
fn ring_operation(definitions: &Definitions, value: Value) -> Option<(Binary, [Value; 2])> {
    match definitions.operation(value)? {
        (&Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul), _), &[a, b]) => Some((op, [a, b])),
        _ => None,
    }
}

/// The values that a region's offsets are sums and products of, as far back as the first that come from outside it.
fn offsets_of(definitions: &Definitions, region: &Stmt) -> Vec<Value> {
    let accesses =
        region.find_all(|_| true).into_iter().filter_map(|stmt| bounded_address(definitions, stmt));
    let mut pending: Vec<Value> = accesses.flat_map(|address| address.terms).collect();
    let (inside, mut found) = (region.inner_values(), BTreeSet::new());
    while let Some(value) = pending.pop() {
        if found.insert(value) && inside.contains(&value) {
            pending.extend(ring_operation(definitions, value).into_iter().flat_map(|(_, operands)| operands));
        }
    }
    found.into_iter().collect()
}

/// A kernel that still has checks is a general version, and one with vectors shares each address among several elements.
fn is_worth_narrowing(definitions: &Definitions, region: &Stmt) -> bool {
    if region.op != Op::Region(Place::Device) || region.any(&|stmt| stmt.op.is_check() || stmt.op == Op::Pack)
    {
        return false;
    }
    let is_variable = |operand: &Value| definitions.function.constant(*operand).is_none();
    let inside = region.inner_values();
    let is_product = |value: &Value| match ring_operation(definitions, *value) {
        Some((Binary::Mul, operands)) => inside.contains(value) && operands.iter().all(is_variable),
        _ => false,
    };
    offsets_of(definitions, region).into_iter().filter(is_product).count() >= MIN_PRODUCTS
}

impl<'f> Rewriter<'f, NarrowIndices<'_, 'f>> {
    fn in_two_versions(&mut self, region: &'f Stmt) {
        self.pass.context.remark(region.loc, "32-bit indices, when its arrays have under 2**30 elements");
        let mut binds: Vec<&Stmt> = Vec::new();
        region.each_use(&mut |value| {
            let bind = self.pass.definitions.maker(value).filter(|maker| matches!(maker.op, Op::Bind(_)));
            binds.extend(bind.filter(|bind| !binds.iter().any(|known| known.is(bind))));
        });
        let mut fits = self.b.bool(true);
        for bind in &binds {
            let (low, high) = (self.get(bind.args[2]), self.get(bind.args[3]));
            let (bytes, element) = (self.b.sub(high, low), self.old.ty(bind.results[0]).dtype().bytes());
            let is_small = self.b.compare_with(Compare::Lt, bytes, MAX_SPAN * i64::from(element));
            fits = self.b.and(fits, is_small);
        }
        let bound: Vec<Value> = binds.iter().map(|bind| self.get(bind.results[0])).collect();
        self.branch(fits, &[], |r, truth| {
            r.pass.parameters = truth.then(|| r.narrow_parameters(region));
            // A launch takes its `Bind`s from its own block.
            let copied = binds.iter().copied().chain([region]).try_for_each(|stmt| r.copy(stmt));
            copied.err().unwrap_or(Exit::Yield(Vec::new()))
        });
        self.pass.parameters = None;
        binds.iter().zip(bound).for_each(|(bind, pointer)| self.set(bind.results[0], pointer));
    }

    /// The host cuts these short. If the kernel did, LLVM would widen the arithmetic again.
    fn narrow_parameters(&mut self, region: &Stmt) -> FxHashMap<Value, Value> {
        let inside = region.inner_values();
        let outside =
            offsets_of(self.pass.definitions, region).into_iter().filter(|value| !inside.contains(value));
        outside.map(|value| (value, self.narrowed(value, 0))).collect()
    }

    fn narrow_access(&mut self, access: &Stmt, address: &Address) {
        let mut offset = self.b.zero(DType::I32);
        for &term in &address.terms {
            let term = self.narrowed(term, MAX_DEPTH);
            offset = self.b.add(offset, term);
        }
        // A constant costs nothing in the instruction, and neighbouring accesses then share the rest.
        let mut constant = 0;
        if let Some((Op::Binary(Binary::Add, _), &[rest, last])) = self.b.definition(offset)
            && let Some(last) = self.b.as_int(last).filter(|last| last.abs() < MAX_SPAN)
        {
            (offset, constant) = (rest, last);
        }
        let (base, offset) = (self.get(address.base), self.b.cast(offset, DType::I64));
        let mut args =
            vec![self.b.emit_one(Op::Offset, &[base, offset], self.b.ty(base)), self.b.int(constant)];
        args.extend(self.get_all(&access.args[2..]));
        let types: Vec<Type> = self.phi_types(&access.results);
        let results = self.b.emit(access.op.clone(), &args, &types);
        self.set_all(&access.results, &results);
    }

    /// The low 32 bits of an old `int64`.
    fn narrowed(&mut self, value: Value, depth: u32) -> Value {
        if let Some(&parameter) = self.pass.parameters.as_ref().and_then(|known| known.get(&value)) {
            return parameter;
        }
        match ring_operation(self.pass.definitions, value) {
            Some((op, operands)) if depth > 0 => {
                let [a, b] = operands.map(|operand| self.narrowed(operand, depth - 1));
                self.b.binary(op, a, b)
            }
            _ => {
                let wide = self.get(value);
                self.b.cast(wide, DType::I32)
            }
        }
    }
}
