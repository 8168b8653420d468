# shellcheck shell=bash
# Sourced by the other scripts, from the project's root.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/portcullis/tools
PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$tools/bin

# Debian's own Python is the one that sees Debian's Python packages.
export PYTHON=${PYTHON:-/usr/bin/python3}

# configure PRESET [CMAKE ARGUMENT]...
configure() {
  cmake --preset "$@" --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache || true)" >/dev/null
}

# compile PRESET [TARGET]...
compile() {
  local preset=$1
  shift
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:-all}"
}

# build PRESET [TARGET]...
# The program alone can be built without the tests' libraries.
build() {
  local tests=ON
  [ "${*:2}" != portcullis ] || tests=OFF
  configure "$1" -DPORTCULLIS_TESTS=$tests
  compile "$@"
}

# background LOG COMMAND...
# Runs COMMAND on whatever CPU is idle, with its output in the file LOG. It ends with this script.
declare -A background_jobs
background() {
  local log=$1
  shift
  mkdir -p "$(dirname "$log")"
  # In a process group of its own, so that its children can be ended with it.
  set -m
  (renice --priority 19 --pid $BASHPID >/dev/null && "$@") </dev/null >"$log" 2>&1 &
  set +m
  background_jobs[$log]=$!
  trap 'kill -- "${background_jobs[@]/#/-}" 2>/dev/null || true' EXIT
}

# await LOG
# Waits for that background command, prints its output and returns its status.
await() {
  local status=0
  wait "${background_jobs[$1]}" || status=$?
  unset 'background_jobs[$1]'
  # Ninja's count of its steps is of no interest afterwards.
  grep --invert-match --extended-regexp '^\[[0-9]+/[0-9]+\]' "$1" || true
  return $status
}
