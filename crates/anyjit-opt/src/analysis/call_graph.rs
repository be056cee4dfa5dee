//! The call graph: which functions the entry reaches, and an order in which callees come first.

use anyjit_ir::{Function, FunctionId, Module};

pub struct CallGraph {
    /// The functions that the entry reaches. Each is after those that it calls, but for recursive ones.
    pub post_order: Vec<FunctionId>,
    /// For each function, how many statements call it.
    call_counts: Vec<usize>,
    /// Every cycle of calls goes through one of these.
    is_recursive: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Waiting,
    Active,
    Done,
}

impl CallGraph {
    pub fn of(module: &Module) -> Self {
        let count = module.functions.len();
        let mut graph =
            Self { post_order: Vec::new(), call_counts: vec![0; count], is_recursive: vec![false; count] };
        graph.visit(module, FunctionId(0), &mut vec![Visit::Waiting; count]);
        graph
    }

    fn visit(&mut self, module: &Module, id: FunctionId, visits: &mut [Visit]) {
        visits[id.index()] = Visit::Active;
        for callee in callees_of(&module.functions[id.index()]) {
            self.call_counts[callee.index()] += 1;
            match visits[callee.index()] {
                Visit::Waiting => self.visit(module, callee, visits),
                Visit::Active => self.is_recursive[callee.index()] = true,
                Visit::Done => {}
            }
        }
        visits[id.index()] = Visit::Done;
        self.post_order.push(id);
    }

    pub fn call_count(&self, id: FunctionId) -> usize {
        self.call_counts[id.index()]
    }

    pub fn is_recursive(&self, id: FunctionId) -> bool {
        self.is_recursive[id.index()]
    }
}

fn callees_of(function: &Function) -> Vec<FunctionId> {
    let mut callees = Vec::new();
    function.body.walk(&mut |stmt| callees.extend(stmt.op.callee()));
    callees
}
