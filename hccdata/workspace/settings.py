"""hccdata.yaml: how a workspace runs. Nothing here changes a result."""

import os
import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from hccdata.workspace.yaml_file import Section

CATALOG_VARIABLE, DASK_VARIABLE = "HCCDATA_CATALOG", "HCCDATA_DASK"


def _postgres(url: str | None) -> str | None:
    if url and not re.fullmatch(r"postgres(ql)?://(.*@)?[^/@:]*(:\d+)?/[^/?]+(\?.*)?", url):
        raise ValueError("write a URL such as postgresql://user@host/database.")
    return url or None


def _scheduler(given: Any) -> Any:
    if not given or isinstance(given, str):
        return given or None
    slurm = given.get("slurm") if isinstance(given, dict) and len(given) == 1 else None
    counts = (
        [slurm.get(key) for key in ("jobs", "cores")]
        if isinstance(slurm, dict) and "memory" in slurm
        else [0]
    )
    if not all(isinstance(count, int) and count > 0 for count in counts):
        raise ValueError(
            "write an address such as tcp://host:8786, or {slurm: {jobs: 4, cores: 16, memory: 64GB}}."
        )
    return slurm


def _from_environment(variable: str) -> Any:
    return Field(default_factory=lambda: os.environ.get(variable), validate_default=True)


class Settings(Section):
    workers: int | None = Field(default=None, ge=1)
    memory_per_worker_gb: float = Field(default=1.5, gt=0)
    max_failed_fraction: float = Field(default=0.1, ge=0, le=1)
    watch: bool = False
    quiet_seconds: float = Field(default=60, ge=0, le=86_400)
    dask: Annotated[Any, AfterValidator(_scheduler)] = _from_environment(DASK_VARIABLE)
    """A scheduler's address, or what stood under `slurm`."""
    catalog: Annotated[str | None, AfterValidator(_postgres)] = _from_environment(CATALOG_VARIABLE)


TEMPLATE = """\
# Settings of this hccdata workspace, shown with their defaults.

# workers: 4                  # default: every core that memory allows
# memory_per_worker_gb: 1.5   # raise it for very large scans, and fewer workers start
# max_failed_fraction: 0.1    # when more of a step's items fail, the steps after it do not run
# watch: false                # true: while `hccdata ui` runs, new and changed files are taken in by themselves
# quiet_seconds: 60           # unattended runs start once no file has changed for this long

# For a cluster; by default, everything runs on this machine.
# dask: tcp://host:8786       # or {slurm: {jobs: 4, cores: 16, memory: 64GB, walltime: '02:00:00'}}
# catalog: postgresql://user@host/database
"""
