//! Each test breaks one invariant of a valid function.

use super::verify;
use crate::*;

/// The sum of a vector, as the specification shows it.
fn sum() -> Function {
    let mut b = Builder::default();
    let mark = b.mark();
    let vector = b.fresh(Type::Array(ArrayType::dense(DType::F64, 1)));
    let (length, start, zero) = (b.dim(vector, 0), b.int(0), b.zero(DType::F64));
    let totals = b.for_loop(LoopInfo::default(), (start, length), &[zero], |b, index, totals| {
        let element = b.read(vector, &[index])[0];
        Exit::Yield(vec![b.add(totals[0], element)])
    });
    let body = b.block(mark, vec![vector], Exit::Yield(totals.to_vec()));
    b.finish(Role::Callee, body, vec![Type::Scalar(DType::F64)])
}

fn the_loop(function: &mut Function) -> &mut Stmt {
    &mut function.body.stmts[1]
}

fn body(function: &mut Function) -> &mut Block {
    &mut the_loop(function).blocks[0]
}

#[track_caller]
fn check(damage: impl FnOnce(&mut Function), expected: &str) {
    let mut function = sum();
    damage(&mut function);
    let error = verify(&Module { functions: vec![function] }).err().expect("it is invalid").to_string();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn the_specifications_example_is_valid_and_prints_as_it_is_shown() {
    let module = Module { functions: vec![sum()] };
    assert!(verify(&module).is_ok());
    let quoted: String = module.to_string().lines().map(|line| format!("//! {line}\n")).collect();
    assert!(include_str!("../ir.rs").contains(&quoted), "{module}");
}

#[test]
fn a_value_is_defined_once() {
    check(|f| f.body.stmts.push(f.body.stmts[0].clone()), "v1 is defined twice");
}

#[test]
fn a_value_is_visible_from_its_definition_to_the_end_of_its_block() {
    check(|f| body(f).stmts.swap(0, 1), "for.serial > add > v6 is not visible");
    check(|f| f.body.exit = body(f).exit.clone(), "v7 is not visible");
}

#[test]
fn an_exit_carries_the_types_that_its_target_takes() {
    check(|f| body(f).exit = Exit::Yield(Vec::new()), "expected [Scalar(F64)], found []");
    check(|f| f.results = vec![Type::INDEX], "expected [Scalar(I64)], found [Scalar(F64)]");
}

#[test]
fn a_statement_has_the_blocks_of_its_operation() {
    check(|f| the_loop(f).blocks.clear(), "expected 1 blocks, found 0");
    check(|f| body(f).stmts[0].blocks.push(Block::default()), "read > expected 0 blocks, found 1");
}

#[test]
fn a_break_goes_to_an_enclosing_scope() {
    check(|f| body(f).exit = Exit::Break(Label(1), Vec::new()), "a break has no scope");
}

#[test]
fn a_break_never_leaves_a_grid() {
    let around = |op: Op, block: Block| Stmt { blocks: vec![block], ..Stmt::new(op, &[], &[], Loc(0)) };
    let grid = around(
        Op::Grid(GridInfo::default()),
        Block { exit: Exit::Break(Label(1), Vec::new()), ..Block::default() },
    );
    let scope = around(Op::Scope(Label(1)), Block { stmts: vec![grid], ..Block::default() });
    check(|f| f.body.stmts.push(scope), "scope ^1 > grid.serial > a break has no scope");
}

#[test]
fn operands_have_one_type() {
    check(|f| body(f).stmts[1].args[0] = body(f).params[0], "add > expected [Scalar(F64), Scalar(F64)]");
}

#[test]
fn an_access_has_an_index_for_each_axis() {
    check(|f| body(f).stmts[0].args.truncate(1), "read > expected [Scalar(I64)], found []");
}

#[test]
fn no_exit_is_pending() {
    check(|f| body(f).exit = Exit::Pending(0), "an exit is pending");
}
