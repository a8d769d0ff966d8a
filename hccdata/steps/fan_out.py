"""Computes the fingerprints that the store lacks, on all cores, with checkpoints."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import call
from typing import Any

import polars as pl

from hccdata.parallel.batches import Batching
from hccdata.steps.context import Context
from hccdata.store.values import FeatureValues

CHECKPOINT_SECONDS = 20.0
CHECKPOINT_ITEMS = 500
CHANGED = "the file has changed since it was ingested, or is still being written. Run the cohort again."


@dataclass(frozen=True)
class Item:
    work: Callable[[], Any]
    """Runs in a worker, so it must pickle."""
    files: Mapping[str, str]
    """The digest of each source that the work reads."""


@dataclass
class Computed:
    fresh: set[str] = field(default_factory=set)
    failures: dict[str, dict[str, str | None]] = field(default_factory=dict)
    """The source and message of each fingerprint that failed."""


def compute_missing(
    context: Context,
    values: FeatureValues,
    items: Mapping[str, Item],
    to_frame: Callable[[dict[str, Any]], pl.DataFrame],
    label: str,
    prepare: Callable[[], None] | None = None,
    batching: Batching = Batching(),  # noqa: B008
) -> Computed:
    """Afterwards `values` holds every fingerprint of `items` that did not fail.

    `to_frame` turns workers' results, by fingerprint, into rows. `prepare` runs first, in one worker.
    """
    known = values.fingerprints() if items else set()
    missing = [fingerprint for fingerprint in items if fingerprint not in known]
    works = [items[fingerprint].work for fingerprint in missing]
    computed, checkpointed = Computed(), time.monotonic()
    pending: dict[str, Any] = {}
    if missing and prepare:
        list(context.executor.map(call, [prepare], f"{label} (preparing)"))

    def checkpoint() -> None:
        # A result from a file that has since changed would be kept for ever under the wrong fingerprint.
        present = context.store.sources.of(source for key in pending for source in items[key].files)
        for key in list(pending):
            if changed := [
                source for source, digest in items[key].files.items() if present[source] != digest
            ]:
                computed.failures[key] = {"source": changed[0], "message": CHANGED}
                del pending[key]
        if pending:
            values.add(to_frame(pending))
            computed.fresh.update(pending)
            pending.clear()

    try:
        for done in batching.map(context.executor, works, label) if works else ():
            key = missing[done.index]
            if done.error is None:
                pending[key] = done.value
            else:
                source = (
                    context.workspace.portable(done.source)
                    if done.source
                    else next(iter(items[key].files), None)
                )
                computed.failures[key] = {"source": source, "message": done.error}
            if len(pending) >= CHECKPOINT_ITEMS or time.monotonic() - checkpointed > CHECKPOINT_SECONDS:
                checkpoint()
                checkpointed = time.monotonic()
    finally:
        checkpoint()
    values.merge()
    return computed
