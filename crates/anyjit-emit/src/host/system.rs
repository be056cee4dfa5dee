//! Where host code depends on the system that it is for, which is always the one that the compiler runs on.
//! The rest follows from the triple that LLVM is given.

/// What goes between the result type and the callee in a call of C, whose callee may be variadic.
///
/// On x86-64 a variadic call suits any callee. On AArch64 a plain call is what `ctypes` makes, and Apple's variadic
/// one would put every argument on the stack.
pub const FOREIGN_PARAMETERS: &str = if cfg!(target_arch = "x86_64") { " (...)" } else { "" };

/// Those of every function.
pub fn attributes() -> String {
    let mut attributes = vec!["nounwind"];
    if cfg!(target_arch = "x86_64") {
        attributes.extend([r#""prefer-vector-width"="512""#, r#""min-legal-vector-width"="512""#]);
    }
    // A large frame must not step over the stack's guard page. On Windows LLVM sees to that unasked.
    if !cfg!(windows) {
        attributes.push(r#""probe-stack"="inline-asm""#);
    }
    format!("attributes #0 = {{ {} }}\n", attributes.join(" "))
}
