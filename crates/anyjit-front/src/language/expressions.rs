//! Expressions: names, literals, displays and the syntax of calls.

use anyjit_ir::{Const, DType};
use ruff_python_ast::{self as ast, CmpOp, Expr, UnaryOp};

use super::operators::{function_of, unary_function_of};
use crate::calls::binding::Arguments;
use crate::collections::lists::CHANGES;
use crate::evaluator::{Evaluator, Frame, Outcome};
use crate::numbers::large::literal_integer;
use crate::refusal::causes::Cause;
use crate::syntax::source::Syntax;
use crate::value::{Number, Val};
use crate::{Group, Question, Text, library};

impl<'a> Evaluator<'a> {
    pub fn eval(&mut self, expr: &'a Expr) -> Outcome<Val<'a>> {
        let val = self.eval_maybe(expr)?;
        self.unwrap(val)
    }

    /// Evaluates where a value that is `None` on some paths may stay so.
    pub fn eval_maybe(&mut self, expr: &'a Expr) -> Outcome<Val<'a>> {
        self.at(expr);
        let earlier = self.frame().operands.len();
        let val = self.nested(|this| this.expression(expr))?;
        if !expr.is_name_expr() {
            self.check_size(&val)?;
        }
        if matches!(expr, Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_)) {
            self.use_iterator(&val)?;
        }
        let mut val = self.note_origin(expr, val)?;
        if !self.is_in_library() {
            val = self.with_view_id(val);
            self.note_new_float(expr, &val);
            let operands = &mut self.frame_mut().operands;
            operands.truncate(earlier);
            operands.extend(matches!(val, Val::Group(..) | Val::Maybe(_)).then(|| val.clone()));
        }
        Ok(val)
    }

    /// The value inside one that may be `None`, for a use that needs it.
    pub fn unwrap(&mut self, val: Val<'a>) -> Outcome<Val<'a>> {
        let Val::Maybe(maybe) = val else { return Ok(val) };
        if self.b.decide(maybe.present) == Some(false) {
            return Ok(Val::None);
        }
        let message = format!("expected {}, but the value is None", self.describe(&maybe.value));
        self.check(maybe.present, "TypeError", &message, &[])?;
        Ok(maybe.value.clone())
    }

    fn expression(&mut self, expr: &'a Expr) -> Outcome<Val<'a>> {
        if let Some(number) = literal_integer(expr)
            && !self.has_overridden_operator(expr)?
        {
            return self.integer(&number);
        }
        match expr {
            Expr::Name(name) => self.load(&name.id),
            Expr::NoneLiteral(_) => Ok(Val::None),
            Expr::EllipsisLiteral(_) => Ok(Val::Ellipsis),
            Expr::BooleanLiteral(truth) => Ok(self.bool(truth.value)),
            Expr::NumberLiteral(number) => self.number_literal(&number.value),
            Expr::StringLiteral(text) => self.literal_text(text.value.to_str(), text.range),
            Expr::FString(text) => self.f_string(&text.value),
            Expr::Tuple(tuple) => Ok(Val::tuple(self.eval_items(&tuple.elts)?)),
            Expr::List(list) => Ok(Val::group(Group::List, self.eval_items(&list.elts)?)),
            Expr::Dict(dict) => self.dict(dict),
            Expr::Slice(slice) => {
                let mut part = |part: &'a Option<Box<Expr>>| {
                    part.as_ref().map_or(Ok(Val::None), |part| self.eval_maybe(part))
                };
                let parts = [part(&slice.lower)?, part(&slice.upper)?, part(&slice.step)?];
                self.make_slice(parts)
            }
            Expr::Attribute(attribute) => {
                let base = self.eval_maybe(&attribute.value)?;
                self.at(expr);
                if let Val::Maybe(maybe) = &base {
                    let message = format!("'NoneType' object has no attribute '{}'", attribute.attr);
                    self.check(maybe.present, "AttributeError", &message, &[])?;
                }
                self.unwrap(base).and_then(|base| self.attribute(&base, &attribute.attr))
            }
            Expr::Subscript(item) => {
                let (base, index) = (self.eval(&item.value)?, self.eval(&item.slice)?);
                self.at(expr);
                self.subscript(&base, &index)
            }
            Expr::Call(call) => self.call_expression(call),
            Expr::BinOp(binary) => {
                let (left, right) = (self.eval(&binary.left)?, self.eval(&binary.right)?);
                self.at(expr);
                self.operate(binary.op, left, right)
            }
            Expr::UnaryOp(unary) if unary.op == UnaryOp::Not => {
                if !self.is_overridden("operator.not_")? {
                    return self.condition(expr).map(Val::bool);
                }
                let operand = self.eval_maybe(&unary.operand)?;
                self.at(expr);
                self.operate_on_one(unary.op, operand)
            }
            Expr::UnaryOp(unary) => {
                let operand = self.eval(&unary.operand)?;
                self.at(expr);
                self.operate_on_one(unary.op, operand)
            }
            Expr::BoolOp(chain) => self.boolean_chain(chain.op, &chain.values),
            Expr::Compare(chain) => {
                let left = match (&*chain.left, &*chain.comparators) {
                    // This is no use of an iterator.
                    (Expr::Name(name), [Expr::NoneLiteral(_)])
                        if matches!(chain.ops[0], CmpOp::Is | CmpOp::IsNot) =>
                    {
                        self.load(&name.id)?
                    }
                    _ => self.eval_maybe(&chain.left)?,
                };
                self.compare_chain(expr, left, &chain.ops, &chain.comparators)
            }
            Expr::If(choice) => {
                let condition = self.condition(&choice.test)?;
                self.choose(condition, |this, truth| {
                    let val = this.eval_maybe(if truth { &choice.body } else { &choice.orelse });
                    this.at(expr);
                    val
                })
            }
            Expr::Named(named) => {
                let val = self.eval_maybe(&named.value)?;
                self.assign(&named.target, val.clone()).map(|()| val)
            }
            Expr::Lambda(lambda) => self.make_closure(Syntax::Lambda(lambda)),
            Expr::ListComp(list) => self.comprehension(expr, &[&list.elt], &list.generators),
            Expr::Generator(items) => self.comprehension(expr, &[&items.elt], &items.generators),
            Expr::SetComp(set) => self.comprehension(expr, &[&set.elt], &set.generators),
            Expr::DictComp(dict) if let Some(key) = &dict.key => {
                self.comprehension(expr, &[key, &dict.value], &dict.generators)
            }
            Expr::Set(set) => {
                let items = Val::tuple(self.eval_items(&set.elts)?);
                self.at(expr);
                self.call_named("builtins.set", [items])
            }
            Expr::Yield(_) | Expr::YieldFrom(_) => self.refuse(
                "`yield` must be a statement of its own",
                "nothing can be sent to a compiled generator",
            ),
            _ => self.refuse(
                "this expression is not supported in compiled code",
                "compute it outside the function",
            ),
        }
    }

    /// Whether arithmetic on literals must not be folded.
    fn has_overridden_operator(&mut self, expr: &Expr) -> Outcome<bool> {
        Ok(match expr {
            Expr::UnaryOp(unary) => {
                self.is_overridden(unary_function_of(unary.op))?
                    || self.has_overridden_operator(&unary.operand)?
            }
            Expr::BinOp(binary) => {
                self.is_overridden(&function_of(binary.op))?
                    || self.has_overridden_operator(&binary.left)?
                    || self.has_overridden_operator(&binary.right)?
            }
            _ => false,
        })
    }

    /// A part that is `None` on some paths becomes the number that means the same.
    fn make_slice(&mut self, parts: [Val<'a>; 3]) -> Outcome<Val<'a>> {
        if !parts.iter().any(|part| matches!(part, Val::Maybe(_))) {
            return Ok(Val::group(Group::Slice, parts));
        }
        let parts = self.call_library(library::OBJECTS, "slice_parts", parts)?;
        Ok(Val::group(Group::Slice, self.unroll(parts, None)?))
    }

    fn call_expression(&mut self, call: &'a ast::ExprCall) -> Outcome<Val<'a>> {
        if let (Expr::Attribute(method), [items], []) =
            (&*call.func, &*call.arguments.args, &*call.arguments.keywords)
            && matches!(method.attr.as_str(), "extend" | "update")
            && self.fill_lazily(&method.value, items)?
        {
            return Ok(Val::None);
        }
        if let Expr::Attribute(method) = &*call.func
            && let Some(slot) =
                self.list_slot(&method.value).filter(|_| CHANGES.contains(&method.attr.as_str()))
            && !self.is_overridden(&format!("builtins.list.{}", method.attr))?
        {
            self.share_if_operand(slot);
            let arguments = self.arguments(&call.arguments)?;
            self.at(call);
            return self.change_list(slot, &method.attr, arguments);
        }
        if let Some(total) = self.reduce_under_mask(call)? {
            return Ok(total);
        }
        let callee = self.eval(&call.func)?;
        if let Some(found) = self.search(&callee, call)? {
            return Ok(found);
        }
        let arguments = self.arguments(&call.arguments)?;
        self.at(call);
        let frame = self.frame_index();
        self.frames[frame].is_calling = true;
        let result = self.call_and_note(&callee, arguments);
        self.frames[frame].is_calling = false;
        result
    }

    pub fn load(&mut self, name: &str) -> Outcome<Val<'a>> {
        if self.is_recovering() && self.is_poisoned(name) {
            return self.refuse_for(Cause::FollowsRefusal);
        }
        if let Some(cell) = self.cell_of(name) {
            return self.call_library(library::CONTAINERS, "read_cell", [cell, Val::str(name)]);
        }
        let outer = |frame: &&Frame<'a>| {
            Some(&self.frames[frame.parent.filter(|_| !frame.code.globals.contains(&name))?])
        };
        let mut frames = std::iter::successors(Some(self.frame()), outer);
        let Some(val) = frames.find_map(|frame| Some(frame.vars[*frame.code.slots.get(name)?].clone()))
        else {
            let global =
                self.look_up_name(Question::Global(self.frame().function.object.clone(), name.into()))?;
            return global.map_or_else(|| self.refuse_undefined(name), Ok);
        };
        let (is_bound, val) = match val {
            Val::Unbound => (self.b.bool(false), val),
            Val::Maybe(maybe) if maybe.otherwise.same(&Val::Unbound) => (maybe.present, maybe.value.clone()),
            Val::Conflict(_) => return self.settled(val, &format!("`{name}`")),
            _ => return Ok(val),
        };
        let message =
            format!("cannot access local variable '{name}' where it is not associated with a value");
        self.check(is_bound, "UnboundLocalError", &message, &[]).map(|()| val)
    }

    fn refuse_undefined<T>(&self, name: &str) -> Outcome<T> {
        let Frame { function, code, .. } = self.frame();
        let names = function.code.slots.keys().chain(code.slots.keys());
        let locals = names.map(|&local| local.into()).collect();
        self.refuse_for(Cause::UndefinedName { name: name.into(), function: function.object.clone(), locals })
    }

    fn number_literal(&mut self, number: &ast::Number) -> Outcome<Val<'a>> {
        let (dtype, parts) = match *number {
            ast::Number::Int(_) => unreachable!("an integer literal has been folded"),
            ast::Number::Float(real) => (DType::F64, vec![real]),
            ast::Number::Complex { real, imag } => (DType::C128, vec![real, imag]),
        };
        let parts: Vec<_> =
            parts.into_iter().map(|part| self.b.constant(Const::float(DType::F64, part))).collect();
        Ok(Val::Number(Number::from_parts(dtype, true, &parts)))
    }

    fn eval_items(&mut self, exprs: &'a [Expr]) -> Outcome<Vec<Val<'a>>> {
        let mut items = Vec::new();
        for expr in exprs {
            match expr {
                Expr::Starred(starred) => {
                    let more = self.eval(&starred.value).and_then(|val| self.unroll(val, None))?;
                    more.iter().try_for_each(|val| self.use_iterator(val))?;
                    items.extend(more);
                }
                _ => items.push(self.eval_maybe(expr)?),
            }
        }
        Ok(items)
    }

    fn arguments(&mut self, syntax: &'a ast::Arguments) -> Outcome<Arguments<'a>> {
        let mut arguments = Arguments::of(self.eval_items(&syntax.args)?);
        for keyword in &syntax.keywords {
            match (&keyword.arg, self.eval_maybe(&keyword.value)?) {
                (Some(name), val) => arguments.keywords.push((name.as_str().into(), val)),
                (None, Val::Group(Group::Dict(names), vals)) => {
                    arguments.keywords.extend(names.iter().cloned().zip(vals.iter().cloned()));
                }
                (None, _) => {
                    return self.refuse("`**` takes a dictionary with constant keys", "pass each by name");
                }
            }
        }
        let names = &arguments.keywords;
        match names.iter().enumerate().find(|(at, own)| names[..*at].iter().any(|other| other.0 == own.0)) {
            Some((_, (name, _))) => {
                self.refuse(format!("this call has two values for `{name}`"), "leave one of them out")
            }
            None => Ok(arguments),
        }
    }

    fn dict(&mut self, dict: &'a ast::ExprDict) -> Outcome<Val<'a>> {
        let (mut names, mut keys, mut vals): (Vec<Text>, Vec<Val>, Vec<Val>) = Default::default();
        for item in &dict.items {
            let Some(key) = &item.key else {
                return self.refuse("`**` is not supported in a dictionary", "copy it, and call update");
            };
            keys.push(self.eval_maybe(key)?);
            if let Some(Val::Str(name)) =
                keys.last().filter(|key| !names.iter().any(|name| key.same(&Val::str(name))))
            {
                names.push(name.clone());
            }
            vals.push(self.eval_maybe(&item.value)?);
        }
        if names.len() < keys.len() || keys.is_empty() && !self.is_in_library() {
            let pairs = Val::tuple(keys.into_iter().zip(vals).map(|pair| Val::tuple([pair.0, pair.1])));
            self.at(dict);
            return self.call_named("builtins.dict", [pairs]);
        }
        Ok(Val::group(Group::Dict(names.into()), vals))
    }
}
