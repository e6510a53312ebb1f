#!/usr/bin/env bash
# The quick suite, with every dependency at its declared lower bound. Arguments go to pytest.
source "$(dirname "$0")/common.sh"
OLDEST=$PWD/.venv-oldest

"$TOOLS/bin/uv" venv --quiet --allow-existing --python "${PYTHON:-python3}" "$OLDEST"
# narwhals-dask would raise narwhals above its bound, at which Dask is still built in.
"$TOOLS/bin/uv" pip install --quiet --python "$OLDEST" --resolution lowest-direct --excludes <(echo narwhals-dask) \
  --exact --upgrade --editable ".[test]"
NUMBA_CACHE_DIR=$OLDEST/numba "$OLDEST/bin/pytest" -rs "${@:--n2}"
