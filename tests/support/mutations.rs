//! Seeded damage to bytes, for the crates' fuzz tests. `FUZZ_ROUNDS=100` makes a hundred times as many.

/// Copies of `whole`, each with a few bytes changed, put in or cut off.
pub fn mutations(whole: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(1, |text| text.parse().expect("it is a number"));
    let mut state = 1u64;
    let mut below = move |end: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % end
    };
    (0..count * rounds).map(move |_| {
        let mut bytes = whole.to_vec();
        for _ in 0..=below(4) {
            let at = below(bytes.len());
            let end = bytes.len().min(at + 1 + below(8));
            match below(16) {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, below(256) as u8),
                2..5 => bytes[at..end].fill([0, 0x7f, 0xff][below(3)]),
                5..10 => bytes[at] ^= 1 << below(8),
                _ => bytes[at] = below(256) as u8,
            }
        }
        bytes
    })
}
