"""Cohorts of tables alone, on which a study trains in a moment."""

import numpy as np
import polars as pl

from hccdata.steps import graph
from hccdata.steps.reports import Report
from hccdata.steps.scoring import Scoring

STUDY = """
train_on: main
outcome: recurrence
features: [clinical, texture]
selection: none
validation: {folds: 2, repeats: 1, bootstraps: 20}
"""
CURRENT = "select model_id from models where is_current"
COHORT = """
clinical:
  - file: NAME.csv
    patient_id: ID
    variables: {age: Age, sex: Sex, cause: Cause, marker: Marker, is_raised: {sql: marker >= 3}}
    outcomes:
      recurrence: {time: RFS, unit: months, event: Status}
      grade: {event: Grade, classes: [low, middle, high]}
feature_tables:
  texture: {file: NAME_texture.csv, patient_id: ID}
"""


def add_hospital(project, name="main", patients=60, seed=0, older=0):
    """A marker and the first texture feature bring recurrence forward. Returns the clinical table's path."""
    random, ids = np.random.default_rng(seed), [f"{name.upper()}-{number:03}" for number in range(patients)]
    marker, texture = random.lognormal(1, 0.6, patients).round(2), random.standard_normal((patients, 12))
    months = random.exponential(30 * np.exp(-0.5 * (marker - 3) - texture[:, 0]))
    clinical = {
        "ID": ids,
        "Age": random.integers(41, 80, patients) + older,
        "Sex": random.choice(["F", "M"], patients),
        "Cause": random.choice(["alcohol", "HBV", "HCV"], patients),
        "Marker": marker,
        "RFS": np.minimum(months, 60).round(2) + 0.01,
        "Status": (months < 60).astype(int),
        "Grade": np.array(["low", "middle", "high"])[np.digitize(marker + texture[:, 1], [2, 4])],
    }
    pl.DataFrame(clinical).write_csv(project.root / f"{name}.csv")
    features = {f"t{number}": values for number, values in enumerate(texture.T)}
    pl.DataFrame({"ID": ids} | features).write_csv(project.root / f"{name}_texture.csv")
    project.write(f"cohorts/{name}.yaml", COHORT.replace("NAME", name))
    return project.root / f"{name}.csv"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def change(path, **columns):
    pl.read_csv(path).with_columns(**columns).write_csv(path)


def run(project, cohort="main", study="s"):
    """Trains, without the report."""
    context = project.context()
    for planned in graph.plan(context.workspace, cohort, [], [study]):
        for step in (step for step in planned.steps if not isinstance(step, Report)):
            step.run(context, planned.cohort)
    graph.finish_run(context)
    return project.sql(CURRENT + " and study = ? order by horizon_days", study).item(0, 0)


def score(project, cohort, model_id=None, study="s"):
    """The steps of `hccdata score`, without Dagster or the report. Returns the risks."""
    context = project.context()
    for step in (*graph.ingest_steps(context.workspace), Scoring(study, True, model_id)):
        step.run(context, cohort)
    graph.finish_run(context)
    risks = (
        "select risk from predictions join models using (model_id) where predictions.cohort = ? and models.study = ? "
        "and not out_of_fold and coalesce(model_id = ?::varchar, models.is_current) "
        "order by patient_id, horizon_days, class"
    )
    return project.sql(risks, cohort, study, model_id)["risk"].to_list()
