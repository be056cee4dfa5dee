//! The arguments of each named operation on whole arrays.

use super::Checked;
use super::operands::Operands;
use super::signatures::in_range;
use crate::{Binary, Border, Composite};

pub fn check_composite(op: Composite, args: &mut Operands) -> Checked {
    let target = args.array()?;
    match op {
        Composite::Scan(operator, axis) => {
            check_operator(operator)?;
            in_range(axis < target.rank, "axis")?;
            in_range(args.array()?.rank == target.rank, "rank")
        }
        Composite::Scatter(operator) => {
            check_operator(operator)?;
            args.array()?;
            (0..target.rank).try_for_each(|_| in_range(args.array()?.dtype.is_integer(), "type of index"))
        }
        Composite::Filter => in_range(target.rank == 1 && args.array()?.rank == args.array()?.rank, "rank"),
        Composite::Concat(axis) => {
            in_range(axis < target.rank, "axis")?;
            (0..args.remaining()).try_for_each(|_| in_range(args.array()?.rank == target.rank, "rank"))
        }
        Composite::Pad(border) => {
            in_range(args.array()?.rank == target.rank, "rank")?;
            args.indices(target.rank())?;
            if border == Border::Constant { args.element(target.dtype) } else { Ok(()) }
        }
        Composite::Contract => {
            let (a, b) = (args.array()?.rank, args.array()?.rank);
            in_range(a.min(b) >= 2 && a.max(b) == target.rank, "rank")
        }
    }
}

fn check_operator(operator: Binary) -> Checked {
    in_range(
        matches!(operator, Binary::Add | Binary::Sub | Binary::Mul | Binary::Min | Binary::Max),
        "operator",
    )
}
