"""Each scan with one reader's masks, as a segmenter learns from them or is compared with them."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from hccdata.segmentation.scans.outlines import StoredOutlines
from hccdata.steps.context import Context


def with_blobs(
    images: pl.DataFrame, masks: pl.DataFrame, livers: pl.DataFrame, readers: Sequence[str] = ()
) -> pl.DataFrame:
    """`images` with lesion_blobs and liver_blob, each by the first of `readers` who drew any, else the first by name."""
    rank = (
        pl.col("reader")
        .fill_null("")
        .replace_strict(
            {name: place for place, name in enumerate(readers)}, default=len(readers), return_dtype=pl.Int64
        )
    )
    is_first = pl.col("reader").eq_missing(pl.col("reader").sort_by(rank, "reader").first().over("image_id"))
    lesions = masks.filter(is_first).group_by("image_id").agg(lesion_blobs=pl.col("blob").sort())
    liver = livers.filter(is_first).select("image_id", liver_blob="blob")
    return (
        images.join(lesions, "image_id", "left", maintain_order="left")
        .join(liver, "image_id", "left", maintain_order="left")
        .with_columns(pl.col("lesion_blobs").fill_null([]))
    )


IS_DRAWN = pl.col("liver_blob").is_not_null() | (pl.col("lesion_blobs").list.len() > 0)


def stored_outlines(context: Context, row: Mapping[str, Any]) -> StoredOutlines:
    path = context.store.blobs.path
    return StoredOutlines(row["liver_blob"] and path(row["liver_blob"]), list(map(path, row["lesion_blobs"])))
