"""A feature store and data platform for liver-cancer research."""

from __future__ import annotations

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING

from hccdata.lazy import submodules_of

if TYPE_CHECKING:
    from hccdata.api.workspace import Workspace

__getattr__ = submodules_of(__name__)


def open(folder: str | PathLike[str] | None = None) -> Workspace:
    """The workspace in `folder`, else the one that HCCDATA_WORKSPACE names, else the current folder."""
    return import_module("hccdata.api.workspace").Workspace(folder)
