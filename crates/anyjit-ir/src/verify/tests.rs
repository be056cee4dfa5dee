//! Each test breaks one invariant.

use super::verify;
use crate::*;

const EVERY_OPERATION: &str = include_str!("../../tests/every_operation.ir");

/// The body may use `v0`, which is a vector, `v1`, which is an index, and `v2`, which is a float.
#[track_caller]
fn check(body: &str, expected: &str) {
    let text = format!("@0 = callee {{ |v0: float64[1d, C], v1: int64, v2: float64|\n{body}\n}}");
    let error = verify(&text.parse().unwrap()).err().expect("it is invalid");
    assert_eq!(error.to_string(), format!("in @0: {expected}"));
}

#[test]
fn the_specifications_example_is_valid() {
    let lines = include_str!("../ir.rs").lines().map(|line| line.trim_start_matches("//!"));
    let example: Vec<&str> =
        lines.skip_while(|line| !line.contains("@0")).take_while(|line| !line.contains("```")).collect();
    let module: Module = example.join("\n").parse().unwrap();
    assert_eq!(verify(&module).unwrap().module().count(|_| true), 4);
}

#[test]
fn every_operation_refuses_a_wrong_list_of_operands() {
    let valid: Module = EVERY_OPERATION.parse().unwrap();
    verify(&valid).unwrap();
    for (id, function) in valid.functions.iter().enumerate() {
        let mut count = 0;
        function.body.walk(&mut |_| count += 1);
        for target in 0..count {
            for damages_results in [false, true] {
                let mut module = valid.clone();
                // No operation takes or gives a vector of three lanes.
                let odd = module.functions[id].new_value(Type::Vector(DType::I8, 3));
                let stray = module.functions[id].new_value(Type::Vector(DType::I8, 3));
                let body = &mut module.functions[id].body;
                let mut damaged = None;
                let mut position = 0;
                body.each_block_mut(&mut |block| {
                    for stmt in &mut block.stmts {
                        if position == target {
                            if damages_results {
                                stmt.results.push(stray)
                            } else {
                                stmt.args.push(odd)
                            }
                            damaged = Some(stmt.op.clone());
                        }
                        position += 1;
                    }
                });
                body.stmts.insert(0, Stmt::new(Op::Blank, &[], &[odd], Loc(0)));
                assert!(verify(&module).is_err(), "`{}` took it", damaged.unwrap());
            }
        }
    }
}

#[test]
fn a_value_is_defined_once() {
    check("v1: int64 = dim(0) v0", "dim(0) > v1 is defined twice");
}

#[test]
fn a_value_is_visible_from_its_definition_to_the_end_of_its_block() {
    check("v3: int64 = neg v3", "neg > v3 is not visible");
    check("for 0, v1 { |v3: int64| }\nv4: int64 = neg v3", "neg > v3 is not visible");
}

#[test]
fn an_exit_carries_the_types_that_its_target_takes() {
    check("yield v1", "exit value 0 is one too many");
    check("v3: int64 = if true { yield v1 } { }", "if > exit value 0 should be int64, and is missing");
    check(
        "v3: int64 = scope(^1) { break ^1 v2 }",
        "scope(^1) > exit value 0 should be int64, and is float64",
    );
}

#[test]
fn a_statement_has_the_blocks_of_its_operation() {
    check("if true { }", "if > expected 2 blocks, found 1");
    check("poll { }", "poll > expected 0 blocks, found 1");
    check("for 0, v1 { }", "for.serial > parameter 0 should be int64, and is missing");
}

#[test]
fn a_break_goes_to_an_enclosing_scope_and_never_leaves_a_grid() {
    check("break ^1", "a break has no scope");
    check("scope(^1) { grid(0) { break ^1 } }", "scope(^1) > grid.serial(0) > a break has no scope");
}

#[test]
fn operands_have_the_types_of_their_operation() {
    check("v3: float64 = add v2, v1", "add > argument 1 should be float64, and is int64");
    check("v3: int64 = sqrt v1", "sqrt > result 0 should be a float, and is int64");
    check("v3: float64 = read v0", "read > argument 1 should be int64, and is missing");
    check("v3: float64 = read v1", "read > argument 0 should be an array, and is int64");
    check("v3: int32 = bitcast v2", "bitcast > its width is out of range");
    check("v3: int64 = dim(1) v0", "dim(1) > its axis is out of range");
}

#[test]
fn no_function_takes_a_vector() {
    let error = verify(&"@0 = nest { |v0: float64x4|\n}".parse().unwrap()).err().expect("it is invalid");
    assert_eq!(error.to_string(), "in @0: parameter 0 should be anything but a vector, and is float64x4");
}

#[test]
fn scalars_and_vectors_do_not_mix() {
    let vector = "v3: float64x4 = pack v2\n";
    check(&format!("{vector}v4: bool = eq v3, v3"), "eq > result 0 should be boolx4, and is bool");
    check(
        &format!("{vector}v4: float64x4 = pack v3"),
        "pack > argument 0 should be float64, and is float64x4",
    );
    check(&format!("{vector}v4: int64 = cast v3"), "cast > argument 0 should be float64, and is float64x4");
}

#[test]
fn a_call_fits_its_target() {
    check("call(@0) v0, v1", "call(@0) > argument 2 should be float64, and is missing");
    check("call(@1)", "call(@1) > @1 is not a function that it can run");
    check("spawn(@0) 1, 1, 1", "spawn(@0) > @0 is not a function that it can run");
}

#[test]
fn no_exit_is_pending() {
    check("pending 0", "an exit is pending");
}
