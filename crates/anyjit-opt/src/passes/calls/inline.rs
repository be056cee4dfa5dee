//! Inlining: replaces a call with a copy of its callee's body, bottom-up over the call graph.
//!
//! The cost model takes a function's only call, since that adds no code. It also takes calls in loops whose callees
//! could then be fused or vectorised, the deepest first, until they have added as many statements as the budget
//! allows. A call that [cuts a masked integer](integers) is inlined at any cost.
//!
//! It runs first, while Python's integers are still exact, and drops the functions that nothing calls.
//!
//! ```text
//! def f(x): return x * x + 1
//! for i in range(n): a[i] = f(b[i])    =>    for i in range(n): a[i] = b[i] * b[i] + 1
//! ```

mod integers;

use std::cmp::Reverse;

use anyjit_ir::{Block, CallInfo, Function, FunctionId, MAX_OPERATIONS, Module, Op, Site, Stmt, StmtId};
use rustc_hash::FxHashSet;

use self::integers::IntegerFlow;
use crate::analysis::call_graph::CallGraph;
use crate::context::{Context, InlinedSites};
use crate::rewrite::{Flow, Pass, Rewriter, remove_unreachable, rewrite};

const TOO_LARGE: &str = "the function is too large once the calls that pass masked integers are inlined";
const MASK_SOONER: &str = "mask each integer before it is passed or returned";

pub fn inline(module: &mut Module, context: &mut Context) {
    if module.functions.len() == 1 {
        return;
    }
    let graph = CallGraph::of(module);
    // A recursive function is never inlined, so it has none.
    let mut flows: Vec<Option<IntegerFlow>> = module.functions.iter().map(|_| None).collect();
    let mut budget = context.inline_budget as usize;
    for &id in &graph.post_order {
        integers::drop_unused_arguments(&mut module.functions[id.index()], &flows);
        let mut function = &module.functions[id.index()];
        let mut chosen = FxHashSet::default();
        if context.inline_budget > 0 {
            chosen = profitable_calls(function, module, &graph, &mut budget);
        }
        // The calls in an inlined body have new uses, which may mask what they return.
        loop {
            chosen.extend(integers::calls_that_cut(function, &flows));
            if chosen.is_empty() {
                break;
            }
            let (callees, sites) = (&module.functions[..], &mut context.inlined_sites);
            let pass = Inline { callees, chosen: std::mem::take(&mut chosen), sites };
            module.functions[id.index()] = rewrite(function, pass);
            function = &module.functions[id.index()];
            if function.body.size() > MAX_OPERATIONS {
                return context.refuse(function.body.stmts[0].loc, TOO_LARGE, MASK_SOONER);
            }
        }
        if id.index() > 0 && !graph.is_recursive(id) {
            flows[id.index()] = Some(IntegerFlow::of(function, &flows));
        }
    }
    remove_unreachable(module);
}

fn profitable_calls(
    function: &Function,
    module: &Module,
    graph: &CallGraph,
    budget: &mut usize,
) -> FxHashSet<StmtId> {
    let mut calls = Vec::new();
    find_calls(&function.body, 0, &mut calls);
    calls.sort_by_key(|call| Reverse(call.loop_depth));
    let mut chosen = FxHashSet::default();
    for FoundCall { stmt, callee, loop_depth } in calls {
        if graph.is_recursive(callee) {
            continue;
        }
        let body = &module.functions[callee.index()].body;
        if graph.call_count(callee) == 1 {
            chosen.insert(stmt);
        } else if loop_depth > 0 && !body.any(&outweighs_a_call) && body.size() <= *budget {
            *budget -= body.size();
            chosen.insert(stmt);
        }
    }
    chosen
}

/// Whether a statement keeps the code around it from being fused or vectorised anyway.
fn outweighs_a_call(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::For(_) | Op::Loop | Op::Routine(..) | Op::Call(_) | Op::Service(_))
}

struct FoundCall {
    stmt: StmtId,
    callee: FunctionId,
    loop_depth: u32,
}

fn find_calls(block: &Block, loop_depth: u32, calls: &mut Vec<FoundCall>) {
    for stmt in &block.stmts {
        if let Op::Call(CallInfo { callee, .. }) = stmt.op {
            calls.push(FoundCall { stmt: stmt.id(), callee, loop_depth });
        }
        for inner in &stmt.blocks {
            find_calls(inner, loop_depth + u32::from(stmt.op.repeats()), calls);
        }
    }
}

struct Inline<'a> {
    callees: &'a [Function],
    chosen: FxHashSet<StmtId>,
    sites: &'a mut InlinedSites,
}

impl<'f> Pass<'f> for Inline<'_> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Op::Call(call) = stmt.op else { return r.copy(stmt) };
        if !r.pass.chosen.contains(&stmt.id()) {
            return r.copy(stmt);
        }
        let args = r.get_all(&stmt.args);
        let callee = &r.pass.callees[call.callee.index()];
        let mut copier = Rewriter::new(callee, JoinSites { call: call.site, sites: r.pass.sites });
        copier.b = std::mem::take(&mut r.b);
        let exit = copier.apply(&callee.body, &args);
        r.b = copier.b;
        r.finish_inline(stmt, exit)
    }
}

/// Copies a callee's body. No call will be there to add itself to a traceback, so each site takes it in now.
struct JoinSites<'a> {
    call: Option<Site>,
    sites: &'a mut InlinedSites,
}

impl<'f> Pass<'f> for JoinSites<'_> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let mut op = stmt.op.clone();
        if let (Some(site), Some(call)) = (op.site_mut(), r.pass.call) {
            *site = r.pass.sites.joined(*site, call);
        }
        r.copy_as(stmt, op)
    }
}
