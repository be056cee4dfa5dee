//! Changes to a module's list of functions.

use anyjit_ir::{CallInfo, Function, FunctionId, Module, Op};

use crate::analysis::call_graph::CallGraph;

/// Drops the functions that the entry does not reach, and numbers the rest again.
pub fn remove_unreachable(module: &mut Module) {
    let mut kept = CallGraph::of(module).post_order;
    kept.sort_unstable();
    let mut functions: Vec<Function> =
        kept.iter().map(|id| std::mem::take(&mut module.functions[id.index()])).collect();
    for function in &mut functions {
        function.body.each_block_mut(&mut |block| {
            for stmt in &mut block.stmts {
                if let Op::Call(CallInfo { callee, .. }) | Op::Elementary(_, callee) = &mut stmt.op {
                    *callee = FunctionId(kept.partition_point(|id| id < callee) as u32);
                }
            }
        });
    }
    module.functions = functions;
}
