"""LLVM intrinsics and devices' built-ins, by name."""

from anyjit import types
from anyjit._compiler import _signatures
from anyjit.errors import DeviceOnlyError

# What follows `llvm.` in the intrinsics that a host can compile. This is known without loading LLVM.
_HOST_FAMILIES = frozenset(
    """
    abs acos annotation arithmetic asin assume atan atan2 bitreverse bswap canonicalize ceil clmul convert
    copysign cos cosh ctlz ctpop cttz debugtrap donothing exp exp10 exp2 expect experimental fabs floor fma
    fmuladd fptosi fptoui fptrunc fshl fshr get is ldexp llrint llround log log10 log2 lrint lround maximum
    maximumnum maxnum minimum minimumnum minnum nearbyint pow powi readcyclecounter readsteadycounter reset
    rint round roundeven sadd scmp sdiv set sideeffect sin sinh smax smin smul sqrt sshl ssub tan tanh trap
    trunc uadd ubsantrap ucmp udiv umax umin umul ushl usub vscale
    aarch64 arm bpf hexagon loongarch mips ppc riscv s390 wasm x86
    """.split()
)


class Extern:
    def __init__(self, symbol: str, signature: types.Signature) -> None:
        self.symbol, self.signature = symbol, signature
        prefix, _, rest = symbol.partition(".")
        self.device_only = prefix != "llvm" or rest.partition(".")[0] not in _HOST_FAMILIES
        result = signature.return_type.name if isinstance(signature.return_type, types.Number) else None
        self.description = (symbol, [arg.name for arg in signature.args], result, self.device_only)

    def __repr__(self) -> str:
        return f"extern({self.symbol!r}, {str(self.signature)!r})"

    def __call__(self, *args: object) -> object:
        if self.device_only:
            raise DeviceOnlyError(f"{self.symbol} exists only on a device")
        raise TypeError(f"{self.symbol} can be called only from compiled code")


def extern(symbol: str, signature: str | types.Signature) -> Extern:
    """Names an LLVM intrinsic or a device's built-in, for compiled code to call."""
    if not isinstance(symbol, str) or not symbol or not symbol.isprintable() or symbol.startswith("anyjit_"):
        raise ValueError(f"{symbol!r} cannot be an extern's symbol")
    declared = _signatures.signature_of(signature)
    numbers = [
        *declared.args,
        *([] if declared.return_type in (None, types.none) else [declared.return_type]),
    ]
    if not all(isinstance(each, types.Number) and not isinstance(each, types.Complex) for each in numbers):
        raise TypeError(f"an extern takes and returns real numbers, so it cannot be {declared}")
    return Extern(symbol, declared)
