//! Calls from host code: to the runtime, to its other functions, and to C.

use anyjit_ir::{CallInfo, Stmt, Type, Value};

use super::Host;
use super::system::FOREIGN_PARAMETERS;
use crate::llvm::{Writer, compute, line};

impl Writer<'_, Host<'_>> {
    /// The instruction that calls one of the runtime's functions.
    pub(super) fn call_runtime(&mut self, result: &str, name: &str, args: &[String]) -> String {
        self.call(result, name, &[&["ptr %call".into()], args].concat())
    }

    /// Calls one of the runtime's functions that gives a status.
    pub(super) fn call_or_fail(&mut self, name: &str, args: &[String]) {
        let call = self.call_runtime("i32", name, args);
        self.go_on_after(&call, "failed");
    }

    pub(super) fn call_function(&mut self, CallInfo { callee, site, .. }: CallInfo, stmt: &Stmt) {
        self.target.words = self.target.words.max(stmt.results.len());
        let args = if self.is_nest(callee) {
            format!("{}, ptr %words", self.pass_words(&stmt.args)[0])
        } else {
            stmt.args
                .iter()
                .fold("ptr %limit, ptr %words".to_string(), |all, &arg| format!("{all}, {}", self.typed(arg)))
        };
        self.target.calls.extend(site.map(|site| (self.here.clone(), site)));
        let on_failure = if site.is_some() { "unwind" } else { "failed" };
        self.go_on_after(&format!("call i32 @f{}(ptr %call, {args})", callee.0), on_failure);
        self.load_words("%words", &stmt.results);
    }

    pub(super) fn foreign_call(&mut self, stmt: &Stmt) {
        let function = compute!(self, "inttoptr {} to ptr", self.typed(stmt.args[0]));
        // C widens a narrow integer as its type says.
        let operand = |&arg| match self.function.ty(arg) {
            Type::Scalar(dtype) if dtype.bytes() < 4 => {
                let extension = if dtype.is_signed() { "signext" } else { "zeroext" };
                format!("{} {extension} {}", self.ty(arg), self.name(arg))
            }
            _ => self.typed(arg),
        };
        let operands = stmt.args[1..].iter().map(operand).collect::<Vec<_>>().join(", ");
        let callee = format!("{FOREIGN_PARAMETERS} {function}({operands})");
        match stmt.results.first() {
            Some(&result) => self.define(stmt, &format!("call {}{callee}", self.ty(result))),
            None => line!(self, "call void{callee}"),
        }
    }

    /// A pointer from an address, and a buffer that counts nothing.
    pub(super) fn borrow(&mut self, stmt: &Stmt) {
        self.define(stmt, "inttoptr i64 0 to ptr");
        line!(self, "{} = inttoptr {} to ptr", self.name(stmt.results[1]), self.typed(stmt.args[0]));
    }

    /// Stores values in the function's own words, and gives their address and count as arguments.
    pub(super) fn pass_words(&mut self, values: &[Value]) -> [String; 2] {
        self.target.words = self.target.words.max(values.len());
        self.store_words("%words", values);
        ["ptr %words".into(), format!("i64 {}", values.len())]
    }

    pub(super) fn store_words(&mut self, words: &str, values: &[Value]) {
        for (at, &value) in values.iter().enumerate() {
            let address = compute!(self, "getelementptr i64, ptr {words}, i64 {at}");
            let value = self.for_memory(value);
            line!(self, "store {value}, ptr {address}");
        }
    }

    pub(super) fn load_words(&mut self, words: &str, values: &[Value]) {
        for (at, &value) in values.iter().enumerate() {
            let address = compute!(self, "getelementptr i64, ptr {words}, i64 {at}");
            let load = match self.function.ty(value) {
                Type::BOOL => format!("icmp ne i8 {}, 0", compute!(self, "load i8, ptr {address}")),
                _ => format!("load {}, ptr {address}", self.ty(value)),
            };
            line!(self, "{} = {load}", self.name(value));
        }
    }

    fn go_on_after(&mut self, call: &str, on_failure: &str) {
        let status = self.temporary(call);
        let succeeded = compute!(self, "icmp eq i32 {status}, 0");
        self.go_on_if(&succeeded, on_failure);
    }
}
