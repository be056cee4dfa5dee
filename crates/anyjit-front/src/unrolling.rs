//! Taking all the items of an iterable at compile time.

use anyjit_ir::{Binary, Compare, Value};

use crate::evaluator::{Evaluator, Outcome};
use crate::loops::Counted;
use crate::value::Val;

impl<'a> Evaluator<'a> {
    /// The items of an iterable whose length is a constant, or is checked to equal `expected`.
    pub fn unroll(&mut self, val: Val<'a>, expected: Option<usize>) -> Outcome<Vec<Val<'a>>> {
        let iterable = self.iterable(val)?;
        if let Some(items) = iterable.items() {
            return Ok(items.to_vec());
        }
        let Counted { start, stop, item, .. } = self.counted(&iterable)?;
        let length = self.b.sub(stop, start);
        let count = match (self.b.as_int(length), expected) {
            (Some(count), _) => count.max(0) as usize,
            (None, Some(expected)) => {
                self.check_unpacked(length, expected)?;
                expected
            }
            (None, None) => {
                return self.refuse(
                    "the number of items here is not known at compile time",
                    "fill an array in a loop",
                );
            }
        };
        self.check_unrolled(count)?;
        let item_at = |at| {
            let counter = self.b.binary_with(Binary::Add, start, at as i64);
            self.item(&item, counter)
        };
        (0..count).map(item_at).collect()
    }

    pub fn check_unpacked(&mut self, length: Value, expected: usize) -> Outcome<()> {
        let wanted = self.b.int(expected as i64);
        let few_enough = self.b.compare(Compare::Le, length, wanted);
        self.check(
            few_enough,
            "ValueError",
            &format!("too many values to unpack (expected {expected})"),
            &[],
        )?;
        let enough = self.b.compare(Compare::Le, wanted, length);
        self.check(
            enough,
            "ValueError",
            &format!("not enough values to unpack (expected {expected}, got {{}})"),
            &[Val::int(length)],
        )
    }
}
