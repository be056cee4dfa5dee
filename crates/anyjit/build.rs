//! Hashes the compiler's sources and its platform, so that code from another build is never taken for this one's.

use std::path::Path;

use walkdir::WalkDir;

const CRATES: [&str; 8] = [
    "anyjit",
    "anyjit-ir",
    "anyjit-front",
    "anyjit-opt",
    "anyjit-emit",
    "anyjit-runtime",
    "anyjit-device",
    "anyjit-py",
];

fn main() {
    let mut hasher = blake3::Hasher::new();
    // Two systems with one processor still differ in how they pass arguments.
    for name in ["CARGO_CFG_TARGET_ARCH", "CARGO_CFG_TARGET_OS"] {
        hasher.update(std::env::var(name).expect("cargo describes the target").as_bytes());
    }
    for name in CRATES {
        let folder = Path::new("..").join(name).join("src");
        println!("cargo::rerun-if-changed={}", folder.display());
        for entry in WalkDir::new(folder).sort_by_file_name().into_iter().flatten() {
            if entry.file_type().is_file() {
                hasher.update(&std::fs::read(entry.path()).expect("a source file can be read"));
            }
        }
    }
    println!("cargo::rustc-env=ANYJIT_BUILD_HASH={}", hasher.finalize().to_hex());
}
