//! Which variables may still be read where paths meet. Only those need one type there.

use std::collections::BTreeSet;

use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{ExceptHandler, Expr, Stmt};
use ruff_text_size::{Ranged, TextSize};
use rustc_hash::FxHashMap;

use crate::syntax::code::Names;

type Slots = BTreeSet<usize>;

/// For each compound statement, by its position, the variables that it assigns and that are read later,
/// and those that it would change if they were lists.
#[derive(Default)]
pub(crate) struct Liveness(FxHashMap<TextSize, (Changed, Changed)>);

#[derive(Default)]
pub(crate) struct Changed {
    pub after: Vec<usize>,
    /// Those needed by the next iteration or the handlers.
    pub within: Vec<usize>,
}

impl Liveness {
    pub fn of(body: &[Stmt], slots: &FxHashMap<&str, usize>, captured: &[&str]) -> Self {
        let mut analysis =
            Analysis { slots, always: Slots::new(), jumps: Vec::new(), result: Self::default() };
        analysis.always = analysis.slots_of(captured);
        analysis.body(body, Slots::new());
        analysis.result
    }

    pub fn at(&self, stmt: &impl Ranged) -> &(Changed, Changed) {
        &self.0[&stmt.start()]
    }
}

struct Analysis<'a> {
    slots: &'a FxHashMap<&'a str, usize>,
    /// Live everywhere: what closures capture, and inside a `try` what its handlers read.
    always: Slots,
    /// What is live after a `break` and after a `continue`, for each enclosing loop.
    jumps: Vec<(Slots, Slots)>,
    result: Liveness,
}

impl Analysis<'_> {
    fn slots_of(&self, names: &[&str]) -> Slots {
        names.iter().filter_map(|name| self.slots.get(name).copied()).collect()
    }

    fn names(&self, expr: &Expr) -> (Slots, Slots) {
        let mut names = Names::default();
        names.visit_expr(expr);
        (self.slots_of(&names.loaded), self.slots_of(&names.stored))
    }

    fn body(&mut self, body: &[Stmt], after: Slots) -> Slots {
        body.iter().rev().fold(after, |live, stmt| self.stmt(stmt, live))
    }

    /// Takes what is live after a statement to what is live before it.
    fn stmt(&mut self, stmt: &Stmt, after: Slots) -> Slots {
        let mut names = Names::default();
        names.visit_stmt(stmt);
        let loaded = self.slots_of(&names.loaded);
        let stored = self.slots_of(&names.stored);
        let (before, within) = match stmt {
            Stmt::If(branch) => {
                let mut otherwise = after.clone();
                for clause in branch.elif_else_clauses.iter().rev() {
                    let taken = self.body(&clause.body, after.clone());
                    otherwise = match &clause.test {
                        Some(test) => &(&taken | &otherwise) | &self.names(test).0,
                        None => taken,
                    };
                }
                let taken = self.body(&branch.body, after.clone());
                (&(&taken | &otherwise) | &self.names(&branch.test).0, Slots::new())
            }
            Stmt::For(each) => {
                // A generator expression reads its variables anew for each item.
                let each_turn =
                    if each.iter.is_generator_expr() { self.names(&each.iter).0 } else { Slots::new() };
                let head = self.repeat(&each.target, &each.body, &each.orelse, &after, &each_turn);
                (&head | &self.names(&each.iter).0, head)
            }
            Stmt::While(repeat) => {
                let head = self.repeat(&repeat.test, &repeat.body, &repeat.orelse, &after, &Slots::new());
                (head.clone(), head)
            }
            Stmt::Try(attempt) => {
                let handlers =
                    attempt.handlers.iter().map(|ExceptHandler::ExceptHandler(clause)| &clause.body[..]);
                let bodies =
                    [&attempt.body[..], &attempt.orelse, &attempt.finalbody].into_iter().chain(handlers);
                self.left_anywhere(bodies, &after | &loaded)
            }
            Stmt::With(with) => self.left_anywhere([&with.body[..]], &after | &loaded),
            Stmt::Match(choice) => {
                let mut live = &after | &loaded;
                for case in &choice.cases {
                    live.extend(self.body(&case.body, after.clone()));
                }
                (live.clone(), live)
            }
            Stmt::Break(_) => return self.jumps.last().map_or(after, |jump| jump.0.clone()),
            Stmt::Continue(_) => return self.jumps.last().map_or(after, |jump| jump.1.clone()),
            Stmt::Return(_) | Stmt::Raise(_) => return loaded,
            Stmt::Assign(_) | Stmt::FunctionDef(_) => return &(&after - &stored) | &loaded,
            Stmt::AnnAssign(assign) if assign.value.is_some() => return &(&after - &stored) | &loaded,
            Stmt::Expr(_) if !names.yields.is_empty() => {
                let kept =
                    Changed { after: (&after | &self.always).into_iter().collect(), within: Vec::new() };
                self.result.0.insert(stmt.start(), (kept, Changed::default()));
                return &after | &loaded;
            }
            _ => return &after | &loaded,
        };
        let [assigned, touched] = [stored, self.slots_of(&names.touched)].map(|slots| {
            let [after, within] =
                [&after, &within].map(|live| (&(live | &self.always) & &slots).into_iter().collect());
            Changed { after, within }
        });
        self.result.0.insert(stmt.start(), (assigned, touched));
        before
    }

    /// What is live in blocks that an exception may leave at any point, for code that reads `everything`.
    fn left_anywhere<'b>(
        &mut self,
        bodies: impl IntoIterator<Item = &'b [Stmt]>,
        everything: Slots,
    ) -> (Slots, Slots) {
        let outer = self.always.clone();
        self.always.extend(&everything);
        if let Some((broken, next)) = self.jumps.last() {
            self.always.extend(broken | next);
        }
        for body in bodies {
            self.body(body, everything.clone());
        }
        let live = std::mem::replace(&mut self.always, outer);
        (live.clone(), live)
    }

    /// What is live at the head of a loop whose header is a `for` target or a `while` test.
    fn repeat(
        &mut self,
        header: &Expr,
        body: &[Stmt],
        orelse: &[Stmt],
        after: &Slots,
        each_turn: &Slots,
    ) -> Slots {
        let (loaded, stored) = self.names(header);
        let mut head = &self.body(orelse, after.clone()) | &(&loaded | each_turn);
        loop {
            self.jumps.push((after.clone(), head.clone()));
            let entry = &self.body(body, head.clone()) - &stored;
            self.jumps.pop();
            if entry.is_subset(&head) {
                return head;
            }
            head.extend(entry);
        }
    }
}
