//! The OpenCL C target, for drivers that take no SPIR-V. Every value is a variable of the kernel.

mod expressions;

use std::fmt::Write;

use anyjit_ir::{Atomic, Block, Const, DType, Exit, Function, Id, Label, Op, Space, Stmt, Type, Value};
use rustc_hash::FxHashMap;

use crate::gpu::is_read_only;
use crate::{KERNEL_NAME, has_dynamic_local_memory};

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

/// LLVM splits no array into more variables than this.
const MAX_UNROLLED: u32 = 16;

pub fn source(kernel: &Function) -> String {
    let mut w =
        Writer { kernel, variables: String::new(), text: String::new(), scopes: FxHashMap::default() };
    let mut params = Vec::new();
    for &param in &kernel.body.params {
        let name = w.name(param);
        let ty = w.ty(param);
        match kernel.ty(param) {
            Type::Pointer(pointer) => {
                let promise = if is_read_only(kernel, pointer) { " restrict" } else { "" };
                params.push(format!("{ty}{promise} {name}, long {name}_offset"));
                w.line(format!("{name} += {name}_offset;"));
            }
            _ => params.push(format!("{ty} {name}")),
        }
    }
    if has_dynamic_local_memory(kernel) {
        params.push("__local ulong* dynamic_local".into());
    }
    w.block(&kernel.body, &[]);
    let Writer { variables, text, .. } = w;
    let is_used = |word: &str| [&params.concat(), &variables, &text].iter().any(|part| part.contains(word));
    let needed =
        [("double", "fp64"), ("atom_", "int64_base_atomics")].into_iter().filter(|(word, _)| is_used(word));
    let extension: String =
        needed.map(|(_, name)| format!("#pragma OPENCL EXTENSION cl_khr_{name} : enable\n")).collect();
    format!(
        "{extension}#pragma OPENCL FP_CONTRACT OFF\n\n__kernel void {KERNEL_NAME}({}) {{\n{variables}{text}}}\n",
        params.join(", ")
    )
}

struct Writer<'f> {
    kernel: &'f Function,
    /// The declarations, which all come first so that no `goto` passes one.
    variables: String,
    text: String,
    /// The results of each scope.
    scopes: FxHashMap<Label, &'f [Value]>,
}

fn type_name(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool | DType::U8 => "uchar",
        DType::I8 => "char",
        DType::I16 => "short",
        DType::I32 => "int",
        DType::I64 => "long",
        DType::U16 => "ushort",
        DType::U32 => "uint",
        DType::U64 => "ulong",
        DType::F32 | DType::C64 => "float",
        DType::F64 | DType::C128 => "double",
    }
}

fn space_name(space: Space) -> &'static str {
    match space {
        Space::Global => "__global",
        Space::Local => "__local",
        Space::Private => "__private",
    }
}

pub fn id_name(id: Id) -> &'static str {
    match id {
        Id::Global => "get_global_id",
        Id::Local => "get_local_id",
        Id::Group => "get_group_id",
    }
}

fn atomic_name(op: Atomic, dtype: DType) -> String {
    format!(
        "{}_{}",
        if dtype.bits() == 64 { "atom" } else { "atomic" },
        if op == Atomic::CompareExchange { "cmpxchg" } else { "add" }
    )
}

fn literal(constant: Const) -> String {
    match constant.dtype {
        DType::F32 => format!("as_float({:#x}u)", constant.raw()),
        DType::F64 => format!("as_double({:#x}ul)", constant.raw()),
        dtype => format!("(({}){:#x}ul)", type_name(dtype), constant.raw()),
    }
}

impl<'f> Writer<'f> {
    fn line(&mut self, line: String) {
        self.text.extend(["  ", &line, "\n"]);
    }

    fn name(&self, value: Value) -> String {
        self.kernel.constant(value).map_or_else(|| format!("v{}", value.0), literal)
    }

    fn ty(&self, value: Value) -> String {
        match self.kernel.ty(value) {
            Type::Pointer(pointer) => {
                format!("{} {}*", space_name(pointer.space), type_name(pointer.element))
            }
            Type::Vector(dtype, lanes) => format!("{}{lanes}", type_name(dtype)),
            ty => type_name(ty.dtype()).into(),
        }
    }

    /// The place that a load or a store moves this value from or to. A vector lies at a multiple of its whole size.
    fn accessed(&self, access: &Stmt, moved: Value) -> String {
        let [pointer, index] = [access.pointer(), access.offset()].map(|value| self.name(value));
        match (self.kernel.ty(access.pointer()), self.kernel.ty(moved)) {
            (Type::Pointer(memory), Type::Vector(..)) => {
                format!("*({} {}*)({pointer} + {index})", space_name(memory.space), self.ty(moved))
            }
            _ => format!("{pointer}[{index}]"),
        }
    }

    fn declare(&mut self, values: &[Value]) {
        for &value in values {
            let _ = writeln!(self.variables, "  {} v{};", self.ty(value), value.0);
        }
    }

    /// Assigns all at once, since one phi may feed another.
    fn pass(&mut self, values: &[Value], phis: &[Value]) {
        let pairs = || values.iter().zip(phis).enumerate();
        let reads: String = pairs()
            .map(|(at, (&value, &phi))| format!("{} t{at} = {}; ", self.ty(phi), self.name(value)))
            .collect();
        let writes: String = pairs().map(|(at, (_, phi))| format!("v{} = t{at}; ", phi.0)).collect();
        if !reads.is_empty() {
            self.line(format!("{{ {reads}{writes}}}"));
        }
    }

    /// PoCL miscompiles branches that lie between a barrier and a place where paths meet, so one that has a
    /// barrier ends with another.
    fn joining_block(&mut self, block: &'f Block, phis: &[Value]) {
        self.block(block, phis);
        if matches!(block.exit, Exit::Yield(_)) && block.any(&|stmt| stmt.op == Op::Barrier) {
            self.line(BARRIER.into());
        }
    }

    /// PoCL makes private variables of a local array whose indices are all constants, perhaps after unrolling.
    fn may_become_private(&self, array: &Stmt, count: u32) -> bool {
        let is_indexed_at_run_time = |stmt: &Stmt| {
            matches!(stmt.op, Op::Load | Op::Store | Op::Offset)
                && stmt.pointer() == array.results[0]
                && self.kernel.constant(stmt.offset()).is_none()
        };
        matches!(array.op, Op::Local(_))
            && (count <= MAX_UNROLLED || !self.kernel.body.any(&is_indexed_at_run_time))
    }

    fn block(&mut self, block: &'f Block, phis: &[Value]) {
        for stmt in &block.stmts {
            self.stmt(stmt);
        }
        match &block.exit {
            Exit::Yield(values) => self.pass(values, phis),
            Exit::Break(label, values) => {
                self.pass(values, self.scopes[label]);
                self.line(format!("goto leave{};", label.0));
            }
            _ => self.line("return;".into()),
        }
    }

    fn stmt(&mut self, stmt: &'f Stmt) {
        self.declare(&stmt.results);
        let args: Vec<String> = stmt.args.iter().map(|&arg| self.name(arg)).collect();
        match &stmt.op {
            Op::If => {
                for (opening, arm) in
                    [format!("if ({}) {{", args[0]), "} else {".into()].into_iter().zip(&stmt.blocks)
                {
                    self.line(opening);
                    self.joining_block(arm, &stmt.results);
                }
                self.line("}".into());
            }
            Op::Scope(label) => {
                self.scopes.insert(*label, &stmt.results);
                self.joining_block(stmt.body(), &stmt.results);
                self.line(format!("leave{}:;", label.0));
            }
            Op::Loop | Op::For(_) => {
                let carried = stmt.carried();
                self.declare(&stmt.body().params);
                self.pass(stmt.initial(), carried);
                self.line(match stmt.indices() {
                    [index] => format!("for (v{0} = {1}; v{0} < {2}; v{0}++) {{", index.0, args[0], args[1]),
                    _ => "for (;;) {".into(),
                });
                let mut after_barriers =
                    stmt.body().stmts.iter().rev().take_while(|inner| inner.op != Op::Barrier);
                if after_barriers.any(|inner| !inner.blocks.is_empty()) {
                    self.joining_block(stmt.body(), carried);
                } else {
                    self.block(stmt.body(), carried);
                }
                self.line("}".into());
                self.pass(carried, &stmt.results);
            }
            Op::Barrier => self.line(BARRIER.into()),
            Op::Fence => self.line("mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".into()),
            Op::Slot(count) | Op::Local(Some(count)) => {
                let space = if matches!(stmt.op, Op::Local(_)) { "__local " } else { "" };
                let slot = stmt.results[0].0;
                let element = type_name(self.kernel.ty(stmt.results[0]).dtype());
                let _ = writeln!(self.variables, "  {space}{element} slot{slot}[{count}];");
                let hidden_zero =
                    if self.may_become_private(stmt, *count) { " + (get_work_dim() >> 2)" } else { "" };
                self.line(format!("v{slot} = slot{slot}{hidden_zero};"));
            }
            Op::Store => self.line(format!("{} = {};", self.accessed(stmt, stmt.args[2]), args[2])),
            _ => {
                let expression = self.expression(stmt, &args);
                let target = stmt
                    .results
                    .first()
                    .map_or(String::new(), |&result| format!("v{} = ({})", result.0, self.ty(result)));
                self.line(format!("{target}({expression});"));
            }
        }
    }
}
