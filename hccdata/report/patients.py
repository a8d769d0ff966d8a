"""Who is in the study: their flow, and how they compare."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure as Drawing

from hccdata.report.blocks import Figure, Section, Table, counted, number
from hccdata.report.cox_table import cox_table
from hccdata.report.groups import comparison
from hccdata.report.results import Results
from hccdata.report.risk_groups import kaplan_meier_by_variables
from hccdata.report.style import GREY, canvas
from hccdata.stats.survival import median_time
from hccdata.workspace.durations import DAYS_IN

MOST_VARIABLES = 100
# Columns of `images` that identify a scan or a file rather than describe its acquisition.
_NOT_ACQUISITION = (
    r"^(cohort|patient_id|image_id|date|source|digest|files|.*_uid|.*_number|.*description|part|layout)$"
)


def flow(results: Results) -> Section:
    included = results.rows["patient_id"].n_unique()
    reasons = results.ruled_out + (
        # Lesions may be left out for different reasons, but their patient is counted once.
        results.exclusions.group_by("patient_id")
        .agg(pl.col("reason").min())
        .group_by("reason")
        .agg(pl.col("patient_id").len())
        .sort("patient_id", "reason", descending=[True, False])
        .rows()
    )
    everyone = included + sum(count for _, count in reasons)
    counts = [
        ("In the source cohorts" if results.ruled_out else "In the cohort", everyone),
        *((f"Left out: {why}", count) for why, count in reasons),
        ("Included", included),
    ]
    table = Table("flow", "Patient flow.", [{"Step": step, "Patients": str(count)} for step, count in counts])
    figure = Figure("flow", "Patient flow.", _flow_chart(results, everyone, reasons, included))
    return Section(
        "patients",
        "Patients",
        _outcomes(results),
        [table, *_lesion_flow(results), *_included_against_excluded(results)],
        [figure],
    )


def _lesion_flow(results: Results) -> list[Table]:
    """A patient may stay in the study while one of their lesions leaves it."""
    if not (reasons := results.lesions_left_out):
        return []
    counts = [
        ("In the cohort", results.rows.height + sum(count for _, count in reasons)),
        *((f"Left out: {why}", count) for why, count in reasons),
        ("Included", results.rows.height),
    ]
    return [
        Table(
            "lesion_flow", "Lesion flow.", [{"Step": step, "Lesions": str(count)} for step, count in counts]
        )
    ]


def baseline(results: Results) -> Section:
    known = results.with_outcome.unique("patient_id", keep="first", maintain_order=True)
    clinical = _variables(
        known.select("patient_id").join(results.clinical, "patient_id", "left", maintain_order="left")
    )
    correction, tables = results.study.report.correction, []
    if clinical.width and known.height:
        caption = f"Baseline characteristics by {results.study.outcome} during follow-up."
        tables.append(comparison("baseline", caption, clinical, _outcome_group(results, known), correction))
        tables += _training_against_test(results, known, clinical)
        # Groups choose patients by their outcome, which would bias a hazard ratio.
        if known["time_days"].count() and not results.study.groups:
            tables.append(cox_table(clinical, known["time_days"].to_numpy(), known["event"].to_numpy()))
    return Section(
        "baseline",
        "Baseline",
        tables=[*tables, *_acquisition(results)],
        figures=kaplan_meier_by_variables(results),
    )


def _variables(clinical: pl.DataFrame) -> pl.DataFrame:
    return clinical.drop("patient_id").select(
        pl.selectors.numeric() | pl.selectors.string() | pl.selectors.boolean()
    )[:, :MOST_VARIABLES]


def _outcome_group(results: Results, known: pl.DataFrame) -> pl.Series:
    if known["class"].count():
        return known["class"]
    # With a row per lesion, a patient has the event if any lesion has.
    with_event = known["patient_id"].is_in(results.with_outcome.filter("event")["patient_id"].implode())
    return with_event.replace_strict({True: "Event", False: "No event"})


def _outcomes(results: Results) -> list[str]:
    rows, unit = results.with_outcome, results.study.unit
    if rows.is_empty():
        return ["No patient has a known outcome, so the cohort was scored but not evaluated."]
    said = f"The analysis has {counted(rows.height, unit)} with a known outcome"
    if rows["class"].count():
        counts = rows["class"].value_counts().sort("class").rows()
        return [f"{said}: {', '.join(f'{count} of class {name}' for name, count in counts)}."]
    said += f", with {counted(int(rows['event'].sum()), 'event')}"
    said += (
        f" and {counted(int(competing), 'competing event')}."
        if (competing := rows["competing"].sum())
        else "."
    )
    if rows["time_days"].count():
        months = (
            median_time(rows["time_days"].to_numpy(), ~(rows["event"] | rows["competing"]).to_numpy())
            / DAYS_IN["months"]
        )
        said += (
            ""
            if np.isnan(months)
            else f" Median follow-up, by reverse Kaplan-Meier, is {number(months, 1)} months."
        )
    if dates := rows["index_date"].drop_nulls().to_list():
        said += f" Index dates run from {min(dates):%B %Y} to {max(dates):%B %Y}."
    return [said]


def _included_against_excluded(results: Results) -> list[Table]:
    is_included = results.clinical["patient_id"].is_in(results.rows["patient_id"].implode())
    if is_included.n_unique() < 2 or not _variables(results.clinical).width:
        return []
    group = is_included.replace_strict({True: "Included", False: "Left out"})
    caption = "Included against left-out patients, among those with a clinical row."
    return [
        comparison("included", caption, _variables(results.clinical), group, results.study.report.correction)
    ]


def _training_against_test(results: Results, known: pl.DataFrame, clinical: pl.DataFrame) -> list[Table]:
    if results.training_clinical is not None:
        training = _variables(results.training_clinical)
        clinical = clinical.filter(~known["patient_id"].is_in(results.seen_in_training))
        shared = [name for name in clinical.columns if clinical.schema[name] == training.schema.get(name)]
        group = pl.Series(["Training"] * training.height + ["Test"] * clinical.height)
        clinical = pl.concat([training.select(shared), clinical.select(shared)])
    elif (held_out := results.predictions.filter(estimate="holdout")["patient_id"]).len():
        group = (
            known["patient_id"].is_in(held_out.implode()).replace_strict({True: "Test", False: "Training"})
        )
    else:
        return []
    if group.n_unique() < 2 or not clinical.width:
        return []
    return [
        comparison(
            "training_and_test",
            "Training against test patients.",
            clinical,
            group,
            results.study.report.correction,
        )
    ]


def _acquisition(results: Results) -> list[Table]:
    images = results.images.join(results.rows, "patient_id", "semi")
    rows = []
    for name in images.select(pl.exclude(_NOT_ACQUISITION)).columns:
        if not (values := images[name].drop_nulls()).len():
            continue
        if values.dtype.is_numeric():
            low, middle, high = (f"{value:.4g}" for value in np.percentile(values.to_numpy(), [0, 50, 100]))
            summary = middle if low == high else f"{middle} ({low} to {high})"
        elif values.dtype == pl.String:
            commonest = values.alias("value").value_counts().sort("count", "value", descending=[True, False])
            summary = "; ".join(f"{value} ({count})" for value, count in commonest.head(8).rows())
        else:
            continue
        rows.append({"Parameter": name, "Scans": str(values.len()), "Values": summary})
    return (
        [
            Table(
                "acquisition",
                "Acquisition of the included patients' scans.",
                rows,
                "Median (range), or value (scans).",
            )
        ]
        if rows
        else []
    )


def _flow_chart(results: Results, everyone: int, reasons: list[tuple[str, int]], included: int) -> Drawing:
    figure, axes = canvas(5.5, 1.6 + 0.2 * len(reasons))
    axes.set_axis_off()
    box = {"boxstyle": "round,pad=0.6", "facecolor": "white", "edgecolor": GREY}
    arrow = {"arrowstyle": "<|-", "color": GREY}
    last = axes.text(0.15, 0, f"Included\n{counted(included, 'patient')}", ha="center", va="center", bbox=box)
    first = f"{'Source cohorts' if results.ruled_out else results.cohort}\n{counted(everyone, 'patient')}"
    axes.annotate(
        first,
        (0.5, 1.4),
        (0.15, 1),
        last,
        "data",
        ha="center",
        va="center",
        bbox=box,
        arrowprops=arrow | {"arrowstyle": "-|>"},
    )
    if reasons:
        lines = "\n".join(f"{count}: {why}" for why, count in reasons)
        axes.annotate(
            f"Left out\n{lines}",
            (0.15, 0.5),
            (0.4, 0.5),
            va="center",
            bbox=box,
            arrowprops=arrow | {"relpos": (0, 0.5)},
        )
    return figure
