//! `%` on Python's integers, which is exact even where the dividend, such as `a * b + c`, does not fit.

use anyjit_ir::{Binary, DType, Exact, Op, Value};
use num_bigint::BigInt;

use crate::evaluator::{Evaluator, Outcome};
use crate::library;
use crate::value::{Number, Val};

/// The most operations in a dividend that are done again modulo the divisor.
const MAX_OPERATIONS: u32 = 8;

/// A dividend, as the operations that made it.
enum Term {
    Leaf(Value),
    Operation(Binary, Box<[Term; 2]>),
}

impl<'a> Evaluator<'a> {
    /// Gives nothing where the usual rule is exact.
    pub fn exact_remainder(&mut self, dividend: Value, modulus: Value) -> Outcome<Option<Val<'a>>> {
        // A modulus of 2 to the 63 or more is no `int64`, so the usual rule cannot take it.
        if let Some(mask) = self.mask_for(modulus)
            && (!self.b.is_exact(dividend) || mask.bits() >= 63)
        {
            let mask = self.integer(&mask).and_then(|mask| self.number(&mask))?;
            let low_bits = self.exact_bits(Binary::And, dividend, mask.real)?;
            return Ok(Some(self.python_int(low_bits)));
        }
        self.expose_products_in(dividend);
        let term = self.term_of(dividend, &mut { MAX_OPERATIONS });
        let is_unsigned = self.has_unsigned(&term) || self.b.dtype(modulus) == DType::U64;
        if !is_unsigned && !term.has_product() {
            return Ok(None);
        }
        self.check_divisor(modulus, "integer modulo by zero")?;
        let mut conditions = vec![self.b.bool(!is_unsigned)];
        let wrapped = self.wrapped(&term, &mut conditions);
        let fits = self.b.all_of(conditions);
        let modulus = self.python_int(modulus);
        let remainder = self.choose(fits, |this, fits| {
            if fits {
                return this.call_library(
                    library::MODULAR,
                    "remainder",
                    [Val::int(wrapped), modulus.clone()],
                );
            }
            let residue = this.residue_of(&term, &modulus)?;
            this.call_library(library::MODULAR, "with_sign_of", [residue, modulus.clone()])
        })?;
        Ok(Some(remainder))
    }

    /// The values that `%` would take this one apart into, and whether it multiplies any of them.
    pub fn leaves_of_dividend(&self, dividend: Value) -> (Vec<Value>, bool) {
        let term = self.term_of(dividend, &mut { MAX_OPERATIONS });
        (term.leaves(), term.has_product())
    }

    /// For a constant power of two up to 2 to the 64, the mask that takes the same remainder.
    fn mask_for(&self, modulus: Value) -> Option<BigInt> {
        let modulus = self.integer_constant(Number::real(self.b.dtype(modulus), true, modulus))?;
        let bit = modulus.trailing_zeros().filter(|&bit| bit <= 64)?;
        (modulus == BigInt::from(1) << bit).then(|| modulus - 1)
    }

    fn term_of(&self, value: Value, budget: &mut u32) -> Term {
        match self.b.definition(value) {
            Some((Op::Exact(Exact::Cast, _), &[unsigned])) if self.b.dtype(value) == DType::I64 => {
                Term::Leaf(unsigned)
            }
            Some((&Op::Exact(Exact::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul)), _), &[a, b]))
                if *budget > 0 =>
            {
                *budget -= 1;
                Term::Operation(op, [self.term_of(a, budget), self.term_of(b, budget)].into())
            }
            _ => Term::Leaf(value),
        }
    }

    fn has_unsigned(&self, term: &Term) -> bool {
        match term {
            Term::Leaf(value) => self.b.dtype(*value) == DType::U64,
            Term::Operation(_, operands) => operands.iter().any(|operand| self.has_unsigned(operand)),
        }
    }

    /// Its value as an `int64`, which is right if the conditions that this adds hold.
    fn wrapped(&mut self, term: &Term, conditions: &mut Vec<Value>) -> Value {
        match term {
            Term::Leaf(value) => self.b.cast(*value, DType::I64),
            Term::Operation(op, operands) => {
                let a = self.wrapped(&operands[0], conditions);
                let b = self.wrapped(&operands[1], conditions);
                conditions.push(self.b.fits(*op, a, b));
                self.b.binary(*op, a, b)
            }
        }
    }

    fn residue_of(&mut self, term: &Term, modulus: &Val<'a>) -> Outcome<Val<'a>> {
        let (op, operands) = match term {
            Term::Leaf(value) => {
                let number = self.python_int(*value);
                return self.call_library(library::MODULAR, "residue", [number, modulus.clone()]);
            }
            Term::Operation(op, operands) => (op, operands),
        };
        let a = self.residue_of(&operands[0], modulus)?;
        let b = self.residue_of(&operands[1], modulus)?;
        let function = match op {
            Binary::Add => "add",
            Binary::Sub => "subtract",
            _ => "multiply",
        };
        self.call_library(library::MODULAR, function, [a, b, modulus.clone()])
    }
}

impl Term {
    fn leaves(&self) -> Vec<Value> {
        match self {
            Self::Leaf(value) => vec![*value],
            Self::Operation(_, operands) => operands.iter().flat_map(Self::leaves).collect(),
        }
    }

    fn has_product(&self) -> bool {
        match self {
            Self::Leaf(_) => false,
            Self::Operation(op, operands) => *op == Binary::Mul || operands.iter().any(Self::has_product),
        }
    }
}
