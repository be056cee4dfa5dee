#!/usr/bin/env bash
# Links anyjit for macOS on Apple silicon, and fails if it needs a symbol that is neither Python's nor the system's.
# Zig is the C compiler and the linker, and has the list of the system's symbols, so Apple's SDK is not needed.
. "$(dirname "$0")/common.sh"

TARGET=aarch64-apple-darwin
ZIG=$CROSS/zig

[ -x "$ZIG/bin/cargo-zigbuild" ] || python3 -m pip install --quiet --target "$ZIG" ziglang cargo-zigbuild
export PATH=$ZIG/bin:$ZIG/ziglang:$PATH ZIG_GLOBAL_CACHE_DIR=$ZIG/cache CARGO_ZIGBUILD_CACHE_DIR=$ZIG/cache
system_packages llvm
rust_target $TARGET

# As in any extension, what the linker does not find is left to be looked up in the process.
cargo-zigbuild rustc --locked --quiet --profile cross --target $TARGET --package anyjit-py -- \
    -C link-arg=-undefined -C link-arg=dynamic_lookup
LIBRARY=$CARGO_TARGET_DIR/$TARGET/cross/lib_core.dylib
left=$(llvm-nm --undefined-only -m "$LIBRARY" | awk '!/\(from / { print $NF }')
[ -n "$left" ] || fail "$LIBRARY imports nothing of Python's."
if grep -v '^__\?Py' <<<"$left"; then
    fail "macOS has none of the symbols above."
fi
echo "The library links. All $(wc -l <<<"$left") symbols that it leaves undefined are Python's."
