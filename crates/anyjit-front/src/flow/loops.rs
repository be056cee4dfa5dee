//! Loops. The types of the variables that a loop carries are found by running its body until they settle.

use std::rc::Rc;

use anyjit_ir::{self as ir, Binary, Exit, LoopInfo, Op, Place, Value};
use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{Stmt, StmtFor, StmtWhile};
use ruff_text_size::TextRange;

use super::iterables::step_of;
use crate::evaluator::{Evaluator, Jumps, Outcome, Stop};
use crate::flow::joins::{Joined, Opening, Path};
use crate::syntax::code::Names;
use crate::syntax::liveness::Changed;
use crate::unions::Carrier;
use crate::value::Val;

/// Each attempt widens a type, and chains of variables that feed each other are short.
const MAX_ATTEMPTS: usize = 32;

pub(crate) enum Jump {
    Break,
    Continue,
}

impl<'a> Evaluator<'a> {
    pub fn for_statement(&mut self, stmt: &'a StmtFor) -> Outcome<()> {
        let (iterable, sieve) = self.loop_source(&stmt.iter)?;
        let lists = self.iterators.lists_under(&iterable);
        let (iterable, changed) = (self.iterable(iterable)?, &self.changed_by(stmt));
        if let Some(list) =
            self.list_changed_under(stmt, &lists).filter(|_| !iterable.is_instance("builtins.range"))
        {
            return self.refuse_unboxed(&list);
        }
        let run_item = |this: &mut Self, item| {
            let item = this.sift(&sieve, item)?;
            this.assign(&stmt.target, item)?;
            this.run(&stmt.body)
        };
        self.with_breaks(changed, &stmt.orelse, |this| {
            if let Some(items) = iterable.items() {
                this.check_unrolled(items.len())?;
                return items
                    .iter()
                    .try_for_each(|item| this.iteration(changed, |this| run_item(this, item.clone())));
            }
            this.for_each(&iterable, changed, &mut |this, item| run_item(this, item))
        })
    }

    /// A plain list that a loop both goes over and changes. Its iterator has taken the items of `taken`.
    fn list_changed_under(&self, stmt: &StmtFor, taken: &[Val<'a>]) -> Option<Val<'a>> {
        let (mut header, mut body, frame) = (Names::default(), Names::default(), self.frame());
        header.visit_expr(&stmt.iter);
        body.visit_body(&stmt.body);
        header.touched.iter().chain(&body.touched).chain(&body.updated).find_map(|name| {
            let val = &frame.vars[*frame.code.slots.get(name)?];
            let list = val.as_list()?;
            let is_taken = taken.iter().filter_map(Val::as_list).any(|own| Rc::ptr_eq(own, list));
            (is_taken || header.loaded.contains(name)).then(|| val.clone())
        })
    }

    pub fn jump(&mut self, jump: Jump) -> Outcome<()> {
        self.run_finally_blocks(self.frame().loops.len())?;
        let path = self.path_with_vars();
        let exit = path.exit();
        let jumps = self.frame_mut().loops.last_mut().expect("Python allows a jump only in a loop");
        match jump {
            Jump::Break => jumps.breaks.push(path),
            Jump::Continue => jumps.continues.push(path),
        }
        Err(Stop::Left(exit))
    }

    /// Makes a loop over a range or a sequence.
    pub fn for_each(
        &mut self,
        iterable: &Val<'a>,
        changed: &Changed,
        run_item: &mut dyn FnMut(&mut Self, Val<'a>) -> Outcome<()>,
    ) -> Outcome<()> {
        if let Some(step) = step_of(iterable) {
            return self.for_each_step(step, changed, run_item);
        }
        let counted = self.counted(iterable)?;
        let is_prange = counted.parallel && self.parallel().loops;
        let info = LoopInfo {
            place: self.place(is_prange),
            is_inner_prange: is_prange && self.on_device(),
            ..LoopInfo::default()
        };
        self.repeat(changed, Some((counted.start, counted.stop)), info, &mut |this, counter| {
            let item = this.item(&counted.item, counter.expect("a counted loop has a counter"))?;
            run_item(this, item)
        })
    }

    /// Makes a loop over a sequence whose end is found only by going through it.
    fn for_each_step(
        &mut self,
        step: &Val<'a>,
        changed: &Changed,
        run_item: &mut dyn FnMut(&mut Self, Val<'a>) -> Outcome<()>,
    ) -> Outcome<()> {
        // The count is carried in a variable of its own, beyond the others.
        let (count, zero) = (self.frame().vars.len(), self.int(0));
        self.frame_mut().vars.push(zero);
        let within =
            Changed { after: changed.after.clone(), within: [&changed.within[..], &[count]].concat() };
        let mut test = |this: &mut Self| this.call(step, [this.frame().vars[count].clone()]);
        let outcome = self.repeat_while(&within, &mut test, &mut |this, item| {
            let next = this.index_value(&this.frame().vars[count].clone())?;
            this.frame_mut().vars[count] = Val::int(this.b.binary_with(Binary::Add, next, 1));
            run_item(this, item.items().expect("a step gives a tuple")[0].clone())
        });
        self.frame_mut().vars.truncate(count);
        outcome
    }

    /// With `resumed`, a generator first finishes the iteration in which it stopped there.
    pub fn while_statement(&mut self, stmt: &'a StmtWhile, resumed: Option<TextRange>) -> Outcome<()> {
        let changed = &self.changed_by(stmt);
        self.with_breaks(changed, &stmt.orelse, |this| {
            if let Some(point) = resumed {
                this.iteration(changed, |this| this.run_after(&stmt.body, point))?;
            }
            let mut test = |this: &mut Self| this.condition(&stmt.test).map(Val::bool);
            this.repeat_while(changed, &mut test, &mut |this, _| this.run(&stmt.body))
        })
    }

    /// Runs `body` on what `test` gives, for as long as that is true.
    pub fn repeat_while(
        &mut self,
        changed: &Changed,
        test: &mut dyn FnMut(&mut Self) -> Outcome<Val<'a>>,
        body: &mut dyn FnMut(&mut Self, Val<'a>) -> Outcome<()>,
    ) -> Outcome<()> {
        let opening = self.open();
        let mut finished = Vec::new();
        let outcome = self.repeat(changed, None, LoopInfo::default(), &mut |this, _| {
            finished.clear();
            let tested = test(this)?;
            let condition = this.truth(&tested)?;
            let mut arm = |this: &mut Self, truth: bool| {
                if truth {
                    return Ok(Vec::new());
                }
                finished.push(this.path_with_vars());
                Err(Stop::Left(finished[0].exit()))
            };
            this.fork(condition, &mut arm)?;
            body(this, if let Val::Maybe(maybe) = &tested { maybe.value.clone() } else { tested })
        });
        let exit = exit_of(outcome)?.unwrap_or(Exit::Unreachable);
        // The test may bind names, so all that is needed later passes through here.
        let mut slots = [&changed.within[..], &changed.after].concat();
        slots.sort_unstable();
        slots.dedup();
        self.meet_vars(opening, exit, &finished, &slots)
    }

    pub fn meet_vars(
        &mut self,
        opening: Opening,
        exit: Exit,
        paths: &[Path<'a>],
        slots: &[usize],
    ) -> Outcome<()> {
        let vals = self.meet(opening, exit, paths.iter().map(|path| path.keep(slots)).collect())?;
        self.set_vars(slots, vals);
        Ok(())
    }

    /// Runs a loop and its `else`, and joins their end with the loop's `break` statements.
    pub fn with_breaks(
        &mut self,
        changed: &Changed,
        orelse: &'a [Stmt],
        run: impl FnOnce(&mut Self) -> Outcome<()>,
    ) -> Outcome<()> {
        let opening = self.open();
        self.frame_mut().loops.push(Jumps::default());
        let outcome = run(self);
        let mut paths = self.frame_mut().loops.pop().expect("the loop pushed its jumps").breaks;
        let outcome = outcome.and_then(|()| self.run(orelse));
        let exit = self.exit_or_path(outcome, &mut paths)?;
        self.meet_vars(opening, exit, &paths, &changed.after)
    }

    /// The exit of code that has just run. If it reached its end, that is one more path.
    pub fn exit_or_path(&mut self, outcome: Outcome<()>, paths: &mut Vec<Path<'a>>) -> Outcome<Exit> {
        Ok(exit_of(outcome)?.unwrap_or_else(|| {
            paths.push(self.path_with_vars());
            paths[paths.len() - 1].exit()
        }))
    }

    /// Runs a loop's body once, and joins its end with its `continue` statements.
    pub fn iteration(
        &mut self,
        changed: &Changed,
        run: impl FnOnce(&mut Self) -> Outcome<()>,
    ) -> Outcome<()> {
        let opening = self.open();
        self.iterators.loops += 1;
        let outcome = run(self);
        self.iterators.loops -= 1;
        let jumps = self.frame_mut().loops.last_mut();
        let mut paths = jumps.map(|jumps| std::mem::take(&mut jumps.continues)).unwrap_or_default();
        let exit = self.exit_or_path(outcome, &mut paths)?;
        self.meet_vars(opening, exit, &paths, &changed.within)
    }

    /// Makes a `For` over `range`, or with none a `Loop`.
    fn repeat(
        &mut self,
        changed: &Changed,
        range: Option<(Value, Value)>,
        info: LoopInfo,
        body: &mut dyn FnMut(&mut Self, Option<Value>) -> Outcome<()>,
    ) -> Outcome<()> {
        let place = info.place;
        let (slots, loc, first_hole) = (&changed.within[..], self.b.loc, self.holes);
        let before = self.frame().vars.clone();
        let mut seen = vec![self.path_with_vars().keep(slots)];
        let carrier = if place == Place::Serial { Carrier::Loop } else { Carrier::ParallelLoop };
        let opening = Some(Opening { carrier, frames: usize::MAX, ..self.open() });
        let mut head = self.join(&seen, opening);
        for _ in 0..MAX_ATTEMPTS {
            self.b.loc = loc;
            self.frame_mut().vars = before.clone();
            self.set_vars(slots, head.vals.clone());
            self.note_narrowed(&seen[0].vals, &head.vals, place);
            let was_shared: Vec<_> = head.vals.iter().map(|val| self.holders_of(val)).collect();
            let mark = self.b.mark_loop();
            let counter = range.map(|(start, stop)| self.b.loop_index(start, stop));
            let outer_ranges = self.ranges.len();
            self.ranges.extend(range);
            let outcome = self.within(place, |this| {
                this.iteration(changed, |this| body(this, counter))?;
                this.allow_interruption(mark, counter)
            });
            self.ranges.truncate(outer_ranges);
            let exit = match exit_of(outcome)? {
                Some(exit) => exit,
                None => {
                    seen.push(self.path_with_vars().keep(slots));
                    let next = self.join(&seen, opening);
                    let is_same = head.vals.iter().zip(&next.vals).all(|(old, new)| self.same_type(old, new));
                    if !is_same || !next.vals.iter().map(|val| self.holders_of(val)).eq(was_shared) {
                        self.b.take(mark);
                        self.forget_paths_since(first_hole);
                        self.forget_guesses(&mut seen[1..], &head.vals, &next.vals);
                        head = self.join(&seen, opening);
                        continue;
                    }
                    Exit::Yield(self.pass_all(&seen[seen.len() - 1].vals, &head)?)
                }
            };
            let goes_round = matches!(exit, Exit::Yield(_));
            let mut block =
                self.b.block(mark, counter.into_iter().chain(head.fresh.iter().copied()).collect(), exit);
            self.b.loc = loc;
            self.frame_mut().vars = before;
            let initial = self.pass_all(&seen[0].vals, &head)?;
            let Some((start, stop)) = range else {
                self.b.compound(Op::Loop, &initial, vec![block], &[]);
                return Err(Stop::Left(Exit::Unreachable));
            };
            let fixed = self.derive_flags(&mut block, &head.vals, start, &initial);
            let mut after: Joined = self.join(&[Path { hole: 0, vals: head.vals }], opening);
            let args = [&[start, stop], &initial[..]].concat();
            let the_loop = ir::Stmt::new(Op::For(info), &args, &after.fresh, self.b.loc);
            self.push_loop(ir::Stmt { blocks: vec![block], ..the_loop }, &fixed);
            if place != Place::Serial {
                for (val, last) in after.vals.iter_mut().zip(&seen[seen.len() - 1].vals) {
                    *val = self.after_parallel_loop(val, last)?;
                }
            }
            let mut vals = after.vals;
            if goes_round && self.b.range(start).high < self.b.range(stop).low {
                let pairs = vals.into_iter().zip(&seen[seen.len() - 1].vals);
                vals = pairs.map(|(val, last)| self.with_last_layout(val, last)).collect();
            }
            self.set_vars(slots, vals);
            return Ok(());
        }
        self.refuse("the types in this loop never settle", "give each variable one type before the loop")
    }

    /// What a loop must settle of a list besides its type: whether it is shared, and how many places make it.
    fn holders_of(&self, val: &Val<'a>) -> (bool, Option<usize>) {
        (self.is_shared(val), self.origins_of(val).map(|origins| origins.len()))
    }

    fn note_narrowed(&mut self, initial: &[Val<'a>], carried: &[Val<'a>], place: Place) {
        for (initial, carried) in initial.iter().zip(carried) {
            let (Some(initial), Some(carried)) = (initial.widest_member(), carried.widest_member()) else {
                continue;
            };
            let is_serial = place == Place::Serial && self.region.is_none();
            let is_narrow = carried.dtype.part().bytes() < 8 && (is_serial || carried.dtype.is_integer());
            if is_narrow && !carried.python && (initial.python || self.narrowed.contains(&initial.real)) {
                self.narrowed.insert(carried.real);
            }
        }
    }

    /// Drops the paths of an attempt that was thrown away.
    pub fn forget_paths_since(&mut self, hole: u32) {
        let index = self.frame_index();
        let frame = &mut self.frames[index];
        let jumps = frame.loops.iter_mut().flat_map(|jumps| [&mut jumps.breaks, &mut jumps.continues]);
        jumps.chain([&mut frame.returns]).for_each(|paths| paths.retain(|path| path.hole <= hole));
        self.tries.iter_mut().for_each(|attempt| attempt.caught.retain(|(_, path)| path.hole <= hole));
    }
}

/// The exit by which code left, or none if it reached its end.
pub(crate) fn exit_of(outcome: Outcome<()>) -> Outcome<Option<Exit>> {
    match outcome {
        Ok(()) => Ok(None),
        Err(Stop::Left(exit)) => Ok(Some(exit)),
        Err(refused) => Err(refused),
    }
}
