# shellcheck shell=bash
# Sourced by the other scripts, from the project's root.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/portcullis/tools
PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$tools/bin

# Debian's own Python is the one that sees Debian's Python packages.
export PYTHON=${PYTHON:-/usr/bin/python3}

# build PRESET [TARGET]...
build() {
  local preset=$1 tests=ON launcher
  shift
  [ "$*" != portcullis ] || tests=OFF
  launcher=$(command -v ccache || true)
  cmake --preset "$preset" --log-level=WARNING -DPORTCULLIS_TESTS=$tests \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" >/dev/null
  CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:-all}"
}
