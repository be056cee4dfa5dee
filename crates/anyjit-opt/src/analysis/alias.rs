//! Which arrays may share memory. Arrays that can flow to one place are put in one *class*.

use anyjit_ir::{HANDLE, Op, Role, Type, Value};
use rustc_hash::FxHashMap;

use super::definitions::{Definitions, edges};

pub struct Aliases {
    classes: Vec<u32>,
}

impl Aliases {
    pub fn of(definitions: &Definitions) -> Self {
        let function = definitions.function;
        let is_array = |value: &&Value| function.ty(**value).is_array();
        let mut aliases = Self { classes: (0..function.values.len() as u32).collect() };
        let mut groups = FxHashMap::default();
        for (at, &param) in function.body.params.iter().enumerate().filter(|(_, param)| is_array(param)) {
            let group = if let Role::Entry { sharing } = &function.role { sharing[at] } else { 0 };
            aliases.unite(param, *groups.entry(group).or_insert(param));
        }
        for edge in edges(&function.body.stmts).iter().filter(|edge| is_array(&&edge.phi)) {
            aliases.unite(edge.input, edge.phi);
        }
        let mut borrowed = None;
        function.body.walk(&mut |stmt| match stmt.op {
            Op::View(_) | Op::Restride | Op::Bind(_) => aliases.unite(stmt.args[0], stmt.results[0]),
            // A container and all that it holds are of one class.
            Op::Container(_) => {
                let mut arrays = stmt.args.iter().chain(&stmt.results).filter(is_array);
                let first = arrays.next();
                arrays.for_each(|&other| aliases.unite(*first.unwrap_or(&other), other));
            }
            // Any argument's address may have been handed to this call, or be borrowed twice.
            Op::Borrow => {
                let borrowed = *borrowed.get_or_insert(stmt.results[0]);
                let others = function.body.params.iter().chain(&stmt.results).filter(is_array);
                others.for_each(|&other| aliases.unite(borrowed, other));
            }
            Op::Call(_) => {
                if let Some(&handle) = stmt.args.iter().find(|&&arg| function.ty(arg) == Type::Array(HANDLE))
                {
                    stmt.args.iter().filter(is_array).for_each(|&other| aliases.unite(handle, other));
                }
                for &result in stmt.results.iter().filter(is_array) {
                    stmt.args
                        .iter()
                        .chain(&stmt.results)
                        .filter(is_array)
                        .for_each(|&other| aliases.unite(result, other));
                }
            }
            _ => {}
        });
        aliases
    }

    pub fn class(&self, array: Value) -> u32 {
        let mut class = array.0;
        while self.classes[class as usize] != class {
            class = self.classes[class as usize];
        }
        class
    }

    fn unite(&mut self, a: Value, b: Value) {
        let (a, b) = (self.class(a), self.class(b));
        self.classes[a.max(b) as usize] = a.min(b);
    }

    /// For two arrays that are in use at once. It relies on values being numbered in order.
    pub fn may_overlap(&self, definitions: &Definitions, a: Value, b: Value) -> bool {
        let (a, b) = (definitions.root(a), definitions.root(b));
        let is_new = matches!(definitions.operation(a.max(b)), Some((Op::Alloc | Op::Generate(_), _)));
        a == b || (self.class(a) == self.class(b) && !is_new)
    }
}
