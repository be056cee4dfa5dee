//! Ties each of the evaluator's recursive steps to the rule that takes it.

use std::rc::Rc;

use anyjit_ir::{DType, Value};
use ruff_python_ast::{CmpOp, Expr, Stmt};

use crate::arguments::Arguments;
use crate::calls::{self, recursion, tables};
use crate::evaluator::{Action, Evaluate, Evaluator};
use crate::flow::alternatives;
use crate::language::{assignment, comparisons, expressions, failures, statements};
use crate::language::{objects, text};
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::state::known::Among;
use crate::state::scopes::Function;
use crate::unions::{self, Union};
use crate::value::Array;
use crate::value::{Number, Val};
use crate::world::Object;

impl<'a> Evaluate<'a> for Evaluator<'a> {
    fn eval(&mut self, expr: &'a Expr) -> Outcome<Val<'a>> {
        expressions::eval(self, expr)
    }

    fn eval_maybe(&mut self, expr: &'a Expr) -> Outcome<Val<'a>> {
        expressions::eval_maybe(self, expr)
    }

    fn run(&mut self, body: &'a [Stmt]) -> Outcome<()> {
        statements::run(self, body)
    }

    fn assign(&mut self, target: &'a Expr, val: Val<'a>) -> Outcome<()> {
        assignment::assign(self, target, val)
    }

    fn store(&mut self, name: &str, val: Val<'a>) -> Outcome<()> {
        assignment::store(self, name, val)
    }

    fn call(&mut self, callee: &Val<'a>, arguments: impl Into<Arguments<'a>>) -> Outcome<Val<'a>> {
        calls::call(self, callee, arguments)
    }

    fn call_object(&mut self, object: &Object, arguments: Arguments<'a>) -> Outcome<Val<'a>> {
        calls::call_object(self, object, arguments)
    }

    fn call_function(&mut self, function: &Rc<Function<'a>>, vals: Vec<Val<'a>>) -> Outcome<Val<'a>> {
        calls::call_function(self, function, vals)
    }

    fn call_override(
        &mut self,
        callee: &Object,
        arguments: &Arguments<'a>,
        among: Among,
        mismatch: &mut Option<String>,
    ) -> Outcome<Option<Val<'a>>> {
        tables::call_override(self, callee, arguments, among, mismatch)
    }

    fn compare(&mut self, op: CmpOp, a: &Val<'a>, b: &Val<'a>) -> Outcome<Val<'a>> {
        comparisons::compare(self, op, a, b)
    }

    fn fail_unless(&mut self, holds: Value, exception: Val<'a>) -> Outcome<()> {
        failures::fail_unless(self, holds, exception)
    }

    fn with_members(&mut self, union: &Union<'a>, action: &mut Action<'_, 'a>) -> Outcome<Val<'a>> {
        unions::splitting::with_members(self, union, action)
    }

    fn with_each(&mut self, val: &Val<'a>, action: &mut Action<'_, 'a>) -> Outcome<Val<'a>> {
        alternatives::with_each(self, val, action)
    }

    fn advance_recursively(&mut self, generator: &Val<'a>) -> Outcome<Val<'a>> {
        recursion::advance(self, generator)
    }

    fn number(&mut self, val: &Val<'a>) -> Outcome<Number> {
        conversion::number(self, val)
    }

    fn codes_of(&mut self, val: &Val<'a>) -> Outcome<Array> {
        text::codes_of(self, val)
    }

    fn shown(&mut self, val: Val<'a>, conversion: &mut Option<char>) -> Outcome<Val<'a>> {
        objects::shown(self, val, conversion)
    }

    fn adapt_each(&mut self, val: &Val<'a>, dtype: DType) -> Outcome<Number> {
        unions::conversion::adapt_each(self, val, dtype)
    }
}
