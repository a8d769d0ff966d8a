"""What the steps that read tables record of their files."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from hccdata.clinical.notices import Notice
from hccdata.digests import digest_of
from hccdata.steps.context import Context
from hccdata.store.tables.images import NOTICES
from hccdata.store.tables.provenance import SOURCES

READER_VERSION = 2


def inputs_of(context: Context, cohort: str, files: Iterable[str], settings: Any) -> dict[str, str]:
    """The digests of the files, of the id map, and of the `settings` by which they are read."""
    definition = context.workspace.cohort(cohort)
    digests = _digests(context, [*files, *([definition.id_map.file] if definition.id_map else [])])
    shared = definition.model_dump(mode="json", include={"id_map", "date_order"})
    return {context.workspace.label("cohorts", cohort): digest_of(READER_VERSION, shared, settings)} | {
        source: str(digest) for source, digest in digests.items()
    }


def provenance(
    context: Context,
    cohort: str,
    patients_by_file: Iterable[tuple[str, pl.Series]],
    notices: Iterable[Notice],
) -> dict[str, pl.DataFrame]:
    """The tables `sources` and `notices`."""
    sources = [
        SOURCES.frame(patients.to_frame(), cohort=cohort, source=source, digest=digest)
        for file, patients in patients_by_file
        for source, digest in _digests(context, [file]).items()
    ]
    remarks = NOTICES.frame([notice._asdict() for notice in notices], cohort=cohort)
    return {
        SOURCES.name: pl.concat(sources).unique().sort(pl.all()),
        NOTICES.name: remarks.unique().sort(pl.all()),
    }


def _digests(context: Context, files: Iterable[str]) -> dict[str, str | None]:
    workspace = context.workspace
    return context.store.sources.of(workspace.portable(workspace.resolve(file)) for file in files)
