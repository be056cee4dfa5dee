//! The host target, and its calls into the runtime.
//!
//! Every function takes the runtime's `Call` first, and returns 0, or 1 once a failure has been recorded
//! there. Values cross to and from the runtime in *words*: eight bytes each, with the value at the low end.
//!
//! - The entry is `anyjit_entry(call, arguments, results)`.
//! - A nest is called as the entry is.
//! - A task is `(call, arguments, start, stop)`.
//! - A callee is `(call, stack limit, results, arguments..)`, with its arguments in registers.

use anyjit_ir::{Access, DType, Function, FunctionId, Module, Op, Role, Site, Stmt, Type, Value, Verified};

use crate::is_kernel;
use crate::llvm::{Shared, Target, Writer, compute, line, scalar_type};
use crate::stack::Stack;

/// The size of an allocation's header, after which its elements begin.
pub(crate) const HEADER_BYTES: u32 = 64;
const ATTRIBUTES: &str =
    "attributes #0 = { nounwind \"prefer-vector-width\"=\"512\" \"min-legal-vector-width\"=\"512\" }\n";
const LIKELY: &str = r#"!prof !{!"branch_weights", i32 100000, i32 1}"#;

/// The LLVM text of the functions that are worth optimising, and of the rest. Either may be empty.
#[derive(Debug)]
pub struct HostModules {
    pub hot: String,
    pub cold: String,
}

pub fn host_modules(module: Verified) -> HostModules {
    let module = module.module();
    let [hot, cold] = [false, true].map(|is_cold| {
        let (mut shared, mut text, mut others) = (Shared::default(), String::new(), String::new());
        for (id, function) in module.functions.iter().enumerate().filter(|(_, each)| !is_kernel(each)) {
            match function.is_cold == is_cold {
                true => text += &define(module, id, function, &mut shared),
                false => others += &format!("declare hidden i32 @f{id}(...)\n"),
            }
        }
        if text.is_empty() { text } else { shared.finish(text + &others + ATTRIBUTES) }
    });
    HostModules { hot, cold }
}

pub(crate) struct Host<'m> {
    module: &'m Module,
    /// The most words that any one statement passes.
    words: usize,
    /// The failures that share one block: each one's origin, site and two words.
    failures: Vec<[String; 4]>,
    stack: Stack,
}

fn define(module: &Module, id: usize, function: &Function, shared: &mut Shared) -> String {
    let mut w = Writer::new(
        function,
        shared,
        Host { module, words: 2, failures: Vec::new(), stack: Stack::of(function) },
    );
    let params = &function.body.params[..];
    let header = match function.role {
        Role::Entry { .. } => {
            w.load_words("%arguments", params);
            "i32 @anyjit_entry(ptr %call, ptr %arguments, ptr %results)".into()
        }
        Role::Task => {
            w.load_words("%arguments", &params[2..]);
            format!(
                "hidden i32 @f{id}(ptr %call, ptr %arguments, {}, {})",
                w.typed(params[0]),
                w.typed(params[1])
            )
        }
        Role::Nest => {
            w.load_words("%arguments", params);
            format!("hidden i32 @f{id}(ptr %call, ptr %arguments, ptr %results)")
        }
        _ => {
            let params: String = params.iter().map(|&param| format!(", {}", w.typed(param))).collect();
            format!("hidden i32 @f{id}(ptr %call, ptr %limit, ptr %results{params})")
        }
    };
    w.prologue();
    if w.block(&function.body).is_some() {
        w.store_words("%results", function.body.exit.values());
        w.push("ret i32 0");
    }
    w.epilogue();
    w.finish(&format!("{header} #0"))
}

impl Target for Host<'_> {
    const GLOBAL_POINTER: &'static str = "ptr";
    const IS_HOST: bool = true;

    fn stmt(w: &mut Writer<Self>, stmt: &Stmt) {
        let args = &stmt.args[..];
        let typed = |w: &Writer<Self>, values: &[Value]| -> Vec<String> {
            values.iter().map(|&value| w.typed(value)).collect()
        };
        match &stmt.op {
            &Op::Check(site) => w.check(&w.name(args[0]), site, &args[1..]),
            &Op::Index(Some(site)) => {
                let index = w.wrap(args[0], args[1]);
                w.define(stmt, &index);
                let is_inside = compute!(w, "icmp ult {}, {}", w.typed(stmt.results[0]), w.name(args[1]));
                w.check(&is_inside, site, args);
            }
            Op::Print(site) => {
                let words = w.pass_words(args);
                w.call_or_fail("anyjit_print", &[&[format!("i32 {}", site.0)], &words[..]].concat());
            }
            Op::Poll => {
                let attention = w.temporary("load volatile i32, ptr %attention");
                let (is_quiet, [poll, next]) = (
                    compute!(w, "icmp eq i32 {attention}, 0"),
                    ["poll", "polled"].map(|prefix| w.fresh(prefix)),
                );
                line!(w, "br i1 {is_quiet}, label %{next}, label %{poll}, {LIKELY}");
                w.begin(&poll);
                w.call_or_fail("anyjit_poll", &[]);
                line!(w, "br label %{next}");
                w.begin(&next);
            }
            Op::Service(service) => {
                let operand = |at: usize| args.get(at).map_or("i64 0".into(), |&arg| w.typed(arg));
                let call = w.call_runtime(
                    "i64",
                    &format!("anyjit_{}", snake_case(&format!("{service:?}"))),
                    &[operand(0), operand(1)],
                );
                w.define(stmt, &call);
            }
            Op::Allocate(dtype) => {
                let words = w.pass_words(args);
                let call = w.call_runtime(
                    "noalias align 64 ptr",
                    "anyjit_allocate",
                    &[&words[..], &[format!("i64 {}", dtype.bytes())]].concat(),
                );
                w.define(stmt, &call);
                let buffer = w.typed(stmt.results[0]);
                let is_made = compute!(w, "icmp ne {buffer}, null");
                w.go_on_if(&is_made, "failed");
                line!(
                    w,
                    "{} = getelementptr inbounds i8, {buffer}, i64 {HEADER_BYTES}",
                    w.name(stmt.results[1])
                );
            }
            Op::Retain | Op::Release => {
                let call = w.call_runtime(
                    "void",
                    if stmt.op == Op::Retain { "anyjit_retain" } else { "anyjit_release" },
                    &typed(w, args),
                );
                w.push(&call);
            }
            &Op::Fetch(Access { writes, replaces, .. }) => {
                let flags = [writes, replaces].map(|flag| format!("i32 {}", u8::from(flag)));
                w.call_or_fail("anyjit_fetch", &[&typed(w, args)[..], &flags].concat());
            }
            Op::Spawn(task) => {
                let words = w.pass_words(&args[3..]);
                w.call_or_fail(
                    "anyjit_spawn",
                    &[&[format!("ptr @f{}", task.0), words[0].clone()], &typed(w, &args[..3])[..]].concat(),
                );
            }
            Op::Launch(kernel, _) => {
                let number = w.target.module.functions[..kernel.index()]
                    .iter()
                    .filter(|function| is_kernel(function))
                    .count();
                let words = w.pass_words(args);
                w.call_or_fail("anyjit_launch", &[&[format!("i64 {number}")], &words[..]].concat());
            }
            Op::Routine(name, _) => {
                let words = w.pass_words(args);
                w.call_or_fail(&format!("anyjit_{name}"), &words);
            }
            &Op::Container(op) => w.container(op, stmt),
            Op::Foreign => w.foreign_call(stmt),
            Op::Borrow => w.borrow(stmt),
            &Op::Atomic(op) => {
                let instruction = w.atomic(op, stmt, "");
                w.define(stmt, &instruction);
            }
            Op::Call(callee) => w.call_function(*callee, stmt),
            other => unreachable!("{other} is not a loop-level operation of the host"),
        }
    }

    fn slot(w: &mut Writer<Self>, slot: Value, count: u32) {
        match w.target.stack.offsets.get(&slot) {
            Some(offset) => line!(w, "{} = getelementptr i8, ptr %stack, i64 {offset}", w.name(slot)),
            None => w.alloca(slot, count),
        }
    }

    fn libm(w: &mut Writer<Self>, name: &str, dtype: DType, operands: &[String]) -> String {
        let call = w.call(
            scalar_type(dtype),
            &format!("{name}{}", if dtype == DType::F32 { "f" } else { "" }),
            operands,
        );
        format!("{call} nounwind willreturn memory(none)")
    }
}

fn snake_case(name: &str) -> String {
    let letter = |(at, letter): (usize, char)| {
        if letter.is_uppercase() && at > 0 { format!("_{letter}") } else { letter.into() }
    };
    name.chars().enumerate().map(letter).collect::<String>().to_lowercase()
}

impl Writer<'_, Host<'_>> {
    fn prologue(&mut self) {
        self.push("%attention = load ptr, ptr %call");
        if self.function.role == Role::Callee {
            let has_room = self.temporary("icmp ugt ptr %words, %limit");
            self.go_on_if(&has_room, "deep");
        } else if self.function.body.any(&|stmt| matches!(stmt.op, Op::Call(id) if !self.is_nest(id))) {
            let call = self.call_runtime("ptr", "anyjit_stack_limit", &[]);
            line!(self, "%limit = {call}");
        }
    }

    fn is_nest(&self, id: FunctionId) -> bool {
        self.target.module.functions[id.index()].role == Role::Nest
    }

    fn epilogue(&mut self) {
        self.slots += &format!("  %words = alloca [{} x i64]\n", self.target.words);
        if self.target.stack.bytes > 0 {
            self.slots += &format!("  %stack = alloca [{} x i8], align 64\n", self.target.stack.bytes);
        }
        if self.function.role == Role::Callee {
            self.begin("deep");
            let call = self.call_runtime("void", "anyjit_too_deep", &[]);
            line!(self, "{call}\n  br label %failed");
        }
        let failures = std::mem::take(&mut self.target.failures);
        if !failures.is_empty() {
            self.begin("fail");
            let operands = [(1, "i32"), (2, "i64"), (3, "i64")].map(|(at, ty)| {
                let inputs: Vec<String> =
                    failures.iter().map(|failure| format!("[{}, %{}]", failure[at], failure[0])).collect();
                format!("{ty} {}", compute!(self, "phi {ty} {}", inputs.join(", ")))
            });
            let call = self.call_runtime("void", "anyjit_fail_briefly", &operands);
            line!(self, "{call} cold\n  br label %failed");
        }
        self.begin("failed");
        self.push("ret i32 1");
    }

    pub fn go_on_if(&mut self, holds: &str, otherwise: &str) {
        let next = self.fresh("ok");
        line!(self, "br i1 {holds}, label %{next}, label %{otherwise}, {LIKELY}");
        self.begin(&next);
    }

    fn check(&mut self, holds: &str, site: Site, payload: &[Value]) {
        if payload.len() <= 2 && payload.iter().all(|&value| self.ty(value) == "i64") {
            let word = |at: usize| payload.get(at).map_or("0".into(), |&value| self.name(value));
            let failure = [self.here.clone(), site.0.to_string(), word(0), word(1)];
            self.target.failures.push(failure);
            return self.go_on_if(holds, "fail");
        }
        let [next, fail] = ["ok", "fail"].map(|prefix| self.fresh(prefix));
        line!(self, "br i1 {holds}, label %{next}, label %{fail}, {LIKELY}");
        self.begin(&fail);
        let words = self.pass_words(payload);
        let call =
            self.call_runtime("void", "anyjit_fail", &[&[format!("i32 {}", site.0)], &words[..]].concat());
        line!(self, "{call} cold\n  br label %failed");
        self.begin(&next);
    }

    pub fn call_runtime(&mut self, result: &str, name: &str, args: &[String]) -> String {
        self.call(result, name, &[&["ptr %call".into()], args].concat())
    }

    fn call_or_fail(&mut self, name: &str, args: &[String]) {
        let call = self.call_runtime("i32", name, args);
        self.go_on_after(&call);
    }

    fn go_on_after(&mut self, call: &str) {
        let status = self.temporary(call);
        let succeeded = compute!(self, "icmp eq i32 {status}, 0");
        self.go_on_if(&succeeded, "failed");
    }

    fn call_function(&mut self, callee: FunctionId, stmt: &Stmt) {
        self.target.words = self.target.words.max(stmt.results.len());
        let args = if self.is_nest(callee) {
            format!("{}, ptr %words", self.pass_words(&stmt.args)[0])
        } else {
            stmt.args
                .iter()
                .fold("ptr %limit, ptr %words".to_string(), |all, &arg| format!("{all}, {}", self.typed(arg)))
        };
        self.go_on_after(&format!("call i32 @f{}(ptr %call, {args})", callee.0));
        self.load_words("%words", &stmt.results);
    }

    /// Stores values in the function's own words, and gives their address and count as arguments.
    pub fn pass_words(&mut self, values: &[Value]) -> [String; 2] {
        self.target.words = self.target.words.max(values.len());
        self.store_words("%words", values);
        ["ptr %words".into(), format!("i64 {}", values.len())]
    }

    fn store_words(&mut self, words: &str, values: &[Value]) {
        for (at, &value) in values.iter().enumerate() {
            let (address, value) =
                (compute!(self, "getelementptr i64, ptr {words}, i64 {at}"), self.for_memory(value));
            line!(self, "store {value}, ptr {address}");
        }
    }

    fn load_words(&mut self, words: &str, values: &[Value]) {
        for (at, &value) in values.iter().enumerate() {
            let address = compute!(self, "getelementptr i64, ptr {words}, i64 {at}");
            let load = match self.function.ty(value) {
                Type::BOOL => format!("icmp ne i8 {}, 0", compute!(self, "load i8, ptr {address}")),
                _ => format!("load {}, ptr {address}", self.ty(value)),
            };
            line!(self, "{} = {load}", self.name(value));
        }
    }
}
