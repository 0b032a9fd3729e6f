#!/bin/sh
# Run the project's Python on the library beside this file, for DVC, whose stages see no unactivated environment.
export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}"
for python in "${RELULAB_PYTHON:-}" .venv/bin/python "${DVC_ROOT:-.}/.venv/bin/python"; do
    if [ -x "$python" ]; then
        exec "$python" "$@"
    fi
done
exec python3 "$@"
