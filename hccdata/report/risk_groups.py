"""The groups that a model calls high and low risk: their Kaplan-Meier curves, and how often the call is right."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing

from hccdata.clinical.vocabulary import term_named
from hccdata.models.cutoffs import ABOVE
from hccdata.models.sample import GROUPING_COLUMNS
from hccdata.models.subgroups import subgroups_of
from hccdata.models.training_set import features_of
from hccdata.report.blocks import Figure, Table, listed, p_statement, p_value
from hccdata.report.groups import as_categories
from hccdata.report.results import ModelFacts, Results
from hccdata.report.style import BLUE, RED, canvas
from hccdata.stats import survival
from hccdata.workspace.durations import DAYS_IN

LEAST_IN_SUBGROUP = 10
BY_PREVALENCE = "is_above_typical"


def kaplan_meier_figures(results: Results, model: ModelFacts) -> list[Figure]:
    """For all patients, then within each of the study's subgroups."""
    rows = _first_repeat(results, model).drop_nulls(["time_days", "is_high_risk"])
    if rows.is_empty():
        return []
    caption = f"Outcome by predicted risk{model.at_horizon}, split at the threshold of the training patients."
    figures = [
        Figure(model.file_name("kaplan_meier"), caption, _curves(rows), model == results.current_models[0])
    ]
    for number, (title, patients) in enumerate(results.subgroups.items(), start=1):
        if (within := rows.filter(pl.col("patient_id").is_in(patients))).height >= LEAST_IN_SUBGROUP:
            name = model.file_name(f"kaplan_meier_subgroup_{number}")
            figures.append(
                Figure(name, f"Outcome by predicted risk{model.at_horizon}, where {title}.", _curves(within))
            )
    return figures


def panels_by_typical_risk(results: Results, models: dict[str, ModelFacts]) -> Figure:
    """Of one horizon's models, by their titles."""
    across = min(len(models), 4)
    down = -(-len(models) // across)
    figure = Drawing((3.9 * across, 4.2 * down - 1.2))
    figure.subplots_adjust(wspace=0.3, hspace=0.7)
    for place, (title, model) in enumerate(models.items(), start=1):
        _draw(
            figure.add_subplot(down, across, place, title=title), _first_repeat(results, model), BY_PREVALENCE
        )
    caption = (
        f"Outcome by predicted risk{model.at_horizon}, split at the prevalence among the training patients."
    )
    return Figure(model.file_name("kaplan_meier_side_by_side"), caption, figure)


def log_rank_table(results: Results, horizons: dict[str, dict[str, ModelFacts]]) -> Table:
    def p_of(model: ModelFacts) -> str:
        rows = _first_repeat(results, model)
        return p_value(
            survival.log_rank(*(rows[name].to_numpy() for name in ("time_days", "event", BY_PREVALENCE)))[1]
        )

    rows = [
        {"Horizon": horizon} | {title: p_of(model) for title, model in models.items()}
        for horizon, models in horizons.items()
    ]
    caption = "Log-rank p between high and low risk, split at the prevalence among the training patients."
    return Table("log_rank", caption, rows, "All patients count, with all of their follow-up. Not adjusted.")


def calls_by_treatment(results: Results, models: dict[str, ModelFacts]) -> Table:
    """How many of each treatment and outcome each of one horizon's models calls rightly, and the first two both do."""
    treatment, first = results.study.treatment, next(iter(models.values()))
    if treatment is None or treatment not in results.rows.columns:
        return Table("by_treatment", "", [])
    rows = _first_repeat(results, first)
    strata, keys = results.target(rows, first.horizon_days).strata, ["patient_id", "lesion"]
    given = rows.select(keys).join(
        results.rows[*keys, treatment], keys, "left", nulls_equal=True, maintain_order="left"
    )
    had = as_categories(given[treatment]).fill_null("unknown")
    is_right = {
        title: _first_repeat(results, one)[BY_PREVALENCE].to_numpy() == strata
        for title, one in models.items()
    }
    if len(both := list(models)[:2]) == 2:
        is_right[f"Both {listed(both)}"] = is_right[both[0]] & is_right[both[1]]
    lines = [
        {"Outcome": outcome, "Treatment": name, "n": str(among.sum())}
        | {title: f"{right[among].sum()} ({right[among].mean():.0%})" for title, right in is_right.items()}
        for stratum, outcome in ((1, "Event"), (0, "No event"))
        for name in had.unique().sort()
        if (among := (had == name).to_numpy() & (strata == stratum)).any()
    ]
    note = "A risk is high from the training patients' prevalence on. Patients censored before the horizon are left out."
    return Table("by_treatment", f"Correct predictions{first.at_horizon}, by treatment.", lines, note)


def kaplan_meier_by_variables(results: Results) -> list[Figure]:
    """A measurement splits at the study's cut-off, else at its median."""
    rows = results.with_outcome.drop_nulls("time_days").unique(
        "patient_id", keep="first", maintain_order=True
    )
    splits = [
        groups
        for name in results.study.report.kaplan_meier_by
        for column in features_of(rows)
        if (term_named(own := column.name.partition(ABOVE)[0]) or own) == (term_named(name) or name)
        if len(groups := _two_groups(column)) == 2
    ]
    if not splits:
        return []
    down = -(-len(splits) // 2)
    figure = Drawing((9.6, 4.2 * down - 1.2))
    figure.subplots_adjust(wspace=0.5, hspace=0.6)
    for place, groups in enumerate(splits, start=1):
        first, second = groups.values()
        known = rows.with_columns(is_second=second).filter(first | second)
        _draw(figure.add_subplot(down, 2, place), known, "is_second", list(groups), "")
    return [Figure("kaplan_meier_by_variables", "Outcome by clinical variables, with 95% bands.", figure)]


def _two_groups(column: pl.Series) -> dict[str, np.ndarray]:
    if ABOVE in column.name:
        lower = (~column).fill_null(False).to_numpy()
        return {column.name.replace(ABOVE, " <= "): lower, column.name: column.fill_null(False).to_numpy()}
    no_groups = pl.DataFrame(schema=dict.fromkeys(GROUPING_COLUMNS.values(), pl.String))
    return subgroups_of(no_groups, column.to_frame())


def _first_repeat(results: Results, model: ModelFacts) -> pl.DataFrame:
    return results.unseen(results.predictions, model).filter(repeat=0)


def _curves(rows: pl.DataFrame) -> Drawing:
    figure, axes = canvas(4.8, 3.4)
    _draw(axes, rows, "is_high_risk")
    return figure


def _draw(
    axes: Axes, rows: pl.DataFrame, call: str, names: Sequence[str] = ("Low", "High"), noun: str = " risk"
) -> None:
    months = rows["time_days"].to_numpy() / DAYS_IN["months"]
    event, competing, is_high = (rows[name].to_numpy() for name in ("event", "competing", call))
    # With competing events, 1 - Kaplan-Meier would overstate the risk.
    quantity = "Cumulative incidence" if competing.any() else "Event-free probability"
    axes.set(xlabel="Months", ylabel=quantity, ylim=(0, 1.02), xlim=(0, max(months.max(), 1) * 1.02))
    spacing = next((step for step in (1, 3, 6, 12, 24, 36, 60) if months.max() / step <= 8), months.max() / 8)
    ticks = np.arange(0, months.max() + 1e-9, spacing)
    axes.set_xticks(ticks)
    below_axis = axes.get_xaxis_transform()
    axes.text(
        -0.07, -0.21, "At risk", transform=axes.transAxes, ha="right", va="center", fontsize=8, weight="bold"
    )
    for height, (name, colour, group) in zip(
        (-0.28, -0.35), ((names[0], BLUE, ~is_high), (names[1], RED, is_high)), strict=True
    ):
        if not group.any():
            continue
        time, times = months[group], np.unique([0, *months[group]])
        if competing.any():
            curve = survival.cumulative_incidence(time, event[group], competing[group])
        else:
            curve = survival.kaplan_meier(time, event[group])
            low, high = (limit.at(times) for limit in survival.kaplan_meier_band(time, event[group]))
            axes.fill_between(times, low, high, step="post", color=colour, alpha=0.12, linewidth=0)
        axes.step(
            [0, *times], [curve.start, *curve.at(times)], where="post", color=colour, label=f"{name}{noun}"
        )
        censored = np.unique(time[~(event | competing)[group]])
        axes.plot(censored, curve.at(censored), "|", color=colour, markersize=5, markeredgewidth=0.7)
        axes.text(
            -0.07, height, name, transform=axes.transAxes, ha="right", va="center", fontsize=8, color=colour
        )
        for tick in ticks:
            axes.text(
                tick,
                height,
                str(np.count_nonzero(time >= tick)),
                ha="center",
                va="center",
                fontsize=8,
                transform=below_axis,
            )
    p = survival.log_rank(months, event, is_high)[1]
    axes.legend(
        title=None if np.isnan(p) else f"Log-rank {p_statement(p)}",
        title_fontsize=8,
        loc="upper left" if competing.any() else "upper right",
    )
