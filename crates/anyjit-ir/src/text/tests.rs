use strum::IntoEnumIterator;

use crate::{Module, Opcode};

const EVERY_OPERATION: &str = include_str!("../../tests/every_operation.ir");

#[track_caller]
fn check_error(text: &str, expected: &str) {
    assert_eq!(text.parse::<Module>().expect_err("it is malformed").to_string(), expected);
}

#[test]
fn every_operation_prints_as_it_was_read() {
    let module: Module = EVERY_OPERATION.parse().unwrap();
    assert_eq!(module.to_string(), EVERY_OPERATION);
    for opcode in Opcode::iter() {
        assert!(module.count(|op| Opcode::from(op) == opcode) > 0, "the sample has no `{opcode}`");
    }
}

#[test]
fn constants_that_look_alike_stay_apart() {
    let text =
        "@0 = callee { print(0) 0, 0:int32, 0.0, -0.0, 0.0:float32, false, nan(0x7ff8000000000001), 0 }";
    let module: Module = text.parse().unwrap();
    assert_eq!(module.functions[0].values.len(), 7);
}

#[test]
fn comments_and_blank_lines_are_passed_over() {
    let module: Module = "; a function\n\n@0 = callee { ; its body\r\n\n  poll ; once\n}".parse().unwrap();
    assert_eq!(module.to_string(), "@0 = callee {\n  poll\n}\n");
}

#[test]
fn an_error_names_its_line() {
    check_error("@1 = callee {}", r#"line 1: expected function 0, found "1 = callee {}""#);
    check_error("@0 = callee {\n\n  poll.twice\n}", r#"line 3: expected an operation, found "poll.twice""#);
    check_error("@0 = callee {\n  yield 256:uint8\n}", r#"line 2: expected an operand, found "256:uint8""#);
    check_error("@0 = callee {\n  v0: real = blank\n}", r#"line 2: expected a type, found "real = blank""#);
    check_error(
        "@0 = callee {\n  check(1) true false",
        r#"line 2: expected the end of the statement, found "false""#,
    );
}

#[test]
fn no_part_of_a_module_makes_the_parser_panic() {
    let refused = (0..EVERY_OPERATION.len()).filter(|&end| EVERY_OPERATION[..end].parse::<Module>().is_err());
    assert!(refused.count() > EVERY_OPERATION.len() - 20);
}
