"""Which of a cohort's patients a network has seen, under whichever id."""

import polars as pl

from hccdata.segmentation.unet.weights import Weights
from hccdata.steps.chosen_masks import choose
from hccdata.steps.context import Context
from hccdata.steps.derived import SEPARATOR
from hccdata.steps.segmenters import TEST, TRAINING, VALIDATION, SegmenterTraining
from hccdata.store.schema import Snapshot
from hccdata.store.tables.segmenters import SEGMENTER_PATIENTS
from hccdata.workspace.feature_set import ImageFilter


def splits_of(context: Context, cohort: str, weights: str) -> pl.DataFrame:
    """patient_id and split. A patient is known by any one scan, or where the weights were trained here, by their id."""
    store, scans = context.store, choose(context, cohort, ImageFilter()).images
    snapshots = [one for one in store.catalog.rows(Snapshot, stage=SegmenterTraining.stage) if one.tables]
    splits = pl.concat(
        [SEGMENTER_PATIENTS.frame(), *(store.read(one, SEGMENTER_PATIENTS.name) for one in snapshots)]
    )
    # Ids are compared as SOURCE/ID, which is how a derived cohort has them already.
    own_id = ("" if context.workspace.cohort(cohort).drawn_from else cohort + SEPARATOR) + pl.col(
        "patient_id"
    )

    def was_in(split: str) -> pl.Expr:
        rows = splits.filter(weights_blob=weights, split=split)
        return own_id.is_in([*rows["patient_id"], *(rows["cohort"] + SEPARATOR + rows["patient_id"])])

    has_seen_scan = pl.col("image_digest").is_in(Weights(store.blobs.get(weights)).design.learnt_from)
    return (
        scans.group_by("patient_id")
        .agg(has_seen_scan=has_seen_scan.any())
        .select(
            "patient_id",
            split=pl.when(pl.col("has_seen_scan") | was_in(TRAINING))
            .then(pl.lit(TRAINING))
            .when(was_in(VALIDATION))
            .then(pl.lit(VALIDATION))
            .otherwise(pl.lit(TEST)),
        )
    )
