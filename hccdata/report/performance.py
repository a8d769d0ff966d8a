"""How well the models do, against each other and within subgroups."""

from typing import Any

import polars as pl

from hccdata.models.evaluation import PAPER_LABELS
from hccdata.models.guards import FEWEST_TESTED_EVENTS
from hccdata.models.scoring import FEWEST_MEASURED
from hccdata.report.blocks import Figure, Section, Table, counted, interval, listed, p_statement
from hccdata.report.differences import paired
from hccdata.report.results import ESTIMATES, ModelFacts, Results
from hccdata.report.roc_panels import roc_of_candidates
from hccdata.report.style import BLUE, GREY, canvas
from hccdata.workspace.durations import describe

METRIC_NAMES = {
    "auc": "AUC", "c_index": "Harrell's C", "uno_c_index": "Uno's C", "recall": "Recall (sensitivity)", "f1": "F1",
    "ppv": "PPV", "npv": "NPV", "ppr": "PPR", "npr": "NPR", "psi": "PSI", "youden": "Youden's index",
    "brier": "Brier score", "time_dependent_auc": "AUC",
}  # fmt: skip
_OPTIMISTIC = {
    "paper_order": "In the paper's order (optimistic)",
    "as_candidate": "Before allowing for its choice (optimistic)",
}


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric.replace("_", " ").capitalize())


def with_interval(row: dict[str, Any] | None, decimals: int = 3) -> str:
    return interval(row["value"], row["ci_low"], row["ci_high"], decimals) if row else "–"


def summary(results: Results) -> Section:
    paragraphs = []
    for model in results.current_models:
        if row := results.discrimination(model):
            said = (
                f"{metric_name(row['metric'])}{model.at_horizon}: {with_interval(row)}, by {ESTIMATES[row['estimate']]} "
                f"on {counted(row['n'], results.study.unit)}, for {model.learner} on {model.representation}."
            )
            if row["ci_low"] is not None and row["ci_low"] <= 0.5:
                said += f" The 95% interval {'includes' if row['ci_high'] >= 0.5 else 'lies below'} chance."
            paragraphs.append(said + _against_clinical(results, model))
        elif not results.is_training_cohort and results.with_outcome.height:
            paragraphs.append(
                f"Performance{model.at_horizon} was not measured. That takes {FEWEST_MEASURED} unseen patients with a "
                f"known outcome, {FEWEST_TESTED_EVENTS} of them with "
                + ("the event" if model.is_survival else "each of two outcomes")
                + (", and follow-up that reaches the horizon." if model.horizon_days else ".")
            )
    skipped = sorted(set(results.study.horizons) - {model.horizon_days for model in results.models})
    if skipped and results.is_training_cohort:
        paragraphs.append(
            f"There is no model at {listed([describe(days) for days in skipped])}: too few patients had the event by "
            "then, or were followed that long without it."
        )
    if seen := len(results.seen_in_training):
        paragraphs.append(
            f"Training included {counted(seen, 'patient')} of this cohort, who enter no measure of performance."
        )
    return Section("summary", "Summary", paragraphs)


def performance(results: Results) -> Section:
    tables = [_all_metrics(results, model) for model in results.current_models]
    return Section(
        "performance",
        "Performance",
        tables=[table for table in (*tables, _candidates(results), _candidates_calls(results)) if table.rows],
        figures=roc_of_candidates(results),
    )


def subgroups(results: Results) -> Section:
    tables, figures = [], []
    for model in results.current_models:
        metric = results.headline_metric(model)
        rows = results.honest(model).filter(pl.col("subgroup").is_not_null(), metric=metric).sort("subgroup")
        if rows.is_empty():
            continue
        name, caption = (
            model.file_name("subgroups"),
            f"{metric_name(metric)}{model.at_horizon} by site and subgroup, with 95% intervals.",
        )
        cells = [
            {
                "Subgroup": row["subgroup"],
                "n": str(row["n"]),
                "Events": str(row["events"]),
                metric_name(metric): with_interval(row),
            }
            for row in rows.iter_rows(named=True)
        ]
        tables.append(Table(name, caption, cells))
        figure, axes = canvas(
            4.2,
            0.8 + 0.3 * rows.height,
            xlabel=metric_name(metric),
            xlim=(0, 1),
            ylim=(rows.height - 0.5, -0.5),
        )
        axes.axvline(0.5, color=GREY, linestyle=":", linewidth=1)
        axes.hlines(range(rows.height), rows["ci_low"].to_numpy(), rows["ci_high"].to_numpy(), BLUE)
        axes.plot(rows["value"].to_numpy(), range(rows.height), "s", color=BLUE)
        axes.set_yticks(range(rows.height), rows["subgroup"].to_list())
        figures.append(Figure(name, caption, figure))
    return Section("subgroups", "Sites and subgroups", tables=tables, figures=figures)


def _against_clinical(results: Results, model: ModelFacts) -> str:
    if not (comparator := results.comparator(model)) or not (theirs := results.discrimination(comparator)):
        return ""
    said = f" The clinical-only model has {with_interval(theirs)}."
    difference = paired(results, model, comparator, results.study.censoring)
    if not difference.error > 0:
        return said
    return f"{said} The paired difference is {difference}, {p_statement(difference.p)}."


def _all_metrics(results: Results, model: ModelFacts) -> Table:
    own = results.metrics.filter(pl.col("subgroup").is_null(), model_id=model.id)
    columns = {"Model": results.overall(model)}
    if comparator := results.comparator(model):
        columns["Clinical only"] = results.overall(comparator)
    columns["Early-censored patients dropped (the papers' rule)"] = own.filter(estimate=PAPER_LABELS)
    columns |= {
        title: own.filter(estimate=estimate).unique(["metric", "time_days"], keep="first")
        for estimate, title in _OPTIMISTIC.items()
    }
    found = {
        title: {(row["metric"], row["time_days"]): row for row in rows.iter_rows(named=True)}
        for title, rows in columns.items()
        if rows.height
    }
    rows = [
        {"Metric": metric_name(metric) + (f" at {describe(days)}" if days and not model.horizon_days else "")}
        | {title: with_interval(column.get((metric, days))) for title, column in found.items()}
        for metric, days in found.get("Model", {})
    ]
    note = (
        "Optimistic figures are shown for comparison only, and are not estimates of performance."
        if found.keys() & set(_OPTIMISTIC.values())
        else ""
    )
    return Table(
        model.file_name("metrics"),
        f"Performance{model.at_horizon} on unseen patients, with 95% intervals.",
        rows,
        note,
    )


def _in_paper_order(results: Results, model: ModelFacts) -> dict[str, str]:
    rows = results.metrics.filter(
        pl.col("subgroup").is_null(),
        model_id=model.id,
        estimate="paper_order",
        metric=results.headline_metric(model),
    )
    return {_OPTIMISTIC["paper_order"]: with_interval(rows.row(0, named=True))} if rows.height else {}


def _candidates_calls(results: Results) -> Table:
    rows = [
        {
            "Features": model.representation + model.at_horizon * (len(results.current_models) > 1),
            "Learner": model.learner,
        }
        | {
            metric_name(name): with_interval(own.get(name), 2)
            for name in ("accuracy", "recall", "precision", "f1")
        }
        for model in results.models
        if "f1" in (own := results.overall(model).rows_by_key("metric", named=True, unique=True))
    ]
    is_wanted = len(results.study.learners) > 1
    return Table("candidates_calls", "The same models' calls at their thresholds.", rows if is_wanted else [])


def _candidates(results: Results) -> Table:
    rows = [
        {
            "Horizon": describe(model.horizon_days) if model.horizon_days else "–",
            "Features": model.representation,
            "Learner": model.learner,
            metric_name(row["metric"]): with_interval(row),
        }
        | _in_paper_order(results, model)
        | {"Role": "chosen" if model.is_current else ""}
        for model in results.models
        if (row := results.discrimination(model))
    ]
    note = "The chosen model was settled without its test patients, so its figure can be below another's."
    return Table(
        "candidates",
        "All models, on the same patients.",
        rows if len(rows) > 2 * len(results.current_models) else [],
        note,
    )
