# What building, running and testing Deepwell needs. The linters are in .ci/environment.yml.
name: deepwell
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Tools
  - cmake=4.4.4
  - gcc=15.3.0
  - gxx=15.3.0
  - ninja=1.13.2
  # Libraries
  - cli11=2.7.2
  - eigen=5.0.1
  - fast_float=8.1.0
  - fmt=12.2.0
  - hdf5=2.2.0=nompi_*
  - highfive=3.3.0
  - libboost-headers=1.91.0
  - libhwy=1.4.0
  - libprotobuf=7.35.1
  - libzip=1.12.1
  - lmdb=0.9.35
  - msgpack-c=6.1.0
  - nlohmann_json=3.12.0
  - openmpi=5.0.11
  - openssl=3.6.5
  - xxhash=0.8.3
  - yaml-cpp=0.8.0
  # Tests
  - catch2=3.16.0
  - curl=8.23.0
