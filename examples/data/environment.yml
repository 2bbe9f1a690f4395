# Only for making the data again. Deepwell itself needs none of this.
name: deepwell-data
channels:
  - conda-forge
  - nodefaults
dependencies:
  - ase=3.29.0
  - cp2k=2024.2=*nompi*
  - numpy=2.5.4
  - python=3.12
  - tblite-python=0.7.0
