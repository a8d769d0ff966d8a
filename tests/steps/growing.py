"""A cohort of clinical variables that grows, with a study that is retrained on it."""

import numpy as np
import polars as pl

from hccdata.steps import graph, overruling
from hccdata.steps.holdout import is_held_out
from hccdata.steps.reports import Report

COHORT = """
clinical:
  - file: data/{name}.csv
    patient_id: ID
    variables: {{size: Size, marker: Marker, noise: Noise}}
    outcomes:
      recurrence: {{time: Months, unit: months, event: Status}}
      invasion: {{event: Invasion}}
"""
STUDY = {
    "train_on": "main",
    "outcome": "invasion",
    "features": "clinical",
    "learners": "logistic",
    "validation": "{repeats: 1, folds: 2, bootstraps: 20}",
    "retraining": "manual",
}


def patients(count, seed=0):
    """The first rows are the same whatever the count."""
    size, marker, noise, luck, fate = np.random.default_rng(seed).standard_normal((1000, 5))[:count].T
    months = 24 * np.exp(fate - size - 0.5 * marker)
    score = 1.5 * size + marker + luck
    return pl.DataFrame(
        {
            "ID": [f"PAT{seed}{number:03}" for number in range(count)],
            "Size": size.round(3),
            "Marker": marker.round(3),
            "Noise": noise.round(3),
            "Months": months.clip(0.1, 60).round(2),
            "Status": (months < 60).astype(int),
            "Invasion": (score > 0).astype(int),
        }
    )


def held_out(rows):
    return is_held_out(rows["ID"], False, 0.2)


def misled(rows):
    """The training patients' outcomes are the wrong way round, as after a slip in a spreadsheet."""
    return rows.with_columns(
        Invasion=pl.when(held_out(rows)).then("Invasion").otherwise(1 - pl.col("Invasion"))
    )


def write_cohort(project, rows, name="main"):
    project.write(f"data/{name}.csv", rows.write_csv())
    project.write(f"cohorts/{name}.yaml", COHORT.format(name=name))


def write_study(project, name="s", **keys):
    lines = (f"{key}: {value}\n" for key, value in (STUDY | keys).items() if value is not None)
    project.write(f"studies/{name}.yaml", "".join(lines))


def train(project, rows=None, cohort="main"):
    """Without the report, which takes longer than all else. Returns the decisions that it led to."""
    if rows is not None:
        write_cohort(project, rows)
    context, earlier = project.context(), project.one("select count(*) from decisions")
    for run in graph.plan(context.workspace, cohort, [], ["s"]):
        for step in run.steps:
            if not isinstance(step, Report):
                step.run(context, run.cohort)
    graph.finish_run(context)
    return project.sql("from decisions order by decision_id").slice(earlier).to_dicts()


def overrule(project, choice, model_id=None):
    return overruling.overrule(project.context(), "s", getattr(overruling, choice), model_id)


def current(project):
    return [
        row[0] for row in project.rows("select model_id from models where is_current order by horizon_days")
    ]
