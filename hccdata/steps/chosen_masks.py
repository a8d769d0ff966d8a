"""The scans and masks of a cohort that a feature set chooses."""

from typing import NamedTuple

import polars as pl

from hccdata.ingest.manifests import modality_name
from hccdata.steps.context import Context
from hccdata.steps.image_sources import SOURCE_COLUMNS
from hccdata.steps.images import Images
from hccdata.store.tables.images import IMAGES, LIVERS, MASKS
from hccdata.workspace.feature_set import ImageFilter
from hccdata.workspace.phases import usual_phase


class Chosen(NamedTuple):
    """Rows of the tables of these names. Masks and livers also have the columns of their image."""

    images: pl.DataFrame
    masks: pl.DataFrame
    livers: pl.DataFrame


def choose(context: Context, cohort: str, wanted: ImageFilter) -> Chosen:
    snapshot = context.upstream(Images(), cohort)
    images, masks, livers = (
        context.store.read(snapshot, one.name) if snapshot else one.frame() for one in (IMAGES, MASKS, LIVERS)
    )
    images = images.select(
        "patient_id", "image_id", "modality", "phase", "date", *SOURCE_COLUMNS, image_digest="digest"
    )
    if wanted.modality:
        images = images.filter(modality=modality_name(wanted.modality))
    if wanted.phase:
        phases = set(map(usual_phase, wanted.phase))
        spellings = [phase for phase in images["phase"].drop_nulls().unique() if usual_phase(phase) in phases]
        images = images.filter(pl.col("phase").is_in(spellings))

    def drawn(rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.join(images, ["patient_id", "image_id"], maintain_order="left")
        return rows.filter(pl.col("reader").fill_null("").is_in(wanted.reader)) if wanted.reader else rows

    return Chosen(images, drawn(masks), drawn(livers))
