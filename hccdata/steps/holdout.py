"""The standing hold-out: patients whom no model of a study learns from, however its cohort grows."""

from dataclasses import replace

import polars as pl

from hccdata.digests import digest_of
from hccdata.ingest.id_map import loose_spelling
from hccdata.models.training_set import TrainingSet
from hccdata.steps.derived import own_id

REASON = "a place in the standing hold-out"


def is_held_out(patient_ids: pl.Series, is_derived: bool, share: float) -> pl.Series:
    """By the patient's own id alone, so their side is the same in every study and cohort, also a renamed one.

    A larger share only adds patients. Changing this hash would move patients that stored models have learnt from.
    """
    own = pl.select(own_id(pl.lit(patient_ids), is_derived)).to_series()
    places = [int(digest_of("hold-out", loose_spelling(one))[:8], 16) / 16**8 for one in own]
    return pl.Series(places, dtype=pl.Float64) < share


def without_holdout(joined: TrainingSet, is_derived: bool, share: float) -> TrainingSet:
    is_held = is_held_out(joined.rows["patient_id"], is_derived, share)
    held = joined.rows.filter(is_held).select("patient_id", "lesion", reason=pl.lit(REASON))
    return replace(joined, rows=joined.rows.filter(~is_held), exclusions=pl.concat([joined.exclusions, held]))
