//! Which of a caller's integer constants an instance can take as parameters, so that `f(x, 1)` and `f(x, 2)` share one.
//!
//! Arithmetic on constants is exact at any size, as in `(1 << bits) - 1`, and at run time it may overflow.

use anyjit_ir::{Binary, Block, Builder, Const, DType, Exact, Op, Stmt, Value};
use rustc_hash::FxHashSet;

/// Flags and negative numbers often decide a type, as an exponent does. Sums of these numbers cannot overflow.
pub fn is_plain_count(constant: Const) -> bool {
    constant.dtype == DType::I64 && constant.as_i64().is_some_and(|number| (0..1 << 31).contains(&number))
}

/// Whether knowing these parameters would have made a constant of an integer that may overflow, or that leaves the
/// function.
pub fn would_have_folded(body: &Block, known: &[Value], b: &Builder) -> bool {
    if known.is_empty() {
        return false;
    }
    // The values that are computed from the known parameters and from constants alone.
    let mut foldable: FxHashSet<Value> = known.iter().copied().collect();
    let mut is_found = false;
    body.walk(&mut |stmt| {
        let is_computed = |value: &Value| foldable.contains(value) && b.dtype(*value).is_integer();
        is_found |= matches!(stmt.op, Op::Call(_)) && stmt.args.iter().any(is_computed);
        if depends_only_on(stmt, &foldable, b) {
            is_found |= stmt.any(&may_grow);
            foldable.extend(&stmt.results);
        }
    });
    let mut results = body.exit.values().iter();
    is_found || results.any(|result| foldable.contains(result) && b.dtype(*result).is_integer())
}

fn depends_only_on(stmt: &Stmt, foldable: &FxHashSet<Value>, b: &Builder) -> bool {
    let inner = stmt.inner_values();
    let mut uses_foldable = false;
    let mut uses_other = false;
    stmt.each_use(&mut |value| {
        if foldable.contains(&value) {
            uses_foldable = true;
        } else if b.as_const(value).is_none() && !inner.contains(&value) {
            uses_other = true;
        }
    });
    uses_foldable && !uses_other && stmt.results.iter().all(|&result| !b.ty(result).is_array())
}

fn may_grow(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Exact(Exact::Binary(Binary::Mul | Binary::Shl), _))
}
