#!/usr/bin/env bash
# Adds the Python module and the LAMMPS plugin to the build, and tests them with the real programs.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/scripts/setup.sh"
source "$root/scripts/python.sh"

locked install_python
lammps=$("$python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/lammps
locked configure "$root/build" -DDEEPWELL_PYTHON=ON -DPython_EXECUTABLE="$python" \
  -DDEEPWELL_LAMMPS="$lammps"
locked build "$root/build" deepwell deepwell_python deepwellplugin

package=$root/build/python/deepwell
rm -rf "$package"
"$prefix/bin/cmake" --install "$root/build" --component runtime --prefix "$package" >/dev/null
export PYTHONPATH=${package%/*} LAMMPS_PLUGIN_PATH=$package/lib/lammps
if [[ -n ${DEEPWELL_SHARED-} ]]; then DEEPWELL_SHARED=$(realpath -m "$DEEPWELL_SHARED"); fi
cd "$root"
exec "$python" -m pytest "$@"
