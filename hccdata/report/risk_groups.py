"""Kaplan-Meier curves of the groups that a model calls high and low risk."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure as Drawing

from hccdata.report.blocks import Figure, p_statement
from hccdata.report.results import ModelFacts, Results
from hccdata.report.style import BLUE, RED, canvas
from hccdata.stats import survival
from hccdata.workspace.durations import DAYS_IN

LEAST_IN_SUBGROUP = 10


def kaplan_meier_figures(results: Results, model: ModelFacts) -> list[Figure]:
    """For all patients, then within each of the study's subgroups."""
    rows = (
        results.unseen(results.predictions, model).filter(repeat=0).drop_nulls(["time_days", "is_high_risk"])
    )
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


def _curves(rows: pl.DataFrame) -> Drawing:
    months = rows["time_days"].to_numpy() / DAYS_IN["months"]
    event, competing, is_high = (rows[name].to_numpy() for name in ("event", "competing", "is_high_risk"))
    # With competing events, 1 - Kaplan-Meier would overstate the risk.
    quantity = "Cumulative incidence" if competing.any() else "Event-free probability"
    figure, axes = canvas(
        4.8, 3.4, xlabel="Months", ylabel=quantity, ylim=(0, 1.02), xlim=(0, max(months.max(), 1) * 1.02)
    )
    spacing = next((step for step in (1, 3, 6, 12, 24, 36, 60) if months.max() / step <= 8), months.max() / 8)
    ticks = np.arange(0, months.max() + 1e-9, spacing)
    axes.set_xticks(ticks)
    below_axis = axes.get_xaxis_transform()
    axes.text(
        -0.07, -0.21, "At risk", transform=axes.transAxes, ha="right", va="center", fontsize=8, weight="bold"
    )
    for height, (name, colour, group) in zip(
        (-0.28, -0.35), (("Low", BLUE, ~is_high), ("High", RED, is_high)), strict=True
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
            [0, *times], [curve.start, *curve.at(times)], where="post", color=colour, label=f"{name} risk"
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
    return figure
