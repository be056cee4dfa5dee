use crate::*;

/// Builds an expression of `x`, which may be any `int64`, and `n`, which is an extent. Checks the operations
/// that it added.
#[track_caller]
fn check(build: impl FnOnce(&mut Builder, Value, Value), expected: &str) {
    let mut b = Builder::default();
    let (x, n, mark) = (b.fresh(Type::INDEX), b.extent_param(), b.mark());
    build(&mut b, x, n);
    let mut ops = Vec::new();
    b.block(mark, Vec::new(), Exit::Unreachable).walk(&mut |stmt| ops.push(stmt.op.to_string()));
    assert_eq!(ops.join(" "), expected);
}

fn checked(b: &mut Builder, index: Value, extent: Value) {
    b.emit_one(Op::Index(Some(Site(0))), &[index, extent], Type::INDEX);
}

#[test]
fn equal_operations_are_one_value() {
    check(|b, x, n| assert_eq!(b.mul(x, n), b.mul(n, x)), "mul");
}

#[test]
fn a_sum_is_ordered_only_if_it_cannot_wrap() {
    let is_below_next = |b: &mut Builder, value: Value| {
        let next = b.binary_with(Binary::Add, value, 1);
        b.compare(Compare::Lt, value, next);
    };
    check(|b, _, n| is_below_next(b, n), "add");
    check(|b, x, _| is_below_next(b, x), "add lt");
}

#[test]
fn adding_zero_to_a_float_stays_since_it_changes_minus_zero() {
    let add_zero = |b: &mut Builder, x: Value, _| {
        let float = b.cast(x, DType::F64);
        b.binary_with(Binary::Add, float, 0);
    };
    check(add_zero, "cast add");
}

#[test]
fn a_loops_index_needs_no_check_against_its_own_stop() {
    let index_loop = |b: &mut Builder, start: i64, stop: Value, extent: Value| {
        let range = (b.int(start), stop);
        b.plain_loop(LoopInfo::default(), range, |b, index| checked(b, index, extent));
    };
    check(|b, _, n| index_loop(b, 0, n, n), "for.serial");
    check(|b, _, n| index_loop(b, -1, n, n), "for.serial index(0)");
    check(|b, x, n| index_loop(b, 0, x, n), "for.serial index(0)");
}

#[test]
fn what_a_branch_knows_ends_with_it() {
    let check_twice = |b: &mut Builder, x: Value, n: Value| {
        let is_less = b.compare(Compare::Lt, x, n);
        b.when(is_less, |b| b.effect(Op::Check(Site(1)), &[is_less]));
        b.effect(Op::Check(Site(2)), &[is_less]);
    };
    check(check_twice, "lt if check(2)");
}

#[test]
fn reads_are_shared_only_between_writes() {
    let read_thrice = |b: &mut Builder, x: Value, n: Value| {
        let array = b.alloc(DType::I64, &[n]);
        assert_eq!(b.read(array, &[x]), b.read(array, &[x]));
        b.write(array, &[n], &[x]);
        b.read(array, &[x]);
    };
    check(read_thrice, "alloc read write read");
}

#[test]
fn a_view_is_contiguous_only_if_it_has_no_gaps() {
    let mut b = Builder::default();
    let (matrix, index) = (b.fresh(Type::Array(ArrayType::dense(DType::F64, 2))), b.fresh(Type::INDEX));
    let transposed = b.permute(matrix, &[1, 0]);
    let views = [b.row(matrix, index), transposed, b.row(transposed, index)];
    assert_eq!(views.map(|view| b.ty(view).array().layout), [Layout::C, Layout::F, Layout::Strided]);
    assert_eq!(b.permute(transposed, &[1, 0]), matrix);
}
