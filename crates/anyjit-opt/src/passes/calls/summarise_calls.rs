//! Interprocedural mod/ref and alias analysis, whose results are kept in the IR for the passes that see one function.
//!
//! Going up the call graph, each call gets its callee's [`Summary`]. Going down, each callee learns which of its
//! parameters may share memory at any of its calls. A recursive function assumes the worst of itself.
//!
//! It runs after `inline`. No later pass makes two arrays share memory while both are in use.
//!
//! ```text
//! def f(out, x): out[:] = x + 1        def f(out, x): ...    # out and x never overlap
//! f(a, b)                        =>    f(a, b)               # writes only a
//! ```

use anyjit_ir::{Function, HANDLE, Module, Op, Role, Summary, Type, Value};
use rustc_hash::FxHashSet;

use crate::analysis::alias::Aliases;
use crate::analysis::call_graph::CallGraph;
use crate::analysis::definitions::Definitions;
use crate::context::Context;

pub fn summarise_calls(module: &mut Module, context: &mut Context) {
    let graph = CallGraph::of(module);
    let mut summaries = vec![Summary::UNKNOWN; module.functions.len()];
    for &id in &graph.post_order {
        let function = &mut module.functions[id.index()];
        function.each_call_mut(&mut |call| call.summary = summaries[call.callee.index()]);
        if function.role.is_callee() {
            // A summary tells the parameters apart, and each caller knows which of its arguments overlap.
            function.role = Role::Callee { sharing: (0..function.body.params.len() as u32).collect() };
            summaries[id.index()] = summary_of(function);
        }
    }
    for &id in graph.post_order.iter().rev() {
        if graph.is_recursive(id) {
            module.functions[id.index()].role = Role::Callee { sharing: Vec::new() };
        }
        for (callee, classes) in classes_at_calls(&module.functions[id.index()]) {
            if let Role::Callee { sharing } = &mut module.functions[callee].role {
                merge_groups(sharing, &classes);
            }
        }
    }
    let entry = &module.functions[0];
    let params = entry.body.params.iter().zip(written_parameters(entry));
    let arrays = params.filter(|&(&param, _)| entry.ty(param).is_array());
    context.written_arrays = arrays.map(|(_, is_written)| is_written).collect();
    context.changes_containers = changes_passed_containers(entry);
}

fn changes_passed_containers(entry: &Function) -> bool {
    let handles = || entry.body.params.iter().filter(|&&param| entry.ty(param) == Type::Array(HANDLE));
    if handles().next().is_none() {
        return false;
    }
    let definitions = Definitions::of(entry);
    let aliases = Aliases::of(&definitions);
    let passed: Vec<_> = handles().map(|&param| aliases.class(param)).collect();
    let is_passed =
        |&arg: &Value| entry.ty(arg) == Type::Array(HANDLE) && passed.contains(&aliases.class(arg));
    entry.body.any(&|stmt| match stmt.op {
        Op::Container(op) => op.changes() && is_passed(&stmt.args[0]),
        Op::Call(_) => stmt.args.iter().any(is_passed),
        _ => false,
    })
}

fn written_parameters(function: &Function) -> Vec<bool> {
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let mut written = FxHashSet::default();
    function.body.walk(&mut |stmt| written.extend(stmt.written().map(|arg| aliases.class(arg))));
    let is_written = |&param| function.ty(param).is_array() && written.contains(&aliases.class(param));
    function.body.params.iter().map(is_written).collect()
}

fn summary_of(function: &Function) -> Summary {
    let calls_c = function.body.any(&|stmt| match stmt.op {
        Op::Call(call) => call.summary.calls_c,
        _ => matches!(stmt.op, Op::Foreign | Op::Borrow),
    });
    if calls_c {
        return Summary::UNKNOWN;
    }
    let params = &function.body.params;
    let mut written = 0;
    for (at, is_written) in written_parameters(function).into_iter().enumerate() {
        // Changing a container is no write to its handle, but callers must take it for one.
        if is_written || function.ty(params[at]) == Type::Array(HANDLE) {
            written |= Summary::bit_of(at);
        }
    }
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let mut results = function.body.exit.values().iter().filter(|&&result| function.ty(result).is_array());
    let returns_argument =
        results.any(|&result| params.iter().any(|&param| aliases.class(param) == aliases.class(result)));
    Summary { written, returns_argument, calls_c }
}

/// For each call, its callee and the alias class of each argument that is an array.
fn classes_at_calls(function: &Function) -> Vec<(usize, Vec<Option<u32>>)> {
    if !function.body.any(&|stmt| matches!(stmt.op, Op::Call(_))) {
        return Vec::new();
    }
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let mut calls = Vec::new();
    function.body.walk(&mut |stmt| {
        if let Op::Call(call) = stmt.op {
            let classes =
                stmt.args.iter().map(|&arg| function.ty(arg).is_array().then(|| aliases.class(arg)));
            calls.push((call.callee.index(), classes.collect()));
        }
    });
    calls
}

/// Puts parameters in one group if their arguments are of one class.
fn merge_groups(sharing: &mut [u32], classes: &[Option<u32>]) {
    for at in 0..sharing.len() {
        let Some(first) = classes.iter().position(|class| class.is_some() && *class == classes[at]) else {
            continue;
        };
        let (kept, merged) = (sharing[first], sharing[at]);
        sharing.iter_mut().filter(|group| **group == merged).for_each(|group| *group = kept);
    }
}
