//! The host target, and its calls into the runtime.
//!
//! Every function takes the runtime's `Call` first, and returns 0, or 1 once a failure has been recorded
//! there. Values cross to and from the runtime in *words*: eight bytes each, with the value at the low end.
//!
//! - The entry is `anyjit_entry(call, arguments, results)`.
//! - A nest is called as the entry is.
//! - A task is `(call, arguments, start, stop)`.
//! - A callee is `(call, stack limit, results, arguments..)`, with its arguments in registers.

mod calls;
mod containers;
mod effects;
mod stack;
mod system;

use std::cmp::Reverse;

use anyjit_ir::{DType, Function, FunctionId, Module, Op, Role, Site, Stmt, Type, Value, Verified};

use self::stack::Stack;
use crate::is_kernel;
use crate::llvm::{Shared, Target, Writer, compute, line, scalar_type};

const LIKELY: &str = r#"!prof !{!"branch_weights", i32 100000, i32 1}"#;

/// LLVM takes more than linear time in a function's blocks.
const MAX_BRANCHING_INDICES: usize = 48;
/// Each module costs LLVM a fixed time, which fewer statements than this do not repay.
const MIN_PART_SIZE: usize = 60;

/// The LLVM text of some functions, which is compiled to an object of its own.
#[derive(Debug)]
pub struct HostModule {
    pub text: String,
    /// Whether its functions are worth optimising.
    pub is_hot: bool,
}

/// The hot functions in up to `parts` modules of about equal size, largest first, and then the cold ones in another.
pub fn host_modules(module: Verified, parts: usize) -> Vec<HostModule> {
    let module = module.module();
    let on_host: Vec<usize> =
        (0..module.functions.len()).filter(|&id| !is_kernel(&module.functions[id])).collect();
    let (cold, hot): (Vec<usize>, Vec<usize>) = on_host.iter().partition(|&&id| module.functions[id].is_cold);
    let mut modules = Vec::new();
    let hot_parts = balanced_parts(module, hot, parts).into_iter().map(|ids| (ids, true));
    for (ids, is_hot) in hot_parts.chain([(cold, false)]).filter(|(ids, _)| !ids.is_empty()) {
        let mut shared = Shared::default();
        let mut text = String::new();
        let mut others = String::new();
        for &id in &on_host {
            if ids.contains(&id) {
                text += &define(module, id, &module.functions[id], &mut shared);
            } else {
                others += &format!("declare hidden i32 @f{id}(...)\n");
            }
        }
        modules.push(HostModule { text: shared.finish(text + &others + &system::attributes()), is_hot });
    }
    modules
}

/// Gives each function, largest first, to the part that has the least so far.
fn balanced_parts(module: &Module, ids: Vec<usize>, most: usize) -> Vec<Vec<usize>> {
    let mut sized: Vec<(usize, usize)> =
        ids.into_iter().map(|id| (module.functions[id].body.size(), id)).collect();
    sized.sort_unstable_by_key(|&sized| Reverse(sized));
    let total: usize = sized.iter().map(|(size, _)| size).sum();
    let mut parts = vec![(0, Vec::new()); (total / MIN_PART_SIZE).clamp(1, most.max(1))];
    for (size, id) in sized {
        let (load, ids) = parts.iter_mut().min_by_key(|(load, _)| *load).expect("there is a part");
        *load += size;
        ids.push(id);
    }
    parts.sort_by_key(|&(load, _)| Reverse(load));
    parts.into_iter().map(|(_, ids)| ids).collect()
}

struct Host<'m> {
    module: &'m Module,
    /// The most words that any one statement passes.
    words: usize,
    /// The failures that share one block.
    failures: Vec<BriefFailure>,
    /// For each call that a failure may come back from, the label of its block and its site.
    calls: Vec<(String, Site)>,
    stack: Stack,
    /// Whether each checked index may have a block of its own for when it is negative.
    has_few_indices: bool,
    /// The alias classes of the pointers that go to kernels.
    launched_classes: Vec<u32>,
}

/// A failed check whose payload fits in two words.
struct BriefFailure {
    /// The label of the block that it comes from.
    from: String,
    /// The site, and then the words.
    operands: [String; 3],
}

fn define(module: &Module, id: usize, function: &Function, shared: &mut Shared) -> String {
    let mut checked_indices = 0;
    function.body.walk(&mut |stmt| checked_indices += usize::from(matches!(stmt.op, Op::Index(Some(_)))));
    let mut w = Writer::new(
        function,
        shared,
        Host {
            module,
            words: 2,
            failures: Vec::new(),
            calls: Vec::new(),
            stack: Stack::of(function),
            has_few_indices: !function.is_cold && checked_indices <= MAX_BRANCHING_INDICES,
            launched_classes: launched_classes(function),
        },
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

fn launched_classes(function: &Function) -> Vec<u32> {
    let mut classes = Vec::new();
    function.body.walk(&mut |stmt| {
        if let Op::Launch(..) = stmt.op {
            for &arg in &stmt.args {
                if let Type::Pointer(pointer) = function.ty(arg) {
                    classes.push(pointer.class);
                }
            }
        }
    });
    classes
}

impl Target for Host<'_> {
    const GLOBAL_POINTER: &'static str = "ptr";
    const IS_HOST: bool = true;

    fn stmt(w: &mut Writer<Self>, stmt: &Stmt) {
        let args = &stmt.args[..];
        match &stmt.op {
            Op::Check(Site::NO_MEMORY) => w.check_fit(args[0], args[1]),
            &Op::Check(site) => w.check(&w.name(args[0]), site, &args[1..]),
            &Op::Index(Some(site)) => w.checked_index(stmt, site),
            &Op::Print(site) => w.print(site, args),
            Op::Poll => w.poll(),
            Op::Fence => w.push("fence seq_cst"),
            &Op::Service(service) => w.service(stmt, service),
            &Op::SizeIfFits(dtype) => w.size_if_fits(stmt, dtype),
            &Op::Allocate(dtype) => w.allocate(stmt, dtype),
            Op::Retain => w.count("anyjit_retain", args[0]),
            Op::Release => w.count("anyjit_release", args[0]),
            &Op::Fetch(access) => w.fetch(access, args),
            Op::SyncArguments => w.call_or_fail("anyjit_sync_arguments", &[]),
            &Op::Spawn(task) => w.spawn(task, args),
            &Op::Launch(kernel, _) => w.launch(kernel, args),
            Op::Routine(name, _) => w.routine(name, args),
            &Op::Container(op) => w.container(op, stmt),
            Op::Foreign => w.foreign_call(stmt),
            Op::Borrow => w.borrow(stmt),
            &Op::Atomic(op) => {
                let instruction = w.atomic(op, stmt, "");
                w.define(stmt, &instruction);
            }
            &Op::Call(call) => w.call_function(call, stmt),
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

impl Writer<'_, Host<'_>> {
    /// `%attention` is the flag that a poll reads, and `%limit` the address that a callee's frame must stay
    /// above.
    fn prologue(&mut self) {
        self.push("%attention = load ptr, ptr %call");
        if self.function.role.is_callee() {
            let has_room = self.temporary("icmp ugt ptr %words, %limit");
            self.go_on_if(&has_room, "deep");
        } else if self
            .function
            .body
            .any(&|stmt| matches!(stmt.op, Op::Call(call) if !self.is_nest(call.callee)))
        {
            let call = self.call_runtime("ptr", "anyjit_stack_limit", &[]);
            line!(self, "%limit = {call}");
        }
    }

    fn is_nest(&self, id: FunctionId) -> bool {
        self.target.module.functions[id.index()].role == Role::Nest
    }

    /// Adds the slots, whose sizes are known only now, and the blocks where the function fails.
    fn epilogue(&mut self) {
        self.slots += &format!("  %words = alloca [{} x i64]\n", self.target.words);
        if self.target.stack.bytes > 0 {
            self.slots += &format!("  %stack = alloca [{} x i8], align 64\n", self.target.stack.bytes);
        }
        if self.function.role.is_callee() {
            self.begin("deep");
            let call = self.call_runtime("void", "anyjit_too_deep", &[]);
            line!(self, "{call}\n  br label %failed");
        }
        let failures = std::mem::take(&mut self.target.failures);
        if !failures.is_empty() {
            self.begin("fail");
            let operands = [(0, "i32"), (1, "i64"), (2, "i64")].map(|(at, ty)| {
                let input =
                    |BriefFailure { from, operands }: &BriefFailure| format!("[{}, %{from}]", operands[at]);
                let inputs: Vec<String> = failures.iter().map(input).collect();
                format!("{ty} {}", compute!(self, "phi {ty} {}", inputs.join(", ")))
            });
            let call = self.call_runtime("void", "anyjit_fail_briefly", &operands);
            line!(self, "{call} cold\n  br label %failed");
        }
        let calls = std::mem::take(&mut self.target.calls);
        if !calls.is_empty() {
            self.begin("unwind");
            let inputs: Vec<String> =
                calls.iter().map(|(from, site)| format!("[{}, %{from}]", site.0)).collect();
            let site = compute!(self, "phi i32 {}", inputs.join(", "));
            let call = self.call_runtime("void", "anyjit_unwind", &[format!("i32 {site}")]);
            line!(self, "{call} cold\n  br label %failed");
        }
        self.begin("failed");
        self.push("ret i32 1");
    }

    /// Goes to the block `otherwise` unless a condition holds, as it nearly always does.
    fn go_on_if(&mut self, holds: &str, otherwise: &str) {
        let next = self.fresh("ok");
        line!(self, "br i1 {holds}, label %{next}, label %{otherwise}, {LIKELY}");
        self.begin(&next);
    }
}
