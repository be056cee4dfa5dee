#!/usr/bin/env bash
# Builds anyjit for Linux on AArch64, and runs Python with these arguments under qemu.
# `aarch64.sh cargo-test ARGUMENT...` runs Rust's tests there instead.
. "$(dirname "$0")/common.sh"

TARGET=aarch64-unknown-linux-gnu
ROOT=$CROSS/aarch64
SITE=$ROOT/lib/python$PYTHON_VERSION/site-packages
QEMU='qemu-aarch64 -L /usr/aarch64-linux-gnu'
export QEMU_CPU=${QEMU_CPU:-neoverse-n1}
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$QEMU

install_python() {
    foreign_python "$ROOT" linux-aarch64
    test_wheels "$SITE" --platform manylinux2014_aarch64 --platform=manylinux_2_{27,28}_aarch64
    # This is also `sys.executable`, so that child processes are emulated with no help from the kernel.
    cat >"$ROOT/bin/emulated-python" <<END
#!/bin/sh
export LD_LIBRARY_PATH="$ROOT/lib" PYTHONPYCACHEPREFIX="$ROOT/bytecode"
unset PYTHONDONTWRITEBYTECODE
exec $QEMU -0 "\$0" "$ROOT/bin/python$PYTHON_VERSION" "\$@"
END
    chmod +x "$ROOT/bin/emulated-python"
}

system_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
rust_target $TARGET
if [ "${1:-}" = cargo-test ]; then
    # With the extension among the packages, the dependencies have its features and are not built again.
    exec cargo test --locked --quiet --profile cross --target $TARGET --package anyjit-py "${@:2}"
fi

[ -x "$ROOT/bin/emulated-python" ] || install_python
cargo build --locked --quiet --profile cross --target $TARGET --package anyjit-py
install "$CARGO_TARGET_DIR/$TARGET/cross/lib_core.so" "python/anyjit/_core.cpython-${PYTHON_VERSION/.}-aarch64-linux-gnu.so"
echo "$PWD/python" >"$SITE/anyjit.pth"
exec "$ROOT/bin/emulated-python" "$@"
