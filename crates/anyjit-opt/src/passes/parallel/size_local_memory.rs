//! Lays out the local arrays whose sizes are not constants, in front of their kernel's launch.
//!
//! Each size must be pure arithmetic on the group's sizes and on values from outside the kernel, so that the host can
//! compute it. The arrays then lie one after another in a block of memory that the launch asks the driver for.

use anyjit_ir::{Binary, Function, Op, Service, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::definitions::Definitions;
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const UNKNOWN_SIZE: &str = "the shape of this local array is not known when the kernel is launched";
const WHAT_IS_KNOWN: &str = "compute it from constants, local sizes, and the kernel's numbers and shapes";
/// Each array begins at a multiple of this many bytes.
const ALIGNMENT: i64 = 16;
const WORD_BYTES: i64 = 8;

pub fn size_local_memory(function: &mut Function, context: &mut Context) {
    if function.body.any(&|stmt| stmt.op == Op::Local(None)) {
        let definitions = Definitions::of(function);
        *function = rewrite(
            function,
            SizeLocalMemory { definitions: &definitions, context, places: FxHashMap::default() },
        );
    }
}

struct SizeLocalMemory<'d, 'f> {
    definitions: &'d Definitions<'f>,
    context: &'d mut Context,
    /// The new count and offset of each old array.
    places: FxHashMap<Value, [Value; 2]>,
}

impl<'f> Pass<'f> for SizeLocalMemory<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op == Op::Groups {
            r.lay_out(stmt);
        }
        let Some(&place) = stmt.results.first().and_then(|array| r.pass.places.get(array)) else {
            return r.copy(stmt);
        };
        let array = r.b.emit_one(Op::Local(None), &place, r.old.ty(stmt.results[0]));
        r.set(stmt.results[0], array);
        Ok(())
    }
}

impl<'f> Rewriter<'f, SizeLocalMemory<'_, 'f>> {
    fn lay_out(&mut self, kernel: &'f Stmt) {
        let arrays = kernel.find_all(|stmt| stmt.op == Op::Local(None));
        let mut unknown = kernel.inner_values();
        for (size, &given) in kernel.group_params().sizes.into_iter().zip(&kernel.args[3..]) {
            let given = self.get(given);
            self.set(size, given);
            unknown.remove(&size);
        }
        let mut bytes = self.b.int(0);
        for array in &arrays {
            if !self.hoist(array.args[0], &mut unknown) {
                return self.pass.context.refuse(array.loc, UNKNOWN_SIZE, WHAT_IS_KNOWN);
            }
            let (count, offset) =
                (self.get(array.args[0]), self.b.binary_with(Binary::Div, bytes, WORD_BYTES));
            self.pass.places.insert(array.results[0], [count, offset]);
            let own =
                self.b.binary_with(Binary::Mul, count, self.old.ty(array.results[0]).dtype().bytes().into());
            let padded = self.b.binary_with(Binary::Add, own, ALIGNMENT - 1);
            let aligned = self.b.binary_with(Binary::And, padded, -ALIGNMENT);
            bytes = self.b.add(bytes, aligned);
        }
        if !arrays.is_empty() && !self.pass.context.device.is_host {
            self.b.service(Service::DeviceLocalBytes, &[bytes]);
        }
    }

    /// Computes one of a kernel's values in front of it, if that can be done.
    fn hoist(&mut self, value: Value, unknown: &mut FxHashSet<Value>) -> bool {
        if !unknown.contains(&value) {
            return true;
        }
        let Some(maker) = self.pass.definitions.maker(value).filter(|maker| maker.op.is_pure()) else {
            return false;
        };
        if !maker.args.iter().all(|&arg| self.hoist(arg, unknown)) {
            return false;
        }
        unknown.remove(&value);
        self.copy(maker).is_ok()
    }
}
