//! The loader runs a sound object, and is not harmed by damaged ones.

#[path = "../../../tests/support/mutations.rs"]
mod mutations;

use anyjit_runtime::{Call, Code, Embedder};

/// `loader-windows.o` is `loader.ll`, compiled as on Windows.
const OBJECT: &[u8] = if cfg!(target_arch = "aarch64") {
    include_bytes!("../../../tests/data/loader-aarch64.o")
} else if cfg!(windows) {
    include_bytes!("../../../tests/data/loader-windows.o")
} else {
    include_bytes!("../../../tests/data/loader.o")
};

struct Quiet;

impl Embedder for Quiet {
    fn print(&self, _: u32, _: &[u64]) -> bool {
        true
    }

    fn print_runs_user_code(&self) -> bool {
        false
    }

    fn check_signals(&self) -> bool {
        true
    }
}

#[test]
fn each_kind_of_relocation_reaches_its_target() {
    let code = Code::load(&[OBJECT.to_vec()]).unwrap();
    for (choice, expected) in [(0, 8.0), (1, 3.0)] {
        let mut results = [0; 2];
        // SAFETY: the entry takes one word, which is 0 or 1, and gives two.
        unsafe { Call::new(&Quiet, None).run(&code, &[choice], &mut results) }.unwrap();
        // SAFETY: the second is the address of C's `log2`.
        let log2: extern "C" fn(f64) -> f64 = unsafe { std::mem::transmute(results[1] as usize) };
        assert_eq!((f64::from_bits(results[0]), log2(4.0)), (expected, 2.0));
    }
}

#[test]
fn an_object_for_another_processor_is_refused() {
    let object: &[u8] = if cfg!(target_arch = "aarch64") {
        include_bytes!("../../../tests/data/loader.o")
    } else {
        include_bytes!("../../../tests/data/loader-aarch64.o")
    };
    assert!(Code::load(&[object.to_vec()]).is_err_and(|error| error.to_string().contains("this processor")));
}

#[test]
fn a_damaged_object_is_an_error_or_has_its_functions_within_itself() {
    let (mut loaded, mut refused) = (0, 0);
    for bytes in mutations::mutations(OBJECT, 20_000) {
        let Ok(code) = Code::load(&[bytes]) else {
            refused += 1;
            continue;
        };
        loaded += 1;
        let entry = code.functions["anyjit_entry"].start;
        let mut ends = code.functions.values().flat_map(|addresses| [addresses.start, addresses.end]);
        assert!(ends.all(|address| address.abs_diff(entry) < 1 << 16));
    }
    assert!(loaded > 1000 && refused > 1000);
}
