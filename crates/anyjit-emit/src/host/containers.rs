//! Lists, dicts, sets and generators. Items are read and written in line, and the runtime does the rest.

use anyjit_ir::{ContainerOp, Stmt};

use super::Host;
use crate::layout::{ADDRESS, LENGTH, STATE};
use crate::llvm::{Writer, compute, line};

/// What a method that changes a container gives when it has failed.
const FAILED: i64 = i64::MIN;

impl Writer<'_, Host<'_>> {
    pub(super) fn container(&mut self, op: ContainerOp, stmt: &Stmt) {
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
            ContainerOp::Null => {
                for &result in &stmt.results {
                    line!(self, "{} = getelementptr i8, ptr null, i64 0", self.name(result));
                }
            }
            ContainerOp::Peek => self.peek(stmt),
            ContainerOp::State | ContainerOp::SetState => {
                let field = compute!(self, "getelementptr i8, {}, i64 {STATE}", self.typed(args[0]));
                match args.get(1) {
                    Some(&state) => line!(self, "store {}, ptr {field}", self.typed(state)),
                    None => self.define(stmt, &format!("load i64, ptr {field}")),
                }
            }
            ContainerOp::Length => {
                let field = compute!(self, "getelementptr i8, {}, i64 {LENGTH}", self.typed(args[0]));
                self.define(stmt, &format!("load i64, ptr {field}"));
            }
            ContainerOp::Get | ContainerOp::GetField | ContainerOp::Set | ContainerOp::SetField => {
                let field = compute!(self, "getelementptr i8, {}, i64 {ADDRESS}", self.typed(args[0]));
                let words = compute!(self, "load ptr, ptr {field}");
                let word = compute!(self, "getelementptr i64, ptr {words}, {}", self.typed(args[1]));
                match args.get(2) {
                    Some(&value) => line!(self, "store {}, ptr {word}", self.typed(value)),
                    None => self.define(stmt, &format!("load {}, ptr {word}", self.ty(stmt.results[0]))),
                }
            }
            ContainerOp::Method(name) => {
                let operands = [&[self.typed(args[0])], &self.pass_words(&args[1..])[..]].concat();
                let call = self.call_runtime("i64", &format!("anyjit_container_{name}"), &operands);
                self.define(stmt, &call);
                if op.changes() {
                    let succeeded = compute!(self, "icmp ne {}, {FAILED}", self.typed(stmt.results[0]));
                    self.go_on_if(&succeeded, "failed");
                }
            }
        }
    }

    /// For a null handle it loads from the call, which is always there, and drops what it finds.
    fn peek(&mut self, stmt: &Stmt) {
        let handle = self.typed(stmt.args[0]);
        let ty = self.ty(stmt.results[0]);
        let is_null = compute!(self, "icmp eq {handle}, null");
        let field = compute!(self, "getelementptr i8, {handle}, i64 {ADDRESS}");
        let field = compute!(self, "select i1 {is_null}, ptr %call, ptr {field}");
        let words = compute!(self, "load ptr, ptr {field}");
        let word = compute!(self, "getelementptr i64, ptr {words}, {}", self.typed(stmt.args[1]));
        let word = compute!(self, "select i1 {is_null}, ptr %call, ptr {word}");
        let value = compute!(self, "load {ty}, ptr {word}");
        self.define(stmt, &format!("select i1 {is_null}, {ty} zeroinitializer, {ty} {value}"));
    }
}
