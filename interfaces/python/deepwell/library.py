"""Loads the native module."""

import ctypes
import os
import sys

__all__ = ["Error", "Info", "Model", "set_threads", "version"]

# TensorFlow offers its own protobuf to the whole process, and ours would call into that and crash.
# Deep binding prevents it, but conflicts with a preloaded allocator, so it is not the rule.
_PROTOBUF = "_ZN6google8protobuf8internal26fixed_address_empty_stringE"
_flags = sys.getdlopenflags()
if hasattr(ctypes.CDLL(None), _PROTOBUF):
    sys.setdlopenflags(_flags | os.RTLD_DEEPBIND)
try:
    from ._native import Error, Info, Model, set_threads, version
finally:
    sys.setdlopenflags(_flags)
