# shellcheck shell=bash
# A Python with the programs that the interfaces are tested against. It needs setup.sh.

: "${root:?}" "${cache:?}"
python=$cache/python/bin/python
requirements=$root/tests/interfaces/requirements.txt

# install_test_programs PYTHON
install_test_programs() {
  "$1" -m pip install --quiet --requirement "$requirements"
  # A release that the plugin has to turn down.
  "$1" -m pip install --quiet --no-deps --upgrade --target "${1%/bin/*}/other-lammps" \
    lammps==2024.8.29.3.0
}

install_python() {
  install_environment "$root/tests/interfaces/environment.yml" "$cache/python"
  if is_stamped "$cache/python/other-lammps" "$(<"$requirements")"; then return; fi
  install_test_programs "$python"
  stamp "$cache/python/other-lammps" "$(<"$requirements")"
}
