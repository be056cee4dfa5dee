//! Loads and stores, as LLVM instructions.

use anyjit_ir::{Atomic, DType, Stmt, Type, Value};

use super::pure::mangled;
use super::{Target, Writer, compute, line, memory_type};

impl<T: Target> Writer<'_, T> {
    pub fn load(&mut self, stmt: &Stmt) {
        let args = &stmt.args[..];
        let result = stmt.results[0];
        let mut address = self.element_address(args[0], args[1]);
        let dtype = self.dtype(result);
        let ty = self.shaped(result, memory_type(dtype));
        let mut load = match self.masked(stmt, result, args.get(2), ["load", "gather"]) {
            Some((name, mask)) => {
                let alignment = format!("i32 {}", dtype.bytes());
                self.call(&ty, &name, &[address, alignment, mask, format!("{ty} zeroinitializer")])
            }
            None => {
                if let Some(&condition) = args.get(2) {
                    // Any readable address will do, and saves a branch.
                    address = format!(
                        "ptr {}",
                        compute!(self, "select {}, {address}, ptr %call", self.typed(condition))
                    );
                }
                format!("load {ty}, {address}, align {}", self.alignment(result))
            }
        };
        if dtype == DType::Bool {
            load = format!("icmp ne {ty} {}, zeroinitializer", self.temporary(&load));
        }
        self.define(stmt, &load);
    }

    pub fn store(&mut self, stmt: &Stmt) {
        let args = &stmt.args[..];
        let bytes = self.dtype(stmt.args[0]).bytes();
        let address = self.element_address(args[0], args[1]);
        let value = self.for_memory(args[2]);
        match self.masked(stmt, args[2], args.get(3), ["store", "scatter"]) {
            Some((name, mask)) => {
                let call = self.call("void", &name, &[value, address, format!("i32 {bytes}"), mask]);
                self.push(&call);
            }
            None => line!(self, "store {value}, {address}, align {}", self.alignment(args[2])),
        }
    }

    /// On a device, a vector lies at a multiple of its whole size.
    fn alignment(&self, moved: Value) -> u32 {
        let lanes = self.function.ty(moved).lanes().filter(|_| !T::IS_HOST);
        self.dtype(moved).bytes() * lanes.map_or(1, u32::from)
    }

    /// The last instruction of an addition or a compare-and-swap.
    pub fn atomic(&mut self, op: Atomic, stmt: &Stmt, scope: &str) -> String {
        let address = self.element_address(stmt.args[0], stmt.args[1]);
        let ty = self.ty(stmt.results[0]);
        let operands: Vec<String> = stmt.args[2..].iter().map(|&operand| self.typed(operand)).collect();
        if op == Atomic::CompareExchange {
            let outcome =
                compute!(self, "cmpxchg {address}, {} {scope}monotonic monotonic", operands.join(", "));
            return format!("extractvalue {{ {ty}, i1 }} {outcome}, 0");
        }
        let name = if self.dtype(stmt.results[0]).is_float() { "fadd" } else { "add" };
        format!("atomicrmw {name} {address}, {} {scope}monotonic", operands[0])
    }

    /// The intrinsic and its mask, for a vector's access that has a condition or an index for each lane.
    fn masked(
        &mut self,
        stmt: &Stmt,
        vector: Value,
        condition: Option<&Value>,
        names: [&str; 2],
    ) -> Option<(String, String)> {
        let lanes = self.function.ty(vector).lanes()?;
        let is_scattered = self.function.ty(stmt.args[1]).lanes().is_some();
        let mask = match condition {
            Some(&condition) => self.typed(condition),
            None if is_scattered => {
                format!("<{lanes} x i1> {}", compute!(self, "freeze <{lanes} x i1> splat (i1 true)"))
            }
            None => return None,
        };
        let dtype = if self.dtype(vector) == DType::Bool { DType::U8 } else { self.dtype(vector) };
        let pointers = if is_scattered { format!("v{lanes}") } else { String::new() };
        let name = names[usize::from(is_scattered)];
        Some((format!("llvm.masked.{name}.{}.{pointers}p0", mangled(Type::Vector(dtype, lanes))), mask))
    }

    /// A typed value, with a boolean widened to a byte.
    pub fn for_memory(&mut self, value: Value) -> String {
        if self.function.ty(value) != self.function.ty(value).with_dtype(DType::Bool) {
            return self.typed(value);
        }
        let bytes = self.shaped(value, "i8");
        format!("{bytes} {}", compute!(self, "zext {} to {bytes}", self.typed(value)))
    }

    pub fn element_address(&mut self, pointer: Value, index: Value) -> String {
        // A vector's first lane may be masked off, and so lie outside the array.
        let element = memory_type(self.dtype(pointer));
        let inbounds = if T::IS_HOST { "" } else { " inbounds" };
        let address = compute!(
            self,
            "getelementptr{inbounds} {element}, {}, {}",
            self.typed(pointer),
            self.typed(index)
        );
        format!("{} {address}", self.shaped(index, &self.ty(pointer)))
    }
}
