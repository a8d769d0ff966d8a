"""Simulated tables of ROIs and nuclei, in the form that the slide extractors give them."""

import numpy as np
import polars as pl

from hccdata.models.part_rows import summed_up
from hccdata.models.training_set import assemble
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline
from hccdata.store.tables.patients import OUTCOMES
from hccdata.workspace import yaml_file
from hccdata.workspace.presets import study_with_preset
from hccdata.workspace.study import Study

DAYS_OF_GROUP = np.array([200.0, 500.0, 2000.0])
WITHOUT_RBF = {"tumor ROIs (RBF)": False, "non-tumor ROIs (RBF)": False}


def preset(**overrides):
    given = {
        "preset": "pathology-svm",
        "train_on": "simulated",
        "features": ["nuclei_roi", "nuclei"],
        "include": {"within Milan": False},
        "validation": {"bootstraps": 20},
    }
    return yaml_file.validate(study_with_preset(given | overrides, "s.yaml"), Study, "s.yaml")


def simulated(seed, patients=60, effect=0.0, stain=0.0, rois=4, nuclei=5, width=12):
    """Outcomes and two feature sets. A group shifts one feature by `effect`; `stain` shifts all of a patient's."""
    random, groups = np.random.default_rng(seed), np.arange(patients) % 3
    ids = [f"P{number:03}" for number in range(patients)]
    centres = stain * random.standard_normal((patients, width))
    centres[np.arange(patients), groups] += effect
    outcomes = pl.DataFrame({"patient_id": ids, "time_days": DAYS_OF_GROUP[groups], "event": groups < 2})
    keys = (
        pl.DataFrame({"patient_id": ids, "slide_id": ids})
        .join(pl.DataFrame({"tissue": ["tumor", "non_tumor"] * rois}).with_row_index("roi"), how="cross")
        .sort("patient_id", "roi")
    )

    def measured(rows):
        values = np.repeat(centres, rows.height // patients, axis=0)
        values = (values + random.standard_normal(values.shape)).astype(np.float32)
        return rows.hstack(pl.DataFrame(values, [f"f{number}" for number in range(width)], orient="row"))

    each = keys.join(pl.DataFrame({"nucleus": range(1, nuclei + 1)}), how="cross").sort(pl.all())
    return OUTCOMES.frame(outcomes, competing=False), {"nuclei_roi": measured(keys), "nuclei": measured(each)}


def joined(outcomes, sets, study, needs_outcome=True):
    """The training set, and its parts by feature set."""
    tables = []
    for name in study.features:
        features = sets[name].drop("patient_id", "slide_id", "roi", "tissue", "nucleus", strict=False).columns
        catalog = pl.DataFrame({"feature": features, "known": "after_treatment"})
        tables.append(summed_up(name, sets[name].lazy(), catalog, study))
    patients = outcomes.select(
        "patient_id",
        index_date=pl.lit(None, pl.Date),
        cohort_site=pl.format("site {}", pl.int_range(pl.len()) % 2),
    )
    found = assemble(study, patients, outcomes, tables, needs_outcome, None, "s.yaml")
    return found, {table.name: table.parts for table in tables if table.parts is not None}


def trained(outcomes, sets, study):
    """The models by representation."""
    found, parts = joined(outcomes, sets, study)
    return {one.candidate.representation.name: one for one in train(found.rows, study, Inline(), parts=parts)}


def metric(model, name, estimate="holdout"):
    return next(
        row["value"]
        for row in model.metrics
        if (row["metric"], row["estimate"]) == (name, estimate) and "subgroup" not in row
    )
