"""What a model rests on: its features, their stability, their correlations and their weight."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure as Drawing
from scipy.cluster import hierarchy

from hccdata.models.training_set import features_of
from hccdata.report.blocks import Figure, Section, Table, counted, number
from hccdata.report.results import ModelFacts, Results
from hccdata.report.style import BLUE, canvas

MOST_LISTED = 60
MOST_DRAWN = 20


def features(results: Results) -> Section:
    paragraphs, tables, figures = [], [], []
    for model in results.current_models:
        importance = results.attributions.filter(model_id=model.id).select("feature", "importance")
        chosen = results.selections.filter(model_id=model.id).join(importance, "feature", "left")
        chosen = chosen.sort(
            "is_in_model", "importance", "fold_share", "feature", descending=True, nulls_last=True
        )
        if chosen.is_empty():
            continue
        in_model = chosen.filter("is_in_model")
        if results.is_training_cohort:
            paragraphs.append(_events_per_variable(results, model, in_model.height))
        tables.append(_selected(model, chosen))
        if (leading := in_model.drop_nulls("importance").head(MOST_DRAWN)).height:
            caption = f"Feature attributions{model.at_horizon}: the mean change in risk with each at its typical value."
            figures.append(Figure(model.file_name("attributions"), caption, _bars(leading)))
        if heatmap := _correlations(results.rows, in_model["feature"].to_list()):
            caption = f"Spearman correlations of the leading numeric features{model.at_horizon}, in clustered order."
            figures.append(Figure(model.file_name("correlations"), caption, heatmap))
    return Section("features", "Features", paragraphs, tables, figures)


def _events_per_variable(results: Results, model: ModelFacts, terms: int) -> str:
    held_out = results.predictions.filter(estimate="holdout")
    target = results.target(results.rows.join(held_out, "patient_id", "anti"), model.horizon_days)
    # For yes/no and classes, the smallest group limits what can be learnt.
    events = int(
        target.event.sum() if target.is_survival else np.bincount(target.strata[target.strata >= 0]).min()
    )
    candidates = features_of(results.rows).width
    return (
        f"Events per variable{model.at_horizon}: {events / max(terms, 1):.1f} for the model's {counted(terms, 'term')}, and "
        f"{events / candidates:.2g} for the {counted(candidates, 'candidate feature')}, from {events} "
        f"{'events' if target.is_survival else 'in the smallest outcome group'}."
    )


def _selected(model: ModelFacts, chosen: pl.DataFrame) -> Table:
    rows = [
        {
            "Feature": row["feature"],
            "In the model": "yes" if row["is_in_model"] else "no",
            "Share of folds": "–" if row["fold_share"] is None else f"{row['fold_share']:.0%}",
        }
        | ({"Coefficient": number(row["coefficient"], 3)} if chosen["coefficient"].count() else {})
        for row in chosen.filter(pl.col("is_in_model") | (pl.col("fold_share") >= 0.25))
        .head(MOST_LISTED)
        .iter_rows(named=True)
    ]
    note = (
        f"The SQL view selections has all {chosen.height} that any fold selected."
        if len(rows) < chosen.height
        else ""
    )
    return Table(
        model.file_name("features"),
        f"Selected features{model.at_horizon} and their stability over folds.",
        rows,
        note,
    )


def _bars(leading: pl.DataFrame) -> Drawing:
    figure, axes = canvas(
        3.6,
        0.7 + 0.22 * leading.height,
        xlabel="Mean absolute change in risk",
        ylim=(leading.height - 0.4, -0.6),
    )
    axes.barh(range(leading.height), leading["importance"].to_numpy(), color=BLUE)
    axes.set_yticks(range(leading.height), leading["feature"].to_list(), fontsize=8)
    return figure


def _correlations(rows: pl.DataFrame, chosen: list[str]) -> Drawing | None:
    schema = rows.schema
    names = [
        name
        for name in chosen
        if name in schema and schema[name].is_numeric() and rows[name].drop_nulls().n_unique() > 1
    ][:MOST_DRAWN]
    if len(names) < 2:
        return None
    ranks = np.column_stack([rows[name].rank().cast(pl.Float64).to_numpy() for name in names])
    correlation = np.corrcoef(np.where(np.isnan(ranks), np.nanmean(ranks, axis=0), ranks), rowvar=False)
    distance = np.maximum(1 - np.abs(correlation), 0)[np.triu_indices(len(names), 1)]
    order = hierarchy.leaves_list(hierarchy.linkage(distance, "average"))
    side = 1.6 + 0.2 * len(names)
    figure, axes = canvas(side + 0.8, side, aspect="equal", ylim=(len(names), 0))
    cells = axes.pcolormesh(correlation[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1)
    centres = np.arange(len(names)) + 0.5
    axes.set_yticks(
        centres, [f"{names[index]}  {place}" for place, index in enumerate(order, start=1)], fontsize=8
    )
    axes.set_xticks(centres, [str(place + 1) for place in range(len(names))], fontsize=7)
    figure.colorbar(cells, shrink=0.8, ticks=[-1, 0, 1])
    return figure
