# What the scripts for other platforms share. They run on Debian for x86-64, and need rustup and micromamba.
set -euo pipefail
SCRIPTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cd "$SCRIPTS/../.."

# Toolchains, interpreters and builds are kept here.
CROSS=$(realpath -m "${ANYJIT_CROSS_DIR:-target/platforms}")
PYTHON_VERSION=3.11
mkdir -p "$CROSS"
export CARGO_TARGET_DIR=$CROSS/target MAMBA_ROOT_PREFIX=$CROSS/mamba
export PYO3_CROSS_PYTHON_VERSION=$PYTHON_VERSION PYO3_BUILD_EXTENSION_MODULE=1

fail() {
    echo "$*" >&2
    exit 1
}

# Installs those of Debian's packages that are missing. Nothing else needs root.
system_packages() {
    local package missing=()
    for package; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    [ "$(id -u)" = 0 ] || fail "This needs root once: sudo apt-get install ${missing[*]}"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

rust_target() {
    [ -d "$(rustc --print target-libdir --target "$1")" ] || rustup target add "$1"
}

# foreign_python FOLDER PLATFORM: conda-forge's CPython for another platform.
foreign_python() {
    command -v micromamba >/dev/null || fail "This needs micromamba, which fetches Python for other platforms."
    micromamba create --yes --quiet --prefix "$1" --platform "$2" --override-channels --channel conda-forge \
        "python=$PYTHON_VERSION"
}

# test_wheels FOLDER PIP_ARGUMENT...: what the package and its host tests import.
test_wheels() {
    python3 -m pip install --quiet --no-compile --no-warn-conflicts --only-binary :all: --python-version $PYTHON_VERSION --upgrade \
        --target "$@" numpy llvmlite scipy pytest hypothesis mpmath cloudpickle tqdm threadpoolctl
}
