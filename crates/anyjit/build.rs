//! Hashes the compiler's sources, so that code from another build is never taken for this one's.

use std::path::{Path, PathBuf};

fn main() {
    let mut files = Vec::new();
    for name in [
        "anyjit",
        "anyjit-ir",
        "anyjit-front",
        "anyjit-opt",
        "anyjit-emit",
        "anyjit-runtime",
        "anyjit-device",
        "anyjit-py",
    ] {
        let folder = Path::new("..").join(name).join("src");
        println!("cargo::rerun-if-changed={}", folder.display());
        list(&folder, &mut files);
    }
    files.sort();
    let mut hasher = blake3::Hasher::new();
    for file in files {
        hasher.update(&std::fs::read(file).expect("a source file can be read"));
    }
    println!("cargo::rustc-env=ANYJIT_BUILD_HASH={}", hasher.finalize().to_hex());
}

fn list(folder: &Path, files: &mut Vec<PathBuf>) {
    for path in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_dir() { list(&path, files) } else { files.push(path) }
    }
}
