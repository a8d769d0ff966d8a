"""A scored cohort against the training patients, and what moves each patient's risk. The page names nobody."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import polars as pl

from hccdata.report.blocks import Figure, Section, Table, counted, number, p_value
from hccdata.workspace.durations import describe

if TYPE_CHECKING:
    from hccdata.report.results import ModelFacts, Results

MOST_FEATURES, MOST_PATIENTS, MOST_REASONS = 20, 200, 3
UNVOUCHED = (
    "The model was trained in another workspace. It recognises its training patients' files, but not a patient whose "
    "files were saved anew, so this is external validation only if the cohorts share nobody else. To vouch for that, "
    "list this cohort under `external:` in the study's file. Until then, was_trained_on is empty for the others."
)
SYNTHETIC_ORIGIN = "The model was trained on synthetic patients, and supports no clinical claim."


def against_training(results: Results) -> Section:
    paragraphs, tables, figures = [], [], []
    for model in results.current_models:
        if (drift := results.drift.filter(model_id=model.id)).is_empty():
            continue
        outside = results.out_of_range.filter(model_id=model.id)
        paragraphs.append(f"{drift_verdict(drift, model.horizon_days)} {_outside(outside, drift)}")
        note = (
            "The distance is Kolmogorov-Smirnov for numbers, and else the difference of the shares. "
            "The p values have Holm's correction. The SQL view drift has every feature."
        )
        caption = f"The features{model.at_horizon} that differ most from training."
        tables.append(Table(model.file_name("drift"), caption, drift_cells(drift, MOST_FEATURES), note))
        tables.append(_outside_table(model, outside))
        figures.append(
            Figure(model.file_name("drift"), f"{caption} Those in orange have drifted.", _bars(drift))
        )
    return Section("drift", "Drift and range", paragraphs, tables, figures)


def contributions(results: Results) -> Section:
    tables = []
    for model in results.current_models if results.contributions.height else ():
        own = results.predictions.filter(model_id=model.id)
        own = own.filter("is_high_risk") if model.classes else own
        own = with_reasons(own, results.contributions, shows_values=False).sort(
            "risk", "patient_id", "lesion", descending=[True, False, False]
        )
        rows = [
            {"Rank": str(rank)}
            | ({"Called": row["class"]} if model.classes else {})
            | {"Risk": number(row["risk"], 3) + " (in sample)" * bool(row["was_trained_on"])}
            | {"Main features": row["main_features"] or ""}
            for rank, row in enumerate(own.head(MOST_PATIENTS).iter_rows(named=True), start=1)
        ]
        note = (
            "In brackets, the feature's Shapley value: how far it moves the model's score, before calibration, from a "
            "typical training patient's. It describes the model, not a cause. The SQL view contributions has "
            "the patients' ids and values."
        )
        whose = f"the {MOST_PATIENTS} highest risks" if own.height > MOST_PATIENTS else "each risk"
        tables.append(
            Table(model.file_name("contributions"), f"What moves {whose}{model.at_horizon}.", rows, note)
        )
    return Section("contributions", "Contributions", tables=tables)


def with_reasons(predictions: pl.DataFrame, contributed: pl.DataFrame, shows_values: bool) -> pl.DataFrame:
    """With main_features, as text."""
    keys = ["model_id", "patient_id", "lesion", "class"]
    leading = contributed.filter(pl.col("rank") <= MOST_REASONS)
    said = [
        row["feature"] + f" = {_value(row)}" * shows_values + f" ({row['contribution']:+.2g})"
        for row in leading.iter_rows(named=True)
    ]
    reasons = (
        leading.with_columns(main_features=pl.Series(said, dtype=pl.String))
        .group_by(keys)
        .agg(pl.col("main_features").sort_by("rank").str.join("; "))
    )
    return predictions.join(reasons, keys, "left", nulls_equal=True)


def drift_verdict(drift: pl.DataFrame, horizon_days: float | None) -> str:
    """`drift` has one model's rows."""
    drifted, features = drift.filter("has_drifted")["feature"].n_unique(), drift["feature"].n_unique()
    model = f"the model{f' at {describe(horizon_days)}' if horizon_days else ''}"
    said = (
        f"Of the {counted(features, 'feature')} of {model}, {drifted or 'none'} {'have' if drifted > 1 else 'has'} "
        f"drifted from its training patients, in {counted(_patients(drift), 'new patient')}."
    )
    return said + " So few can show only a gross shift." * (_patients(drift) < 30 and not drifted)


def drift_cells(drift: pl.DataFrame, most: int) -> list[dict[str, str]]:
    return [
        {"Feature": row["feature"], "Measure": _measure(row)}
        | {
            title: f"{row[name]:.4g}" if row["measure"] == "median" else f"{row[name]:.0%}"
            for title, name in (("Training", "training"), ("Here", "scored"))
        }
        | {"Distance": number(row["distance"]), "p": p_value(row["adjusted_p"])}
        | {"Drifted": "yes" if row["has_drifted"] else "no"}
        for row in _furthest(drift, most)
    ]


def _furthest(drift: pl.DataFrame, most: int) -> list[dict[str, Any]]:
    order = ["has_drifted", "distance", "feature", "measure", "category"]
    return drift.sort(order, descending=[True, True, False, False, False]).head(most).to_dicts()


def _patients(drift: pl.DataFrame) -> int:
    return max(drift["n"])


def _measure(row: dict[str, Any]) -> str:
    return f"share of {row['category']}" if row["measure"] == "share" else row["measure"]


def _value(row: dict[str, Any]) -> str:
    return row["category"] or ("missing" if row["number"] is None else f"{row['number']:.4g}")


def _outside(outside: pl.DataFrame, drift: pl.DataFrame) -> str:
    if not (patients := outside["patient_id"].n_unique()):
        return "All their values lie within the training range."
    return (
        f"A value beyond the training range occurs in {patients:,} of the {_patients(drift):,}. Some do by chance, "
        "the more so with many features and few training patients."
    )


def _outside_table(model: ModelFacts, outside: pl.DataFrame) -> Table:
    counts = (
        outside.group_by("feature", "training_low", "training_high")
        .agg(pl.col("patient_id").n_unique())
        .sort("patient_id", "feature", descending=[True, False])
    )
    rows = [
        {
            "Feature": feature,
            "Training range": "other categories" if low is None else f"{low:.4g} to {high:.4g}",
            "Patients beyond it": str(patients),
        }
        for feature, low, high, patients in counts.head(MOST_FEATURES).iter_rows()
    ]
    caption = f"The features{model.at_horizon} that most often lie beyond the training range."
    return Table(model.file_name("out_of_range"), caption, rows, "The SQL view out_of_range has each value.")


def _bars(drift: pl.DataFrame) -> Any:
    from hccdata.report.style import GREY, RED, canvas

    rows = _furthest(drift, MOST_FEATURES)
    figure, axes = canvas(
        3.6,
        0.7 + 0.22 * len(rows),
        xlabel="Distance from training",
        xlim=(0, 1),
        ylim=(len(rows) - 0.4, -0.6),
    )
    colours = [RED if row["has_drifted"] else GREY for row in rows]
    axes.barh(range(len(rows)), [row["distance"] for row in rows], color=colours)
    names = [row["feature"] + f", {_measure(row)}" * (row["measure"] != "median") for row in rows]
    axes.set_yticks(range(len(rows)), names, fontsize=8)
    return figure
