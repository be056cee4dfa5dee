//! Moves each region into a function of its own. Equal regions share one.

use anyjit_ir::{Block, Function, FunctionId, Module, Op, Place, Role, Stmt, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rewrite::Rewriter;

pub fn outline(module: &mut Module) {
    let mut outliner =
        Outliner { first: module.functions.len(), made: Vec::new(), known: FxHashMap::default() };
    for function in &mut module.functions {
        let mut body = std::mem::take(&mut function.body);
        body.each_block_mut(&mut |block| outliner.block(block, function));
        function.body = body;
    }
    module.functions.extend(outliner.made);
}

struct Outliner {
    first: usize,
    made: Vec<Function>,
    known: FxHashMap<String, FunctionId>,
}

impl Outliner {
    fn block(&mut self, block: &mut Block, function: &Function) {
        let binds = block.stmts.extract_if(.., |stmt| matches!(stmt.op, Op::Bind(_)));
        let binds: FxHashMap<Value, Stmt> = binds.map(|bind| (bind.results[0], bind)).collect();
        for stmt in block.stmts.iter_mut() {
            let Op::Region(place) = stmt.op else { continue };
            let mut captured = captured(stmt, function);
            captured.sort_by_key(|&value| !matches!(function.ty(value), Type::Pointer(_)));
            let id = self.function(
                &stmt.blocks[0],
                &captured,
                function,
                if place == Place::Device { Role::Kernel } else { Role::Task },
            );
            let mut accesses = Vec::new();
            for value in captured {
                match binds.get(&value) {
                    Some(Stmt { op: Op::Bind(access), args, .. }) => {
                        accesses.push(*access);
                        stmt.args.extend(args.iter().copied());
                    }
                    _ => stmt.args.push(value),
                }
            }
            stmt.op = if place == Place::Device { Op::Launch(id, accesses.into()) } else { Op::Spawn(id) };
            stmt.blocks.clear();
        }
    }

    fn function(&mut self, body: &Block, captured: &[Value], outer: &Function, role: Role) -> FunctionId {
        let mut r = Rewriter::new(outer, ());
        let mark = r.b.mark();
        let params = r.new_phis(&[&body.params[..], captured].concat());
        let exit = r.inline(body, None);
        let body = r.b.block(mark, params, exit);
        let function = r.b.finish(role, body, Vec::new());
        *self.known.entry(format!("{:?}", Unplaced(&function))).or_insert_with(|| {
            self.made.push(function);
            FunctionId((self.first + self.made.len() - 1) as u32)
        })
    }
}

/// The values from outside that a statement's block uses, in the order of their first use.
fn captured(region: &Stmt, function: &Function) -> Vec<Value> {
    let (mut seen, mut values) = (FxHashSet::default(), Vec::new());
    region.each_inner_value(&mut |value| _ = seen.insert(value));
    for stmt in &region.blocks[0].stmts {
        stmt.each_use(&mut |value| {
            values.extend((function.constant(value).is_none() && seen.insert(value)).then_some(value))
        });
    }
    values
}

/// All that decides a function's code, which leaves out where in the source it came from.
struct Unplaced<'f>(&'f Function);

impl std::fmt::Debug for Unplaced<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut sites = Vec::new();
        self.0.body.walk(&mut |stmt| sites.extend(if let Op::Index(site) = stmt.op { site } else { None }));
        let constants: Vec<_> = self.0.values.iter().filter_map(|value| value.constant).collect();
        write!(f, "{}{sites:?}{constants:?}", self.0)
    }
}
