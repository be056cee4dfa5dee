#!/usr/bin/env bash
# Builds anyjit for Windows, and runs Python with these arguments under Wine.
# `windows.sh cargo-test ARGUMENT...` runs Rust's tests there instead.
. "$(dirname "$0")/common.sh"

TARGET=x86_64-pc-windows-gnu
ROOT=$CROSS/windows
SITE=$ROOT/python/Lib/site-packages
WINE=/usr/lib/wine/wine64
# Microsoft's own C library comes with Python. Wine is not to offer .NET, a browser or a debugger.
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,winedbg.exe='
export WINEPREFIX=$ROOT/prefix WINEDEBUG=${WINEDEBUG:--all}
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$WINE

install_python() {
    foreign_python "$ROOT/python" win-64
    # `lib` would hide `Lib`, and Wine has its own API sets.
    rm -rf "$ROOT/python/lib" "$ROOT"/python/api-ms-*.dll
    # pip goes by this machine when it picks the dependencies, so those for Windows are named: the first three.
    test_wheels "$SITE" --platform win_amd64 colorama platformdirs tzdata dask distributed flit_core ipykernel \
        joblib jupyter_client line_profiler mypy nvidia-cuda-nvcc-cu12 pandas psutil pyopencl xarray
    $WINE wineboot --init
    $WINE winecfg -v win10
    local random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
    [ -e "$random" ] || x86_64-w64-mingw32-gcc -shared -O2 "$SCRIPTS/process_prng.c" -o "$random" -ladvapi32
    touch "$ROOT/installed"
}

system_packages gcc-mingw-w64-x86-64-win32 wine64
rust_target $TARGET
mkdir -p "$ROOT"
[ -e "$ROOT/installed" ] || install_python
if [ "${1:-}" = cargo-test ]; then
    # With the extension among the packages, the dependencies have its features and are not built again.
    exec cargo test --locked --quiet --profile cross --target $TARGET --package anyjit-py "${@:2}"
fi

cargo build --locked --quiet --profile cross --target $TARGET --package anyjit-py
install "$CARGO_TARGET_DIR/$TARGET/cross/_core.dll" "python/anyjit/_core.cp${PYTHON_VERSION/.}-win_amd64.pyd"
echo "Z:$PWD/python" >"$SITE/anyjit.pth"
unset PYTHONDONTWRITEBYTECODE
# Under Wine, Python starts only if its streams are pipes.
: | $WINE "$ROOT/python/python.exe" "$@" 2>&1 | cat
