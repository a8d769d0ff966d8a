"""Reads the headers of many files on all cores."""

from collections.abc import Sequence

import polars as pl

from hccdata.ingest.dicom.headers import read_headers
from hccdata.parallel.executor import Executor, map_all

FILES_PER_BATCH = 1000


def crawl(files: Sequence[str], executor: Executor) -> pl.DataFrame:
    # One batch is read before a worker would have started.
    if len(files) <= FILES_PER_BATCH:
        return read_headers(files)
    batches = [files[start : start + FILES_PER_BATCH] for start in range(0, len(files), FILES_PER_BATCH)]
    return pl.concat(map_all(executor, read_headers, batches, "Reading DICOM headers, by the thousand"))
