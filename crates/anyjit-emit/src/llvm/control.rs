//! Structured control flow, as basic blocks and phis.

use anyjit_ir::{Block, Exit, Label, Stmt, Value};

use super::{Target, Writer, compute, line};

/// A path that reaches a block where paths meet.
pub struct Arrival {
    /// The label of the block that it comes from.
    from: String,
    values: Vec<String>,
}

/// A scope that is being written: the label of its end, and the breaks that go there.
pub struct OpenScope {
    end: String,
    arrivals: Vec<Arrival>,
}

impl<T: Target> Writer<'_, T> {
    /// Writes a block, and gives its arrival if it yields.
    pub fn block(&mut self, block: &Block) -> Option<Arrival> {
        for stmt in &block.stmts {
            self.stmt(stmt);
        }
        let arrival = self.arrival(block.exit.values());
        match &block.exit {
            Exit::Yield(_) => return Some(arrival),
            Exit::Break(label, _) => {
                let scope = self.scopes.get_mut(label).expect("the verifier has seen the scope");
                scope.arrivals.push(arrival);
                let end = scope.end.clone();
                line!(self, "br label %{end}");
            }
            _ => self.push("unreachable"),
        }
        None
    }

    pub(super) fn branch(&mut self, stmt: &Stmt) {
        let [if_true, if_false, end] = ["then", "else", "join"].map(|prefix| self.fresh(prefix));
        line!(self, "br {}, label %{if_true}, label %{if_false}", self.typed(stmt.args[0]));
        let mut arrivals = Vec::new();
        for (label, arm) in [if_true, if_false].iter().zip(&stmt.blocks) {
            self.begin(label);
            arrivals.extend(self.block_then(arm, &end));
        }
        self.join(&end, &stmt.results, &arrivals);
    }

    pub(super) fn scope(&mut self, stmt: &Stmt, label: Label) {
        let end = self.fresh("leave");
        self.scopes.insert(label, OpenScope { end: end.clone(), arrivals: Vec::new() });
        let last = self.block_then(stmt.body(), &end);
        let mut arrivals = self.scopes.remove(&label).expect("it was just added").arrivals;
        arrivals.extend(last);
        self.join(&end, &stmt.results, &arrivals);
    }

    pub(super) fn endless_loop(&mut self, stmt: &Stmt) {
        let [head, latch, end] = ["loop", "again", "done"].map(|prefix| self.fresh(prefix));
        let mut arrivals = vec![self.arrival(&stmt.args)];
        line!(self, "br label %{head}");
        if let Exit::Yield(next) = &stmt.body().exit {
            arrivals.push(Arrival { from: latch.clone(), values: self.names(next) });
        }
        self.join(&head, stmt.carried(), &arrivals);
        if self.block_then(stmt.body(), &latch).is_some() {
            self.begin(&latch);
            line!(self, "br label %{head}");
        }
        // Nothing comes here, but whatever follows needs a block.
        self.begin(&end);
    }

    /// The test is at the bottom, with a copy in front.
    pub(super) fn counted_loop(&mut self, stmt: &Stmt) {
        let [head, latch, end, next] = ["loop", "again", "done", "%next"].map(|prefix| self.fresh(prefix));
        let start = self.name(stmt.args[0]);
        let stop = self.name(stmt.args[1]);
        let mut arrivals = vec![self.arrival(stmt.initial())];
        let runs = compute!(self, "icmp slt i64 {start}, {stop}");
        line!(self, "br i1 {runs}, label %{head}, label %{end}");
        if let Exit::Yield(values) = &stmt.body().exit {
            arrivals.push(Arrival { from: latch.clone(), values: self.names(values) });
        }
        // The same two paths reach the head and the end, but only the head has the index.
        let with_index = |(arrival, index): (&Arrival, &String)| Arrival {
            from: arrival.from.clone(),
            values: [std::slice::from_ref(index), &arrival.values].concat(),
        };
        let at_head: Vec<Arrival> = arrivals.iter().zip([&start, &next]).map(with_index).collect();
        self.join(&head, &stmt.body().params, &at_head);
        if self.block_then(stmt.body(), &latch).is_some() {
            self.begin(&latch);
            line!(self, "{next} = add nsw i64 {}, 1", self.name(stmt.indices()[0]));
            let goes_on = compute!(self, "icmp slt i64 {next}, {stop}");
            line!(self, "br i1 {goes_on}, label %{head}, label %{end}");
        }
        self.join(&end, &stmt.results, &arrivals);
    }

    fn arrival(&self, values: &[Value]) -> Arrival {
        Arrival { from: self.here.clone(), values: self.names(values) }
    }

    fn block_then(&mut self, block: &Block, next: &str) -> Option<Arrival> {
        let arrival = self.block(block)?;
        line!(self, "br label %{next}");
        Some(arrival)
    }

    fn join(&mut self, label: &str, phis: &[Value], arrivals: &[Arrival]) {
        self.begin(label);
        for (at, &phi) in phis.iter().enumerate() {
            let inputs: Vec<String> = arrivals
                .iter()
                .map(|Arrival { from, values }| format!("[{}, %{from}]", values[at]))
                .collect();
            match inputs.is_empty() {
                true => line!(self, "{} = freeze {} undef", self.name(phi), self.ty(phi)),
                false => line!(self, "{} = phi {} {}", self.name(phi), self.ty(phi), inputs.join(", ")),
            }
        }
    }
}
