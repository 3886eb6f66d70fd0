#!/usr/bin/env bash
# Workers may run as `nobody`, who has to read this Python and its packages.
set -eu; umask 022
cd "$(dirname "$0")"
pick() {
    for python in "/usr/bin/python$(cat python)" /usr/bin/python3 /usr/bin/python3.1[1-9]; do
        "$python" -c 'import ensurepip, tomllib' 2>/dev/null && return
    done
}
export DEBIAN_FRONTEND=noninteractive
pick || { apt-get update; apt-get install -y python3.11-venv || apt-get install -y python3-venv; pick; }
"$python" -m venv ../venv
# The libraries are pinned to the staff's releases, which may need the staff's Python.
if [[ $("$python" -V) != "Python $(cat python)."* ]]; then
    ../venv/bin/python -m pip install --no-cache-dir uv
    ../venv/bin/uv python install --no-bin --install-dir ../python "$(cat python)" &&
        ../python/cpython-"$(cat python)".*/bin/python3 -m venv --clear ../venv ||
        echo "Python $(cat python) could not be installed. Going on with $python." >&2
fi
../venv/bin/python -m pip install --no-cache-dir .
# The build fails unless the solution earns full marks here.
../venv/bin/grader check --hidden --unconfined --course course course/solutions/*/solution.py
