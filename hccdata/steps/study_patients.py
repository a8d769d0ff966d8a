"""What training and scoring need to know of patients, beyond their rows in a training set."""

import numpy as np
import polars as pl

from hccdata.errors import DefinitionError, suggestion
from hccdata.models.subgroups import subgroups_of
from hccdata.models.twins import feature_marks
from hccdata.steps import feature_sets
from hccdata.steps.clinical import Clinical
from hccdata.steps.context import Context
from hccdata.steps.derived import own_id
from hccdata.steps.images import Images
from hccdata.steps.slides import Slides
from hccdata.store.tables.images import IMAGES
from hccdata.store.tables.provenance import SOURCES
from hccdata.store.tables.slides import SLIDES


def subgroups(
    context: Context, cohort: str, rows: pl.DataFrame, names: list[str], label: str | None = None
) -> dict[str, np.ndarray]:
    """By site, scanner and these clinical variables. With the study's `label`, one that is lacking is an error."""
    variables, defined = pl.DataFrame(), []
    if snapshot := context.upstream(Clinical(), cohort):
        clinical = feature_sets.read(context.store, snapshot)
        defined = clinical.catalog["feature"].to_list()
        variables = _for_rows(rows, clinical.rows, [name for name in dict.fromkeys(names) if name in defined])
    for name in names if label else ():
        if name not in (*defined, "site", "scanner"):
            raise DefinitionError(
                f'{label}, key subgroups: "{name}" is not a variable of "{cohort}". {suggestion(name, defined)}'
            )
    return subgroups_of(rows, variables)


def _for_rows(rows: pl.DataFrame, clinical: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """A variable that is also a feature has each lesion's own value there."""
    of_patients = rows.select("patient_id").join(clinical, "patient_id", "left", maintain_order="left")
    return pl.DataFrame([rows[name] if name in rows.columns else of_patients[name] for name in names])


def marks(context: Context, cohort: str, rows: pl.DataFrame, measurements: list[list[str]]) -> pl.DataFrame:
    """What the patients of `rows` can be recognised by under another id, or in another cohort."""
    found = feature_marks(rows, measurements)
    for step, table, evidence in (
        (Images(), IMAGES, "an identical scan"),
        (Slides(), SLIDES, "an identical slide"),
    ):
        if snapshot := context.current(step, cohort):
            files = context.store.read(snapshot, table.name)
            found.append(files.select("patient_id", mark="digest", evidence=pl.lit(evidence)))
    if clinical := context.current(Clinical(), cohort):
        files = context.store.read(clinical, SOURCES.name)
        mark = pl.col("digest") + own_id(
            pl.col("patient_id"), bool(context.workspace.cohort(cohort).drawn_from)
        )
        found.append(files.select("patient_id", mark=mark, evidence=pl.lit("the same id in the same table")))
    none = pl.DataFrame(schema=dict.fromkeys(("patient_id", "mark", "evidence"), pl.String))
    return pl.concat([none, *found]).join(rows["patient_id",], "patient_id", "semi")
