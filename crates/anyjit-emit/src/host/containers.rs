//! Containers and C functions, as the host's LLVM instructions.

use anyjit_ir::{ContainerOp, Stmt};

use crate::host::{HEADER_BYTES, Host};
use crate::llvm::{Writer, compute, line};

impl Writer<'_, Host<'_>> {
    pub fn container(&mut self, op: ContainerOp, stmt: &Stmt) {
        let args = &stmt.args[..];
        match op {
            ContainerOp::New => {
                let call = self.call_runtime("ptr", "anyjit_container_new", &[]);
                self.define(stmt, &call);
                let is_made = compute!(self, "icmp ne {}, null", self.typed(stmt.results[0]));
                self.go_on_if(&is_made, "failed");
                line!(
                    self,
                    "{} = getelementptr i8, {}, i64 0",
                    self.name(stmt.results[1]),
                    self.typed(stmt.results[0])
                );
            }
            ContainerOp::State | ContainerOp::SetState => {
                let field =
                    compute!(self, "getelementptr i8, {}, i64 {}", self.typed(args[0]), HEADER_BYTES + 16);
                match args.get(1) {
                    Some(&state) => line!(self, "store {}, ptr {field}", self.typed(state)),
                    None => self.define(stmt, &format!("load i64, ptr {field}")),
                }
            }
            ContainerOp::Length => {
                let field = compute!(self, "getelementptr i8, {}, i64 {HEADER_BYTES}", self.typed(args[0]));
                self.define(stmt, &format!("load i64, ptr {field}"));
            }
            ContainerOp::Get | ContainerOp::Set => {
                let field =
                    compute!(self, "getelementptr i8, {}, i64 {}", self.typed(args[0]), HEADER_BYTES + 8);
                let words = compute!(self, "load ptr, ptr {field}");
                let word = compute!(self, "getelementptr i64, ptr {words}, {}", self.typed(args[1]));
                match args.get(2) {
                    Some(&value) => line!(self, "store {}, ptr {word}", self.typed(value)),
                    None => self.define(stmt, &format!("load {}, ptr {word}", self.ty(stmt.results[0]))),
                }
            }
            ContainerOp::Ask(name) | ContainerOp::Change(name) => {
                let operands = [&[self.typed(args[0])], &self.pass_words(&args[1..])[..]].concat();
                let call = self.call_runtime("i64", &format!("anyjit_container_{name}"), &operands);
                self.define(stmt, &call);
                if op == ContainerOp::Change(name) {
                    let succeeded = compute!(self, "icmp ne {}, {}", self.typed(stmt.results[0]), i64::MIN);
                    self.go_on_if(&succeeded, "failed");
                }
            }
        }
    }

    pub fn foreign_call(&mut self, stmt: &Stmt) {
        let function = compute!(self, "inttoptr {} to ptr", self.typed(stmt.args[0]));
        // C widens a narrow integer as its type says.
        let operand = |&arg| match self.function.ty(arg) {
            anyjit_ir::Type::Scalar(dtype) if dtype.bytes() < 4 => {
                let extension = if dtype.is_signed() { "signext" } else { "zeroext" };
                format!("{} {extension} {}", self.ty(arg), self.name(arg))
            }
            _ => self.typed(arg),
        };
        let operands = stmt.args[1..].iter().map(operand).collect::<Vec<_>>().join(", ");
        match stmt.results.first() {
            Some(&result) => self.define(stmt, &format!("call {} {function}({operands})", self.ty(result))),
            None => line!(self, "call void {function}({operands})"),
        }
    }

    /// A pointer from an address, and a buffer that counts nothing.
    pub fn borrow(&mut self, stmt: &Stmt) {
        self.define(stmt, "inttoptr i64 0 to ptr");
        line!(self, "{} = inttoptr {} to ptr", self.name(stmt.results[1]), self.typed(stmt.args[0]));
    }
}
