#!/usr/bin/env bash
# Installs Deepwell outside the checkout as a user would, from a wheel and from git, and uses both.
# Each is a build from scratch. The arguments go to pytest.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/scripts/setup.sh"
source "$root/scripts/python.sh"

locked install_python
locked install_environment "$root/environment.yml" "$prefix"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH LAMMPS_PLUGIN_PATH

# try FOLDER REQUIREMENT: installs it into a new environment, which then trains and evaluates.
try() (
  "$python" -m venv "$1"
  cd "$1"
  bin/pip install --quiet "$2"
  bin/deepwell train "$root/configs/dipole.json" --log-level WARNING
  bin/deepwell freeze
  bin/python -c '
from deepwell.infer import DeepDipole
dipole = DeepDipole("frozen_model.dw").eval([0, 0, 0, 1.1, 0, 0], None, [0, 1], atomic=False)
assert abs(dipole[0, 0]) > 0 == dipole[0, 1], dipole'
)

say "a wheel, with libraries that CMake finds"
rm -rf "$root/build-wheel" "$root"/dist/deepwell-*.whl
(use_toolchain && "$python" -m pip wheel --quiet --no-deps --wheel-dir "$root/dist" "$root")
try from-wheel "$(echo "$root"/dist/deepwell-*.whl)"
install_test_programs "$scratch/from-wheel/bin/python"
from-wheel/bin/python -m pytest "$root/tests/interfaces" "$@"

say "the last commit, from its git URL"
try from-git "git+file://$root"
say "both work. The wheel is in dist/"
