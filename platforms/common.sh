# Shared by the scripts that test jigo on another platform. They run on Debian or Ubuntu for x86-64.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

unset PYTHONPATH
TOOLS=$PWD/.venv-tools
PYTHON_VERSION=3.12
# The compiler, the special functions, and one job of each kind.
PORTABLE=(tests/compiler tests/expr/test_special.py tests/test_platform.py)

if [ ! -x "$TOOLS/bin/uv" ]; then
  python3 -m venv "$TOOLS"
  "$TOOLS/bin/pip" install --quiet uv
fi

# debian COMMAND PACKAGE…: installs the packages, unless the command is there.
debian() {
  command -v "$1" >/dev/null && return
  local root=$([ "$(id -u)" = 0 ] || echo sudo)
  $root apt-get update -qq
  $root apt-get install -y -qq --no-install-recommends "${@:2}"
}

# foreign_python FOLDER CONDA_PLATFORM PACKAGE…: conda-forge's Python for another platform.
foreign_python() {
  [ -d "$1/conda-meta" ] && return
  command -v micromamba >/dev/null || { echo "This needs micromamba on the PATH." >&2; exit 1; }
  micromamba create --yes --quiet --prefix "$1" --platform "$2" --channel conda-forge "python=$PYTHON_VERSION" "${@:3}"
}

# foreign_wheels FOLDER UV_PLATFORM: jigo as it stands, its dependencies and pytest, as wheels for that platform.
foreign_wheels() {
  "$TOOLS/bin/uv" pip install --quiet --python "$TOOLS/bin/python" --target "$1" --python-platform "$2" \
    --python-version "$PYTHON_VERSION" --reinstall-package jigo ".[graphs,pandas]" pytest mpmath xlsxwriter
}
