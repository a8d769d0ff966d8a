"""hccdata.yaml: how a workspace runs. Nothing here changes a result."""

from pydantic import Field

from hccdata.workspace.yaml_file import Section


class Settings(Section):
    workers: int | None = Field(default=None, ge=1)
    memory_per_worker_gb: float = Field(default=1.5, gt=0)
    max_failed_fraction: float = Field(default=0.1, ge=0, le=1)


TEMPLATE = """\
# Settings of this hccdata workspace, shown with their defaults.

# workers: 4                  # default: every core that memory allows
# memory_per_worker_gb: 1.5   # raise it for very large scans, and fewer workers start
# max_failed_fraction: 0.1    # when more of a step's items fail, the steps after it do not run
"""
