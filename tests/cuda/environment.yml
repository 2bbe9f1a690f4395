# What `./run cuda` needs: the real NVRTC, and the headers that the emulated libraries implement.
name: deepwell-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-crt-dev_linux-64=13.0.88
  - cuda-cudart-dev=13.0.96
  - cuda-nvrtc-dev=13.0.88
  - libcublas-dev=13.1.0.3
  - nccl=2.29.3.1
