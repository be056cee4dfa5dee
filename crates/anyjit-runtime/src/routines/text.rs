//! What strings need of the runtime: floats as text and back, and growth in place. Every vector here is dense.

use super::operands::Array;
use super::{Operands, Outcome, Team};

/// Python's `repr` has an exponent from this power of ten on.
const REPR_DIGITS: i32 = 16;

/// Takes code points to fill, an int64 for their count, a float64 that is finite and not negative, its style's letter,
/// the precision, and whether to keep trailing zeros. There must be room for 330 more code points than the precision.
pub unsafe fn format_float(_: Team, mut operands: Operands) -> Outcome {
    let codes = operands.array();
    let count = operands.array_of_rank(0);
    let value = f64::from_bits(operands.integer() as u64);
    let style = operands.integer() as u8;
    let precision = operands.integer() as usize;
    let text = float_text(value, style, precision, operands.integer() != 0);
    // SAFETY: the arrays have these dtypes, and no more is written than there is room for.
    unsafe {
        for (at, byte) in text.bytes().take(codes.size()).enumerate() {
            *codes.at::<u32>(at) = byte.into();
        }
        *count.at::<i64>(0) = text.len().min(codes.size()) as i64;
    }
    Ok(())
}

/// The styles are those of Python's `format`, with `r` for `repr` and `n` for a precision with no letter.
fn float_text(value: f64, style: u8, precision: usize, keeps_zeros: bool) -> String {
    let (digits, exponent) = match style {
        b'f' => return format!("{value:.precision$}"),
        b'e' => split_exponent(&format!("{value:.precision$e}")),
        b'r' => split_exponent(&format!("{value:e}")),
        _ => split_exponent(&format!("{value:.*e}", precision.max(1) - 1)),
    };
    let limit = match style {
        b'e' => i32::MIN,
        b'r' => REPR_DIGITS,
        b'n' => precision.max(1) as i32 - 1,
        _ => precision.max(1) as i32,
    };
    let digits = if style == b'e' || keeps_zeros { &digits[..] } else { digits.trim_end_matches('0') };
    let is_plain = (-4..limit).contains(&exponent);
    let whole_digits = if is_plain { exponent + 1 } else { 1 };

    let zeros = "0".repeat((1 - whole_digits).max(0) as usize);
    let width = whole_digits.max(1) as usize;
    let padded = format!("{zeros}{digits:0<width$}");
    let (whole, fraction) = padded.split_at(width);
    let point = match fraction {
        "" if is_plain && matches!(style, b'r' | b'n') => ".0",
        "" if !keeps_zeros => "",
        _ => ".",
    };
    if is_plain {
        format!("{whole}{point}{fraction}")
    } else {
        format!("{whole}{point}{fraction}e{exponent:+03}")
    }
}

/// The digits and the exponent of Rust's scientific notation.
fn split_exponent(text: &str) -> (String, i32) {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    (mantissa.replace('.', ""), exponent.parse().unwrap_or(0))
}

/// Takes a float64 to fill, an int64 for whether the text is a number, and its ASCII bytes.
pub unsafe fn parse_float(_: Team, mut operands: Operands) -> Outcome {
    let value = operands.array_of_rank(0);
    let verdict = operands.array_of_rank(0);
    // SAFETY: the arrays have these dtypes.
    unsafe {
        let parsed =
            str::from_utf8(bytes_of(operands.array_of_rank(1), 1)).ok().and_then(|text| text.parse().ok());
        *verdict.at::<i64>(0) = parsed.is_some().into();
        *value.at::<f64>(0) = parsed.unwrap_or(0.0);
    }
    Ok(())
}

/// Takes a new vector, how many of its elements are text, and their size. The rest is room for `extend_text`.
pub unsafe fn hold_text(_: Team, mut operands: Operands) -> Outcome {
    let buffer = operands.buffer();
    let room = operands.array();
    let [length, size] = [operands.integer(), operands.integer()].map(|number| number as usize);
    // SAFETY: the buffer is an operand's.
    unsafe { buffer.hold_text(room.address..room.address + room.size() * size, length * size) };
    Ok(())
}

/// Takes an int64 for whether it could be done, two vectors, and the size of their elements. It copies the second
/// to the end of the first if there is room there, which no other text can be using.
pub unsafe fn extend_text(team: Team, mut operands: Operands) -> Outcome {
    let verdict = operands.array_of_rank(0);
    let buffer = operands.buffer();
    let text = operands.array_of_rank(1);
    let more = operands.array_of_rank(1);
    let size = operands.integer() as usize;
    let end = text.address + text.size() * size;
    // SAFETY: the buffer is an operand's, and the room that is claimed is inside it and apart from all text.
    unsafe {
        let more = bytes_of(more, size);
        // A device would not learn of the store.
        let has_room = team.call().device.is_none() && buffer.claim_room(end..end + more.len());
        if has_room {
            (end as *mut u8).copy_from_nonoverlapping(more.as_ptr(), more.len());
        }
        *verdict.at::<i64>(0) = has_room.into();
    }
    Ok(())
}

/// # Safety
/// The vector must have elements of this size.
unsafe fn bytes_of<'a>(vector: Array<'a>, size: usize) -> &'a [u8] {
    match vector.size() {
        0 => &[],
        // SAFETY: it is dense, and outlives the routine.
        count => unsafe { std::slice::from_raw_parts(vector.address as *const u8, count * size) },
    }
}
