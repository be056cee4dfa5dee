//! Statements, and assignment to each kind of target.

use ruff_python_ast::{Expr, Operator, Stmt, StmtAssert, StmtAugAssign};

use crate::Group;
use crate::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::source::Syntax;
use crate::value::Val;

impl<'a> Evaluator<'a> {
    pub fn run(&mut self, body: &'a [Stmt]) -> Outcome<()> {
        self.nested(|this| body.iter().try_for_each(|stmt| this.statement(stmt)))
    }

    fn statement(&mut self, stmt: &'a Stmt) -> Outcome<()> {
        self.at(stmt);
        let (what, help) = match stmt {
            Stmt::Pass(_) | Stmt::Global(_) | Stmt::Nonlocal(_) => return Ok(()),
            _ if self.frame().code.cursor_of(stmt).is_some() => return self.yielding_loop(stmt, None),
            Stmt::Expr(line) if let Expr::Yield(item) = &*line.value => {
                let item = item.value.as_ref().map_or(Ok(Val::None), |item| self.eval_maybe(item))?;
                return self.yield_value(stmt, item);
            }
            Stmt::Expr(line) => return self.eval_maybe(&line.value).map(drop),
            Stmt::Assign(assign) => {
                if let [target] = &assign.targets[..]
                    && self.store_under_mask(target, None, &assign.value)?
                {
                    return Ok(());
                }
                let val = self.eval_maybe(&assign.value)?;
                return assign.targets.iter().try_for_each(|target| self.assign(target, val.clone()));
            }
            Stmt::AnnAssign(assign) => {
                let Some(value) = &assign.value else { return Ok(()) };
                return self.eval_maybe(value).and_then(|val| self.assign(&assign.target, val));
            }
            Stmt::AugAssign(update)
                if self.store_under_mask(&update.target, Some(update.op), &update.value)? =>
            {
                return Ok(());
            }
            Stmt::AugAssign(update) => return self.update(update),
            Stmt::Return(leave) => {
                let result = leave.value.as_ref().map_or(Ok(Val::None), |value| self.eval_maybe(value))?;
                return self.leave_with(if self.frame().generator.is_some() { Val::None } else { result });
            }
            Stmt::If(branch) => return self.if_statement(branch),
            Stmt::For(each) => return self.for_statement(each),
            Stmt::While(repeat) => return self.while_statement(repeat, None),
            Stmt::Break(_) | Stmt::Continue(_) => return self.jump(stmt.is_break_stmt()),
            Stmt::Raise(raise) => return self.raise(raise.exc.as_deref()),
            Stmt::Assert(assert) => return self.assert(assert),
            Stmt::Try(attempt) => return self.try_statement(attempt),
            Stmt::FunctionDef(def) if def.decorator_list.is_empty() && !def.is_async => {
                return self
                    .make_closure(Syntax::Def(def))
                    .and_then(|closure| self.store(&def.name, closure));
            }
            Stmt::Delete(delete) => return delete.targets.iter().try_for_each(|target| self.delete(target)),
            Stmt::FunctionDef(_) => {
                ("a decorated inner function", "define it outside, or drop the decorator")
            }

            Stmt::Import(_) | Stmt::ImportFrom(_) => ("`import`", "import at the top of the module"),
            Stmt::With(with) if with.items.iter().any(|item| is_object_mode(&item.context_expr)) => {
                ("`objmode`", "return to Python for that part, or call a C function through ctypes")
            }
            Stmt::With(_) => ("`with`", "put the `with` around the call"),
            Stmt::ClassDef(_) => ("`class`", "define the class outside the function"),
            Stmt::Match(_) => ("`match`", "use `if` and `elif`"),
            _ => ("this statement", "move it outside the function"),
        };
        self.refuse(format!("{what} is not supported in compiled code"), help)
    }

    fn delete(&mut self, target: &'a Expr) -> Outcome<()> {
        match target {
            Expr::Name(name) => self.store(&name.id, Val::Unbound),
            Expr::Subscript(item) => {
                let place = [self.eval(&item.value)?, self.eval(&item.slice)?];
                self.at(target);
                self.in_library("delete_item", place).map(drop)
            }
            _ => self.refuse("`del` takes a variable or an item", "delete each on its own"),
        }
    }

    fn jump(&mut self, is_break: bool) -> Outcome<()> {
        self.run_finally_blocks(self.frame().loops.len())?;
        let path = self.path_with_vars();
        let exit = path.exit();
        let jumps = self.frame_mut().loops.last_mut().expect("Python allows a jump only in a loop");
        if is_break { &mut jumps.breaks } else { &mut jumps.continues }.push(path);
        Err(Stop::Left(exit))
    }

    fn assert(&mut self, stmt: &'a StmtAssert) -> Outcome<()> {
        let holds = self.condition(&stmt.test)?;
        let mut arm = |this: &mut Self, truth: bool| {
            if truth {
                return Ok(Vec::new());
            }
            let message = stmt.msg.as_ref().map(|message| this.eval(message)).transpose()?;
            this.at(stmt);
            let class = this.import("builtins.AssertionError")?;
            this.fail(Val::group(Group::Instance(class), message))
        };
        self.fork(holds, &mut arm).map(drop)
    }

    fn update(&mut self, stmt: &'a StmtAugAssign) -> Outcome<()> {
        if let Some(slot) = self.list_slot(&stmt.target).filter(|_| stmt.op == Operator::Add) {
            let more = self.eval(&stmt.value)?;
            self.at(stmt);
            return self.change_list(slot, "extend", Arguments::of([more])).map(drop);
        }
        let place = match &*stmt.target {
            Expr::Attribute(field)
                if let base = self.eval(&field.value)?
                    && base.is_record() =>
            {
                Some((base, Val::str(&field.attr)))
            }
            Expr::Subscript(item) => Some((self.eval(&item.value)?, self.eval(&item.slice)?)),
            _ => None,
        };
        self.at(&*stmt.target);
        let old = match &place {
            Some((base, index)) => self.get_item(base, index)?,
            None => self.eval(&stmt.target)?,
        };
        if old.is_record() && place.is_none() {
            let cause = "a field that is not aligned cannot be updated through a variable";
            return self.refuse(cause, "make the dtype with align=True");
        }
        let operand = self.eval(&stmt.value)?;
        self.at(stmt);
        let new = self.operate_in_place(stmt.op, old.clone(), operand)?;
        let was_in_place = (matches!(new, Val::Array(_)) || new.as_container().is_some()) && new.same(&old);
        match place {
            Some((base, index)) if was_in_place && self.selects_a_view(&base, &index) => Ok(()),
            Some((base, _))
                if was_in_place && (base.as_unboxed().is_some() || base.as_container().is_some()) =>
            {
                Ok(())
            }
            Some((base, index)) => self.store_item(&stmt.target, &base, index, new),
            None if was_in_place && stmt.target.is_attribute_expr() => Ok(()),
            None => self.assign(&stmt.target, new),
        }
    }

    pub fn store(&mut self, name: &str, val: Val<'a>) -> Outcome<()> {
        if let Some(cell) = self.cell_of(name) {
            return self.store_in_cell(cell, val);
        }
        let Some(&slot) = self.frame().code.slots.get(name) else {
            let cause = format!("compiled code cannot assign to `{name}`, which belongs to an outer scope");
            return self.refuse(cause, "return the new value, or keep it in an array");
        };
        let val = self.as_declared_local(name, val)?;
        self.note_holder(&val, Some(slot));
        self.frame_mut().vars[slot] = val;
        Ok(())
    }

    fn store_item(&mut self, target: &Expr, base: &Val<'a>, index: Val<'a>, val: Val<'a>) -> Outcome<()> {
        match target.as_subscript_expr().and_then(|item| self.list_slot(&item.value)) {
            Some(slot) => self.change_list(slot, "store", Arguments::of([index, val])).map(drop),
            None => self.set_item(base, &index, val),
        }
    }

    pub fn assign(&mut self, target: &'a Expr, val: Val<'a>) -> Outcome<()> {
        match target {
            Expr::Name(name) => self.store(&name.id, val),
            Expr::Tuple(tuple) => self.unpack(&tuple.elts, val),
            Expr::List(list) => self.unpack(&list.elts, val),
            Expr::Subscript(item) => {
                let (base, index) = (self.eval(&item.value)?, self.eval(&item.slice)?);
                self.at(target);
                let val = if base.as_container().is_some() { val } else { self.unwrap(val)? };
                self.store_item(target, &base, index, val)
            }
            Expr::Attribute(attribute)
                if attribute.attr.as_str() == "shape" && attribute.value.is_name_expr() =>
            {
                let array = self.eval(&attribute.value)?;
                self.at(target);
                self.reshape_variables(array, val)
            }
            Expr::Attribute(attribute)
                if let base = self.eval(&attribute.value)?
                    && base.is_record() =>
            {
                self.at(target);
                self.set_item(&base, &Val::str(&attribute.attr), val)
            }
            _ => {
                self.at(target);
                self.refuse(
                    "compiled code cannot assign to an attribute",
                    "return the new value, or keep it in an array",
                )
            }
        }
    }

    /// `a.shape = shape`, which changes an object that other names may hold too.
    fn reshape_variables(&mut self, array: Val<'a>, shape: Val<'a>) -> Outcome<()> {
        let holders =
            self.stack.iter().flat_map(|&frame| &self.frames[frame].vars).filter(|val| val.same(&array));
        let is_own = matches!(array, Val::Array(array) if self.b.definition(array.value).is_some());
        if !is_own || holders.count() > 1 {
            let cause =
                "assigning to `.shape` is supported only for an array that was made here and has one name";
            return self.refuse(cause, "write `a = a.reshape(...)`");
        }
        let reshaped =
            self.call_named("anyjit.lib.arrays.shaping.with_shape", Arguments::of([array.clone(), shape]))?;
        self.frame_mut()
            .vars
            .iter_mut()
            .filter(|val| val.same(&array))
            .for_each(|val| *val = reshaped.clone());
        Ok(())
    }

    fn unpack(&mut self, targets: &'a [Expr], val: Val<'a>) -> Outcome<()> {
        let star = targets.iter().position(Expr::is_starred_expr);
        let val = self.unwrap(val)?;
        let mut items = self.unroll(val, star.is_none().then_some(targets.len()))?;
        if let Some(star) = star.filter(|_| items.len() + 1 >= targets.len()) {
            let rest: Vec<Val> = items.drain(star..star + items.len() + 1 - targets.len()).collect();
            items.insert(star, self.note_origin(&targets[star], Val::group(Group::List, rest))?);
        }
        let count = self.b.int(items.len() as i64);
        self.check_unpacked(count, targets.len())?;
        let inner = |target: &'a Expr| target.as_starred_expr().map_or(target, |starred| &starred.value);
        targets.iter().zip(items).try_for_each(|(target, item)| self.assign(inner(target), item))
    }
}

fn is_object_mode(context: &Expr) -> bool {
    match context {
        Expr::Call(call) => is_object_mode(&call.func),
        Expr::Attribute(attribute) => attribute.attr.as_str() == "objmode",
        Expr::Name(name) => name.id == "objmode",
        _ => false,
    }
}
