# The Python into which `./run interfaces` installs requirements.txt.
name: deepwell-python
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pip
  - python=3.11
