//! The intervals that integer results lie in.

use crate::{Binary, Builder, DType, Interval, Op, Value};

impl Builder {
    /// An interval that holds an integer result, when one narrower than its type is known.
    pub(super) fn result_range(&self, op: &Op, args: &[Value], dtype: DType) -> Option<Interval> {
        if !dtype.is_integer() {
            return None;
        }
        let hull = |a: Interval, b: Interval| Interval { low: a.low.min(b.low), high: a.high.max(b.high) };
        let range = match (op, args) {
            (Op::Dim(_) | Op::WorkItem(..), _) => Interval::EXTENT,
            (Op::Index(_), _) => Interval { low: 0, high: Interval::EXTENT.high - 1 },
            (Op::Stretch, &[i, _]) => Interval { low: 0, high: self.range(i).high.max(0) },
            (Op::Select, &[_, a, b]) | (Op::Broadcast, &[a, b]) => hull(self.range(a), self.range(b)),
            (Op::Cast, &[a]) => self.range(a),
            (&Op::Binary(op, _), &[a, b]) => binary_range(op, self.range(a), self.range(b))?,
            _ => return None,
        };
        range.within(dtype.limits()).then_some(range)
    }
}

fn binary_range(op: Binary, x: Interval, y: Interval) -> Option<Interval> {
    let (low, high) = match op {
        Binary::Add => (x.low + y.low, x.high + y.high),
        Binary::Sub => (x.low - y.high, x.high - y.low),
        Binary::Mul => {
            let corners = [(x.low, y.low), (x.low, y.high), (x.high, y.low), (x.high, y.high)];
            let products = corners.map(|(a, b)| a.saturating_mul(b));
            (products.into_iter().min()?, products.into_iter().max()?)
        }
        Binary::Min => (x.low.min(y.low), x.high.min(y.high)),
        Binary::Max => (x.low.max(y.low), x.high.max(y.high)),
        Binary::Div if x.low >= 0 && y.low >= 0 => (0, x.high / y.low.max(1)),
        Binary::Rem if x.low >= 0 && y.low >= 0 => (0, x.high.min(y.high.max(1) - 1)),
        Binary::Shr if x.low >= 0 && y.low >= 0 && y.high < 8 => (0, x.high >> y.low),
        Binary::Shr if x.low >= 0 => (0, x.high),
        Binary::And if y.low >= 0 => (0, y.high),
        Binary::And if x.low >= 0 => (0, x.high),
        _ => return None,
    };
    Some(Interval { low, high })
}
