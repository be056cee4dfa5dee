//! Splits the arrays that go into and come out of containers and C functions.

use anyjit_ir::{Binary, ContainerOp, Op, Stmt, Type, Value};

use super::LowerArrays;
use crate::rewrite::Rewriter;

const GET: Op = Op::Container(ContainerOp::Get);
const SET: Op = Op::Container(ContainerOp::Set);

impl<'f> Rewriter<'f, LowerArrays<'_, 'f>> {
    pub(super) fn reach_outside(&mut self, stmt: &Stmt) {
        let part = |&arg: &Value| match self.pass.arrays.get(&arg) {
            Some(parts) if stmt.op == Op::Foreign => parts.pointer,
            Some(parts) => parts.buffer,
            None => self.get(arg),
        };
        let (args, types): (Vec<Value>, _) =
            (stmt.args.iter().map(part).collect(), self.phi_types(&stmt.results));
        let results = match (&stmt.op, &args[..]) {
            (get @ (&GET | Op::Container(ContainerOp::Peek)), &[handle, first, buffer]) => {
                let mut parts = vec![self.b.emit_one(get.clone(), &[handle, buffer], Type::Buffer)];
                self.b.effect(Op::Retain, &parts);
                for (at, &ty) in types[1..].iter().enumerate() {
                    let word = self.b.binary_with(Binary::Add, first, at as i64);
                    parts.push(self.b.emit_one(get.clone(), &[handle, word], ty));
                }
                parts
            }
            (&SET, &[handle, first, buffer, new]) => {
                let old = self.b.emit_one(GET, &[handle, buffer], Type::Buffer);
                self.b.effect(Op::Retain, &[new]);
                self.b.effect(SET, &[handle, buffer, new]);
                for (at, &part) in self.whole_values(&stmt.args[3..])[1..].iter().enumerate() {
                    let word = self.b.binary_with(Binary::Add, first, at as i64);
                    self.b.effect(SET, &[handle, word, part]);
                }
                return self.b.effect(Op::Release, &[old]);
            }
            (Op::Container(ContainerOp::Method(_)), &[handle, ..]) => {
                let mut words = vec![handle];
                for &arg in &stmt.args[1..] {
                    let has_buffer = self.old.ty(arg).is_array();
                    words.extend(&self.whole_values(&[arg])[usize::from(has_buffer)..]);
                }
                self.b.emit(stmt.op.clone(), &words, &types).to_vec()
            }
            (Op::Borrow, [address, shape @ ..]) => {
                [&self.b.emit(Op::Borrow, &[*address], &types[..2])[..], shape].concat()
            }
            (op, _) => self.b.emit(op.clone(), &args, &types).to_vec(),
        };
        self.bind_phis(&stmt.results, &results);
    }
}
