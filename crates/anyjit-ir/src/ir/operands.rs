//! Names for a statement's arguments. Those stay one list, so that a pass can copy a statement of any kind.
//!
//! Each name is for the operations that it lists, and asking another for it is a bug.

use crate::{Function, Op, Stmt, Value};

macro_rules! operands {
    ($($(#[$doc:meta])* $name:ident -> $ty:ty: $ops:pat => |$args:ident| $value:expr;)*) => {
        impl Stmt {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self) -> $ty {
                use Op::*;
                assert!(matches!(self.op, $ops), "`{}` has no {}", self.op, stringify!($name));
                let $args = &self.args[..];
                $value
            }
        )*}
    };
}

operands! {
    condition -> Value: If | Select | Check(_) | Libm(_) => |args| args[0];
    /// What it gives if its condition is true, and if it is false.
    choices -> [Value; 2]: Select => |args| [args[1], args[2]];
    left -> Value: Binary(..) | Compare(_) | Fits(_) => |args| args[0];
    right -> Value: Binary(..) | Compare(_) | Fits(_) => |args| args[1];

    start -> Value: For(_) => |args| args[0];
    stop -> Value: For(_) => |args| args[1];

    index -> Value: Index(_) | Stretch => |args| args[0];
    extent -> Value: Index(_) | Stretch => |args| args[1];

    /// The array that it accesses, measures or views.
    array -> Value:
        Read | Write | Assign(_) | Atomic(_) | Dim(_) | Stride(_) | View(_) | Restride | Bind(_) | Fetch(_)
        => |args| args[0];
    read_indices -> &[Value]: Read => |args| &args[1..];

    pointer -> Value: Load | Store | Offset | Address => |args| args[0];
    /// How many elements from its pointer.
    offset -> Value: Load | Store | Offset => |args| args[1];
    stored -> Value: Store => |args| args[2];
}

impl Stmt {
    /// The indices of a `Read` or a `Write`.
    pub fn subscripts(&self, function: &Function) -> &[Value] {
        &self.args[1..=function.ty(self.array()).array().rank()]
    }
}
