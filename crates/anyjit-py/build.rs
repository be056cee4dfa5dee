//! Declares the one function of Python's that PyO3 does not.

use std::path::Path;
use std::{env, fs};

const DECLARATION: &str = r#"
unsafe extern "C" {
    /// Finds a name along a class's bases without binding it. The reference is borrowed.
    fn _PyType_Lookup(class: *mut ffi::PyTypeObject, name: *mut ffi::PyObject) -> *mut ffi::PyObject;
}
"#;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let mut text = String::new();
    // On Windows an import names its library, and Python's has its version in its name.
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let library = pyo3_build_config::get().lib_name().expect("on Windows, Python is a library");
        text += &format!(r#"#[link(name = "{library}", kind = "raw-dylib")]"#);
    }
    let folder = env::var_os("OUT_DIR").expect("cargo gives a folder");
    fs::write(Path::new(&folder).join("type_lookup.rs"), text + DECLARATION)
        .expect("the folder can be written");
}
