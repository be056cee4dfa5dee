//! Turns each `prange` loop into a grid, or objects that its iterations depend on each other.
//!
//! A carried value becomes a total. One that is replaced rather than folded gets two flags beside it:
//! whether this run has *set* it, and whether a NaN has *reset* it, so that what came before is lost.
//! An array that is only updated gets a copy for each of a few runs, and the copies are folded into it.

use anyjit_ir::{
    Atomic, Binary, Compare, Const, DType, Exit, Function, GridInfo, LoopInfo, Math, Op, Place, Service,
    Stmt, Structured, Type, Value, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::dependence::{Clash, Condition, Independence, analyse};
use crate::analysis::nest::Nest;
use crate::analysis::reductions::{Chain, Flows, Rule, Test};
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};
use crate::{Context, Objection, Remedy};

/// The most copies of an updated array, and the work that each element of a copy must be worth.
const MAX_COPIES: i64 = 64;
const MAX_DEVICE_COPIES: i64 = 4096;
const WORK_PER_COPIED_ELEMENT: i64 = 32;

pub fn parallelise(function: &mut Function, context: &mut Context) {
    if !function.body.any(&is_prange) {
        return;
    }
    let definitions = Definitions::of(function);
    let pass = Parallelise {
        aliases: Aliases::of(&definitions),
        definitions: &definitions,
        context,
        chains: Vec::new(),
        updates: FxHashSet::default(),
        flags: FxHashMap::default(),
        draws: None,
        atomics: FxHashMap::default(),
        is_on_device: false,
    };
    *function = rewrite(function, pass);
    crate::tidy(function);
}

fn is_prange(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::For(info) if info.place != Place::Serial)
}

struct Parallelise<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases,
    context: &'d mut Context,
    /// The rest is about the loop being copied.
    chains: Vec<Chain<'f>>,
    updates: FxHashSet<Value>,
    flags: FxHashMap<Value, [Value; 2]>,
    /// The random key, the iteration, and the array that counts its draws.
    draws: Option<[Value; 3]>,
    /// The reads and writes of the updates that are atomic.
    atomics: FxHashMap<*const Stmt, Binary>,
    is_on_device: bool,
}

impl<'f> Parallelise<'_, 'f> {
    fn flagged_chain(&self, value: Value) -> Option<&Chain<'f>> {
        self.chains.iter().find(|chain| is_flagged(chain.rule) && chain.values.contains(&value))
    }
}

fn is_flagged(rule: Rule) -> bool {
    matches!(rule, Rule::Last | Rule::Best(_))
}

impl<'f> Pass<'f> for Parallelise<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let result = stmt.results.first().copied().unwrap_or_default();
        let is_folded = |pass: &Self| {
            pass.updates.contains(&result) || pass.chains.iter().any(|chain| chain.values.contains(&result))
        };
        match (&stmt.op, r.pass.draws) {
            _ if is_prange(stmt) => return r.parallel_loop(stmt),
            (&Op::Binary(op, Math::Strict), _) if is_folded(&r.pass) => {
                return r.copy_as(stmt, Op::Binary(op, Math::Reassociate));
            }
            (Op::Select, _) if r.pass.flagged_chain(result).is_some() => {
                let condition = r.get(stmt.args[0]);
                let [a, b] = [1, 2].map(|arm| Self::phi_inputs(r, stmt.args[arm], result));
                let parts: Vec<Value> =
                    a.into_iter().zip(b).map(|(a, b)| r.b.select(condition, a, b)).collect();
                Self::bind_phi(r, result, &parts);
            }
            (Op::Read | Op::Write, _) if r.pass.atomics.contains_key(&std::ptr::from_ref(stmt)) => {
                r.update_atomically(stmt)
            }
            (&Op::For(info), None)
                if info.is_inner_prange && r.pass.is_on_device && r.is_plainly_parallel(stmt) =>
            {
                return r.copy_as(stmt, Op::For(LoopInfo { independent: true, ..info }));
            }
            (Op::Draw, Some([key, iteration, counter])) => {
                let draw = r.b.read(counter, &[])[0];
                let next = r.b.binary_with(Binary::Add, draw, 1);
                r.b.write(counter, &[], &[next]);
                r.set_all(&stmt.results, &[key, iteration, draw]);
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }

    fn phi_types(r: &Rewriter<'f, Self>, phi: Value) -> Vec<Type> {
        let flags = if r.pass.flagged_chain(phi).is_some() { 2 } else { 0 };
        [vec![r.old.ty(phi)], vec![Type::BOOL; flags]].concat()
    }

    fn phi_inputs(r: &mut Rewriter<'f, Self>, input: Value, phi: Value) -> Values {
        let value = r.get(input);
        let Some(chain) = r.pass.flagged_chain(phi) else { return smallvec![value] };
        let [set, reset] = match (chain.rule, chain.rivals.get(&phi)) {
            _ if chain.values.contains(&input) => r.pass.flags[&input],
            (Rule::Best(Test { taken_if: false, .. }), Some(rival)) => {
                let (was_reset, is_nan) = (r.pass.flags[rival][1], r.b.compare(Compare::Ne, value, value));
                [r.b.bool(true), r.b.or(was_reset, is_nan)]
            }
            _ => [r.b.bool(true), r.b.bool(false)],
        };
        smallvec![value, set, reset]
    }

    fn bind_phi(r: &mut Rewriter<'f, Self>, phi: Value, parts: &[Value]) {
        r.set(phi, parts[0]);
        if let &[_, set, reset] = parts {
            r.pass.flags.insert(phi, [set, reset]);
        }
    }
}

/// A loop that is being made into a grid.
struct Plan<'f> {
    stmt: &'f Stmt,
    start: Value,
    count: Value,
    identities: Vec<Value>,
    key: Option<Value>,
    info: GridInfo,
}

impl<'f> Rewriter<'f, Parallelise<'_, 'f>> {
    fn parallel_loop(&mut self, stmt: &'f Stmt) -> Flow {
        let (definitions, carried) = (self.pass.definitions, &stmt.blocks[0].params[1..]);
        let (nest, flows) = (Nest::of(definitions, stmt), Flows::of(definitions, stmt));
        let outcome = match flows.carried(carried) {
            _ if stmt.breaks_out() => {
                Err(Clash(stmt.loc, "a `break`, `return` or caught exception can leave it"))
            }
            Err(_) => Err(Clash(
                stmt.loc,
                "a variable carries a value to the next iteration, and is not a reduction",
            )),
            Ok(chains) => {
                analyse(&nest, &self.pass.aliases, &flows, stmt).map(|independence| (chains, independence))
            }
        };
        let (chains, mut independence) = match outcome {
            Ok(found) => found,
            Err(Clash(culprit, reason)) => {
                self.pass.context.objections.push(Objection {
                    remedy: Remedy::RunSerially,
                    locs: vec![stmt.loc],
                    culprit,
                    reason: reason.into(),
                });
                return self.copy_as(stmt, Op::For(LoopInfo::default()));
            }
        };
        self.pass.is_on_device = stmt.op.place() == Place::Device;
        let is_atomic = |&(array, _): &(Value, Rule)| {
            let dtype = self.old.ty(array).dtype();
            !dtype.is_complex()
                && (dtype.bytes() == 4 || dtype.bytes() == 8 && self.pass.context.device.atomics64)
        };
        // Copies for enough work-items would cost a device more than the work.
        if self.pass.is_on_device
            && independence.updated.iter().all(is_atomic)
            && let Some(scatters) = independence.scatters.take()
        {
            (self.pass.atomics, independence.updated) = (scatters, Vec::new());
        }
        let ordered = chains.iter().any(|chain| !matches!(chain.rule, Rule::Fold(_)));
        (self.pass.chains, self.pass.updates) = (chains, std::mem::take(&mut independence.updates));
        let plan = self.plan(
            stmt,
            GridInfo {
                rank: 1,
                place: stmt.op.place(),
                ordered,
                promised: independence.is_promised,
                ..GridInfo::default()
            },
        );
        let mut is_parallel = self.meets_conditions(&independence);
        let copies =
            (!independence.updated.is_empty()).then(|| self.count_copies(&nest, &plan, &independence));
        if let Some(copies) = copies {
            let is_worth_it = self.b.compare_with(Compare::Ne, copies, 1);
            is_parallel = self.b.and(is_parallel, is_worth_it);
        }
        let totals = self.branch(is_parallel, &self.b.types_of(&plan.identities), |r, truth| {
            let totals = match copies {
                _ if !truth => r.one_run(&plan),
                Some(copies) => r.runs_with_copies(&plan, copies, &independence.updated),
                None => r.grid(&plan, plan.count, plan.info, |r, iteration, totals| {
                    r.iteration(&plan, iteration, totals)
                }),
            };
            Exit::Yield(totals.to_vec())
        });
        let initial = self.phi_inputs(&stmt.args[2..], carried);
        let results = self.combine(&initial, &totals);
        self.set_all(&stmt.results, &results.iter().map(|parts| parts[0]).collect::<Vec<_>>());
        (self.pass.chains, self.pass.draws, self.pass.is_on_device) = (Vec::new(), None, false);
        self.pass.atomics.clear();
        Ok(())
    }

    /// The update starts from its identity, so what it would store is what it contributes.
    fn update_atomically(&mut self, access: &Stmt) {
        let (op, dtype) =
            (self.pass.atomics[&std::ptr::from_ref(access)], self.old.ty(access.args[0]).dtype());
        if let [old] = access.results[..] {
            let start = self.b.constant(identity(Rule::Fold(op), dtype));
            return self.set(old, start);
        }
        let args = self.get_all(&access.args);
        self.b.emit(Op::Atomic(Atomic::Combine(op)), &args, &[Type::Scalar(dtype)]);
    }

    fn is_plainly_parallel(&self, each: &'f Stmt) -> bool {
        let definitions = self.pass.definitions;
        let analysis =
            || analyse(&Nest::of(definitions, each), &self.pass.aliases, &Flows::of(definitions, each), each);
        each.results.is_empty()
            && !each.breaks_out()
            && analysis().is_ok_and(|found| found.updated.is_empty() && found.conditions.is_empty())
    }

    fn plan(&mut self, stmt: &'f Stmt, info: GridInfo) -> Plan<'f> {
        let (start, stop) = (self.get(stmt.args[0]), self.get(stmt.args[1]));
        let last = self.b.binary(Binary::Max, stop, start);
        let count = if self.b.as_int(start) == Some(0) { stop } else { self.b.sub(last, start) };
        let mut identities = Vec::new();
        for (at, &param) in stmt.blocks[0].params[1..].iter().enumerate() {
            let rule = self.pass.chains[at].rule;
            let rule = if rule == Rule::Product(at) { Rule::Fold(Binary::Mul) } else { rule };
            identities.push(self.b.constant(identity(rule, self.old.ty(param).dtype())));
            identities.extend(vec![self.b.bool(false); if is_flagged(rule) { 2 } else { 0 }]);
        }
        let key = stmt
            .any(&|inner| inner.op == Op::Draw)
            .then(|| self.b.emit_one(Op::Service(Service::RandomRegion), &[], Type::INDEX));
        Plan { stmt, start, count, identities, key, info }
    }

    fn meets_conditions(&mut self, independence: &Independence) -> Value {
        let mut all = self.b.bool(true);
        for condition in &independence.conditions {
            let holds = match condition {
                &Condition::Disjoint(a, b) => {
                    let arrays = self.get_all(&[a.min(b), a.max(b)]);
                    let overlap = self.b.emit_one(Op::Overlap, &arrays, Type::BOOL);
                    self.b.not(overlap)
                }
                Condition::Apart(array, axes) => {
                    axes.iter().fold(self.b.bool(false), |any, (axis, spans)| {
                        let (array, mut apart) = (self.get(*array), self.are_apart(&spans[0], &spans[1]));
                        for span in spans {
                            let (zero, extent) = (self.b.int(0), self.b.dim(array, *axis));
                            let (low, high) =
                                (self.evaluate(&span.low.value), self.evaluate(&span.high.value));
                            let (above, below) = (
                                self.b.compare(Compare::Le, zero, low),
                                self.b.compare(Compare::Lt, high, extent),
                            );
                            let is_in_range = self.b.and(above, below);
                            apart = self.b.and(apart, is_in_range);
                        }
                        self.b.or(any, apart)
                    })
                }
            };
            all = self.b.and(all, holds);
        }
        all
    }

    fn count_copies(&mut self, nest: &Nest<'_, 'f>, plan: &Plan, independence: &Independence) -> Value {
        let mut size = self.b.int(256);
        for &(array, _) in &independence.updated {
            let array = self.get(array);
            let shape = self.b.shape(array);
            let elements = self.b.product(&shape);
            size = self.b.add(size, elements);
        }
        let (work, price) = (
            self.work_of_loop(nest, plan.stmt),
            self.b.binary_with(Binary::Mul, size, WORK_PER_COPIED_ELEMENT),
        );
        let copies = self.b.binary(Binary::Div, work, price);
        let copies = self.b.binary(Binary::Min, copies, plan.count);
        let copies = self.b.binary_with(
            Binary::Min,
            copies,
            if self.pass.is_on_device { MAX_DEVICE_COPIES } else { MAX_COPIES },
        );
        self.b.binary_with(Binary::Max, copies, 1)
    }

    fn iteration(&mut self, plan: &Plan<'f>, iteration: Value, totals: &[Value]) -> Exit {
        let body = &plan.stmt.blocks[0];
        let index = self.b.add(plan.start, iteration);
        self.set(body.params[0], index);
        self.bind_phis(&body.params[1..], totals);
        self.pass.draws = plan.key.map(|key| {
            let counter =
                self.b.emit_one(Op::Slot(1), &[], Type::Array(anyjit_ir::ArrayType::dense(DType::I64, 0)));
            let zero = self.b.int(0);
            self.b.write(counter, &[], &[zero]);
            [key, iteration, counter]
        });
        self.inline(body, Some(&body.params[1..]))
    }

    fn grid(
        &mut self,
        plan: &Plan,
        extent: Value,
        info: GridInfo,
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Exit,
    ) -> Values {
        let mark = self.b.mark_loop();
        let params = [self.b.grid_indices(&[extent]), self.b.fresh_like(&plan.identities)].concat();
        let exit = body(self, params[0], &params[1..]);
        let mut blocks = vec![self.b.block(mark, params, exit)];
        if !plan.identities.is_empty() {
            let [a, b] = [(); 2].map(|()| self.b.fresh_like(&plan.identities));
            let exit = Exit::Yield(self.combine(&a, &b).concat());
            blocks.push(self.b.block(mark, [a, b].concat(), exit));
        }
        self.b.compound(
            Op::Grid(info),
            &[&[extent], &plan.identities[..]].concat(),
            blocks,
            &self.b.types_of(&plan.identities),
        )
    }

    fn run(&mut self, plan: &Plan<'f>, range: (Value, Value), totals: &[Value]) -> Exit {
        let totals = self.for_loop(LoopInfo::default(), range, totals, |r, iteration, totals| {
            r.iteration(plan, iteration, totals)
        });
        Exit::Yield(totals.to_vec())
    }

    /// All the iterations in order, on one worker of the loop's place.
    fn one_run(&mut self, plan: &Plan<'f>) -> Values {
        let (zero, one) = (self.b.int(0), self.b.int(1));
        self.grid(plan, one, GridInfo { coarse: true, ..plan.info }, |r, _, totals| {
            r.run(plan, (zero, plan.count), totals)
        })
    }

    fn runs_with_copies(&mut self, plan: &Plan<'f>, runs: Value, updated: &[(Value, Rule)]) -> Values {
        let arrays: Vec<(Value, Value)> = (updated.iter())
            .map(|&(old, _)| {
                let array = self.get(old);
                let shape = [vec![runs], self.b.shape(array)].concat();
                (array, self.b.alloc(self.b.dtype(array), &shape))
            })
            .collect();
        let length = self.b.div_ceil(plan.count, runs);
        let totals = self.grid(plan, runs, GridInfo { coarse: true, ..plan.info }, |r, run, totals| {
            for (&(old, rule), &(_, copies)) in updated.iter().zip(&arrays) {
                let (own, dtype) = (r.b.row(copies, run), r.b.dtype(copies));
                r.fill(own, GridInfo::default(), |r, _| {
                    Exit::Yield(vec![r.b.constant(identity(rule, dtype.part())); dtype.parts()])
                });
                r.set(old, own);
            }
            let range = r.run_bounds(run, length, plan.count);
            r.run(plan, range, totals)
        });
        for (&(old, rule), &(array, copies)) in updated.iter().zip(&arrays) {
            self.set(old, array);
            self.fill(array, GridInfo { place: plan.info.place, ..GridInfo::default() }, |r, indices| {
                let (zero, element) = (r.b.int(0), r.b.read(array, indices));
                let folded = r.for_loop(LoopInfo::default(), (zero, runs), &element, |r, run, element| {
                    let other = r.b.read(copies, &[&[run], indices].concat());
                    Exit::Yield(
                        element.iter().zip(other).map(|(&a, b)| r.combine_plainly(rule, a, b)).collect(),
                    )
                });
                Exit::Yield(folded.to_vec())
            });
        }
        totals
    }

    fn passes(&mut self, test: Test, rival: Value, candidate: Value) -> Value {
        let (a, b) = if test.is_candidate_first { (candidate, rival) } else { (rival, candidate) };
        let holds = self.b.compare(test.compare, a, b);
        if test.taken_if { holds } else { self.b.not(holds) }
    }

    fn combine_plainly(&mut self, rule: Rule, a: Value, b: Value) -> Value {
        match rule {
            Rule::Fold(op) => self.b.binary(op, a, b),
            Rule::Best(test) => {
                let takes = self.passes(test, a, b);
                self.b.select(takes, b, a)
            }
            _ => unreachable!("an array is only folded or compared"),
        }
    }

    /// The totals of an earlier run and a later one together, as the parts of each carried value.
    fn combine(&mut self, mut earlier: &[Value], mut later: &[Value]) -> Vec<Vec<Value>> {
        let rules: Vec<Rule> = self.pass.chains.iter().map(|chain| chain.rule).collect();
        let mut pairs = Vec::new();
        for &rule in &rules {
            let width = ..if is_flagged(rule) { 3 } else { 1 };
            pairs
                .push(earlier.split_off(width).zip(later.split_off(width)).expect("each rule has its parts"));
        }
        let combine = |at: usize| {
            let leader = if let Rule::Follows(leader) = rules[at] { leader } else { at };
            let takes = match (rules[leader], pairs[leader]) {
                (Rule::Product(first), _) => {
                    let [(x, a), (y, b)] =
                        [first, first + 1].map(|part| (pairs[part].0[0], pairs[part].1[0]));
                    let (op, a, b) = if at == first { (Binary::Sub, a, b) } else { (Binary::Add, b, a) };
                    let (left, right) = (self.b.mul(x, a), self.b.mul(y, b));
                    return vec![self.b.binary(op, left, right)];
                }
                (Rule::Last, (_, later)) => later[1],
                (Rule::Best(test), (earlier, later)) => {
                    let (passes, is_first) =
                        (self.passes(test, earlier[0], later[0]), self.b.not(earlier[1]));
                    let is_free = self.b.or(is_first, later[2]);
                    let wins = self.b.or(passes, is_free);
                    self.b.and(later[1], wins)
                }
                (rule, (a, b)) => return vec![self.combine_plainly(rule, a[0], b[0])],
            };
            let (a, b) = pairs[at];
            let value = self.b.select(takes, b[0], a[0]);
            [value].into_iter().chain(a[1..].iter().zip(&b[1..]).map(|(&a, &b)| self.b.or(a, b))).collect()
        };
        (0..rules.len()).map(combine).collect()
    }
}

fn identity(rule: Rule, dtype: DType) -> Const {
    let extreme = |is_lowest: bool| match dtype.is_float() {
        true => Const::float(dtype, if is_lowest { f64::NEG_INFINITY } else { f64::INFINITY }),
        false => Const::int(dtype, if is_lowest { dtype.limits().low } else { dtype.limits().high }),
    };
    match rule {
        Rule::Fold(Binary::Add) => Const::float(dtype, -0.0),
        Rule::Fold(Binary::Mul) => Const::int(dtype, 1),
        Rule::Fold(Binary::And) => Const::int(dtype, -1),
        Rule::Fold(op @ (Binary::Min | Binary::Max)) => extreme(op == Binary::Max),
        Rule::Best(test) => extreme(test.takes_greater()),
        _ => Const::int(dtype, 0),
    }
}
