"""The same rows and columns as a training set's, from other masks of the same lesions."""

from dataclasses import replace

import polars as pl

from hccdata.models.feature_rows import FeatureTable, side_by_side
from hccdata.models.training_set import aligned
from hccdata.workspace.feature_set import FEWEST_READ_TWICE, PERTURBED
from hccdata.workspace.study_rows import StudyRows


def second_reading(
    table: FeatureTable, used: pl.DataFrame, rows: pl.DataFrame, study: StudyRows
) -> tuple[str | None, list[pl.Series]]:
    """Where it comes from, and its columns for `rows`. `used` has the keys of the first reading.

    A person's masks come before perturbed ones, if enough patients have them. The two are never mixed.
    """
    if "reader" not in table.keys:
        return None, []
    lesion = table.among_keys("image_id", "phase", "date", "lesion")
    others = table.rows.join(used, lesion, "semi", nulls_equal=True).join(
        used, [*lesion, "reader"], "anti", nulls_equal=True
    )
    is_perturbed = pl.col("reader").eq_missing(PERTURBED)
    drawn, perturbed = others.filter(~is_perturbed), others.filter(is_perturbed)
    by_people = perturbed.is_empty() or drawn["patient_id"].n_unique() >= FEWEST_READ_TWICE
    second = drawn if by_people else perturbed
    if second.is_empty():
        return None, []
    reader = pl.col("reader").fill_null("")
    second = second.filter(reader == reader.min().over(lesion))
    blocks = side_by_side(replace(table, lesion_rows=None), second, study)
    columns = [column for _, block in blocks for column in aligned(rows, block, study)]
    return "a second reader" if by_people else "perturbed masks", columns
