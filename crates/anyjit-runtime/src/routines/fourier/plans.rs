//! Plans for transforms. Each thread keeps its latest, so there is no lock to wait for or to lose in a `fork`.

use std::cell::RefCell;
use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftPlanner};

use crate::routines::{Outcome, Team};

const MOST_PLANS: usize = 16;
/// Older plans go once the lengths add up to this.
const MOST_POINTS: usize = 1 << 22;
/// More than planning takes, even for a prime length.
const BYTES_PER_POINT: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Complex,
    FromReal,
    ToReal,
}

/// Only the one to real numbers is an inverse transform.
#[derive(Clone)]
pub enum Plan {
    Complex(Arc<dyn Fft<f64>>),
    FromReal(Arc<dyn RealToComplex<f64>>),
    ToReal(Arc<dyn ComplexToReal<f64>>),
}

thread_local! {
    /// With the latest first.
    static PLANS: RefCell<Vec<(Kind, usize, Plan)>> = const { RefCell::new(Vec::new()) };
}

impl Plan {
    pub fn get(team: Team, kind: Kind, length: usize) -> Outcome<Self> {
        PLANS.with_borrow_mut(|plans| {
            match plans.iter().position(|plan| (plan.0, plan.1) == (kind, length)) {
                Some(at) => plans[..=at].rotate_right(1),
                None => {
                    let mut points = length;
                    plans.truncate(MOST_PLANS - 1);
                    plans.retain(|plan| {
                        points = points.saturating_add(plan.1);
                        points <= MOST_POINTS
                    });
                    plans.insert(0, (kind, length, Self::new(team, kind, length)?));
                }
            }
            Ok(plans[0].2.clone())
        })
    }

    fn new(team: Team, kind: Kind, length: usize) -> Outcome<Self> {
        // The planners end the process if they run out of memory, so ask for it first.
        let bytes = length.saturating_mul(BYTES_PER_POINT);
        let mut probe = Vec::<u8>::new();
        probe.try_reserve_exact(bytes).map_err(|_| team.out_of_memory(bytes))?;
        drop(std::hint::black_box(probe));
        Ok(match kind {
            Kind::Complex => Self::Complex(FftPlanner::new().plan_fft_forward(length)),
            Kind::FromReal => Self::FromReal(RealFftPlanner::new().plan_fft_forward(length)),
            Kind::ToReal => Self::ToReal(RealFftPlanner::new().plan_fft_inverse(length)),
        })
    }

    pub fn scratch_length(&self) -> usize {
        match self {
            Self::Complex(plan) => plan.get_inplace_scratch_len(),
            Self::FromReal(plan) => plan.get_scratch_len(),
            Self::ToReal(plan) => plan.get_scratch_len(),
        }
    }
}
