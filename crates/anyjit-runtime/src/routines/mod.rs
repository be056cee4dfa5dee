//! Whole-array operations that are compiled once, here, and not into each function that uses them.
//!
//! The library reaches them through `p.routine`, and has checked the shapes. Each gives the same bits for
//! every thread count.

mod draws;
mod factors;
mod fourier;
mod operands;
mod product;
mod scratch;
mod sort;
mod team;
mod text;

use crate::Call;
use operands::Operands;
use team::Team;

/// The call has failed, and knows why.
struct Halt;

type Outcome<T = ()> = Result<T, Halt>;

pub(crate) fn address_of(name: &str) -> Option<usize> {
    macro_rules! among {
        ($($module:ident::$routine:ident),*) => {
            match name {
                $(stringify!($routine) => {
                    unsafe extern "C" fn entry<'a>(call: &'a Call<'a>, words: *const i64, count: usize) -> i32 {
                        // SAFETY: the emitter passes `count` words, which are those that the routine lists.
                        unsafe {
                            let (operands, is_threaded) = Operands::new(std::slice::from_raw_parts(words, count));
                            $module::$routine(Team::new(call, is_threaded), operands).is_err().into()
                        }
                    }
                    Some(entry as *const () as usize)
                })*
                _ => None,
            }
        };
    }
    among!(
        product::multiply,
        product::contract,
        sort::sort,
        sort::select,
        sort::argsort,
        sort::search,
        fourier::transform,
        draws::draw_doubles,
        draws::draw_bounded,
        factors::invert,
        factors::solve,
        factors::determinant,
        factors::log_determinant,
        factors::cholesky,
        factors::diagonalise,
        factors::decompose,
        text::format_float,
        text::parse_float,
        text::hold_text,
        text::extend_text
    )
}
