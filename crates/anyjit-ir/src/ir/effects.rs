//! What the passes may assume of each operation. The `match` has no default, so a new one cannot be left out.

use crate::Op;

/// What an operation itself does, whatever is in its blocks. Each allows less than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Its results depend on its arguments alone, so it may run anywhere that they are visible.
    Pure,
    /// It must stay where it is, but may go if its results are unused.
    Removable,
    /// It must run, and in its order.
    Ordered,
    /// It may also change memory that existed before it.
    Writes,
}

impl Op {
    pub fn effect(&self) -> Effect {
        use Op::*;
        match self {
            Unary(_) | Binary(..) | Compare(_) | Select | Cast | Bitcast | Fits(_) | Fma | Libm(_) => {
                Effect::Pure
            }
            Elementary(..) => Effect::Pure,
            Broadcast | Stretch | Index(None) | WorkItem(..) | Lanes | Blank | LikelyOne => Effect::Pure,
            Dim(_) | Stride(_) | Address | Overlap | View(_) | Restride | Offset => Effect::Pure,
            Pack | Lane(_) | Shuffle(_) | Any => Effect::Pure,

            Read | Load | Alloc | Allocate(_) | SizeIfFits(_) | Slot(_) | Local(_) | Bind(_) => {
                Effect::Removable
            }
            If | Scope(_) | For(_) | Grid(_) | Generate(_) | Composite(_) | Region(_) | Groups => {
                Effect::Removable
            }
            Service(crate::Service::NewObjectId) => Effect::Removable,
            Container(crate::ContainerOp::Null) => Effect::Removable,

            Check(_) | Index(Some(_)) | Exact(..) | Print(_) | Poll | Draw | Butterfly => Effect::Ordered,
            Collective(crate::Collective::Shuffle | crate::Collective::Ballot) => Effect::Ordered,
            Service(_) | Extern(_) | Container(_) | Borrow | Retain | Release => Effect::Ordered,
            // It may never end.
            Loop => Effect::Ordered,

            Write | Assign(_) | Store | Atomic(_) | Call(_) | Routine(..) | Foreign => Effect::Writes,
            Spawn(_) | Launch(..) | Fetch(_) | SyncArguments => Effect::Writes,
            Barrier | Collective(crate::Collective::Barrier) | Fence => Effect::Writes,
        }
    }

    pub fn is_pure(&self) -> bool {
        self.effect() == Effect::Pure
    }

    /// Whether it must run even when its results are unused.
    pub fn has_effect(&self) -> bool {
        self.effect() >= Effect::Ordered
    }

    pub fn writes(&self) -> bool {
        self.effect() == Effect::Writes
    }
}
