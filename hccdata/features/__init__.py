"""Extractors: pure functions from pixels and parameters to numbers."""

from hccdata.lazy import submodules_of

__getattr__ = submodules_of(__name__)
