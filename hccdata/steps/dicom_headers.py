"""Keeps DICOM headers by their file's digest, so that a file is parsed once whatever it is called."""

from collections.abc import Sequence

import polars as pl

from hccdata.digests import short_id
from hccdata.ingest.dicom.crawl import crawl
from hccdata.ingest.dicom.identity import with_study_ids
from hccdata.ingest.id_map import IdMap
from hccdata.steps.context import Context
from hccdata.steps.fan_out import CHANGED
from hccdata.steps.image_files import ImageFiles

# A new name has every header read afresh.
HEADERS = "headers-2"
UNREADABLE = "there is no such file, or it cannot be read. Paths in a manifest are relative to it."


def headers_of(context: Context, known: ImageFiles, files: Sequence[str], ids: IdMap | None) -> pl.DataFrame:
    """Hospital numbers are not kept, so another id map means another crawl."""
    values = context.store.values(f"{HEADERS}-{short_id(ids and (ids.label, ids.study_ids))}")
    digests = dict(zip(files, known.digests_of(files).values(), strict=True))
    stored = values.fingerprints()
    unseen = {digest: file for file, digest in digests.items() if digest and digest not in stored}
    fresh = with_study_ids(crawl(list(unseen.values()), context.executor), ids)
    present = context.store.sources.of(map(context.workspace.portable, unseen.values())).values()
    unchanged = {
        file: digest for (digest, file), now in zip(unseen.items(), present, strict=True) if now == digest
    }
    fresh = fresh.join(_listed(unchanged), "file").drop("file")
    if fresh.height:
        values.add(fresh)
    values.merge()
    listed = _listed(digests)
    headers = pl.concat([fresh.clear(), values.read(listed["fingerprint"])], how="diagonal")
    is_lost = ~pl.col("fingerprint").is_in(headers["fingerprint"].implode())
    reason = (
        pl.when(pl.col("fingerprint").is_null()).then(pl.lit(UNREADABLE)).when(is_lost).then(pl.lit(CHANGED))
    )
    return listed.join(headers, "fingerprint", how="left").with_columns(refused=reason.otherwise("refused"))


def _listed(digests: dict[str, str | None] | dict[str, str]) -> pl.DataFrame:
    columns = {"file": list(digests), "fingerprint": list(digests.values())}
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
