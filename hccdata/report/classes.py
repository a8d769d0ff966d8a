"""How a model of several classes calls patients, and what cutting an outcome into groups costs."""

import polars as pl

from hccdata.models.outcome_groups import IN_NO_GROUP
from hccdata.report.blocks import Section, Table, counted, listed
from hccdata.report.performance import with_interval
from hccdata.report.results import ModelFacts, Results


def calls(results: Results) -> Section:
    paragraphs, tables = _groups(results), []
    for model in (model for model in results.current_models if model.classes):
        if (called := called_rows(results, model)).is_empty():
            continue
        accuracy = results.overall(model).filter(metric="accuracy").row(0, named=True)
        commonest = called["class"].unique_counts().to_numpy().max() / called.height
        paragraphs.append(
            f"The accuracy of {model.representation} is {with_interval(accuracy)}. "
            f"Always calling the commonest class would give {commonest:.3f}."
        )
        caption = f"Unseen {results.study.unit}s by their true class and the call of {model.representation}."
        tables.append(Table("calls", caption, confusion(called, model.classes), first_repeat(results)))
    return Section("calls", "Calls", paragraphs, tables)


def called_rows(results: Results, model: ModelFacts) -> pl.DataFrame:
    """A row for each call on an unseen patient or lesion: its true `class`, `of_class`, and one of `votes`."""
    return results.unseen(results.predictions, model).filter("is_high_risk", repeat=0).with_columns(votes=1)


def confusion(called: pl.DataFrame, classes: tuple[str, ...]) -> list[dict[str, str]]:
    counts = called.group_by("class", "of_class").agg(pl.col("votes").sum())
    found = {(truth, call): count for truth, call, count in counts.rows()}
    return [
        {"True class": truth} | {f"Called {call}": f"{found.get((truth, call), 0):,}" for call in classes}
        for truth in classes
    ]


def first_repeat(results: Results) -> str:
    is_repeated = results.predictions["repeat"].drop_nulls().n_unique() > 1
    return "In the first repeat of cross-validation." * is_repeated


def defined_groups(results: Results) -> str:
    groups = sorted(results.study.groups.items())
    return f"Patients were grouped by {results.study.outcome}: {listed([f'{name} ({one})' for name, one in groups])}."


def _groups(results: Results) -> list[str]:
    if not results.study.groups or results.with_outcome.is_empty():
        return []
    # A cohort that is only scored keeps them in its rows.
    kept = results.rows.filter(pl.col("event").is_not_null(), pl.col("class").is_null())
    excluded = results.exclusions.filter(pl.col("reason").str.contains(IN_NO_GROUP, literal=True))
    others = len({*kept["patient_id"], *excluded["patient_id"]})
    return [
        f"{defined_groups(results)} Those in no group, {counted(others, 'patient')} here, are left out of every "
        "measure. Leaving them out flatters accuracy: they lie between the groups and are the hardest to call, "
        "and nobody knows at the time of a prediction who they will be."
    ]
