"""What a model rests on: its features, their stability, their correlations and their weight."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.figure import Figure as Drawing
from scipy.cluster import hierarchy

from hccdata.models.training_set import features_of
from hccdata.report.blocks import Figure, Section, Table, counted, number
from hccdata.report.results import ModelFacts, Results
from hccdata.report.style import BLUE, GREY, RED, canvas

MOST_LISTED = 60
MOST_DRAWN = 20
MOST_COEFFICIENTS = 45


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
            bars = _bars(dict(leading["feature", "importance"].iter_rows()), "Mean absolute change in risk")
            figures.append(Figure(model.file_name("attributions"), caption, bars))
        if heatmap := _correlations(results.rows, {name: name for name in in_model["feature"]}, MOST_DRAWN):
            caption = f"Spearman correlations of the leading numeric features{model.at_horizon}, in clustered order."
            figures.append(Figure(model.file_name("correlations"), caption, heatmap))
    return Section("features", "Features", paragraphs, tables, [*figures, *_lasso_figures(results)])


def _lasso_figures(results: Results) -> Iterator[Figure]:
    """For each different Lasso behind the stored models, such as one for each phase."""
    lassos = {
        (model.at_horizon, *lasso.coefficients): lasso
        for model in results.models
        if model.pipeline and not model.classes and results.is_training_cohort
        for lasso in model.pipeline.design.lassos
        if lasso.coefficients
    }
    for place, ((at_horizon, *names), lasso) in enumerate(lassos.items(), start=1):
        prefixes = {name.rpartition(".")[0] for name in names}
        prefix = prefixes.pop() if len(prefixes) == 1 else ""
        leading = sorted(names, key=lambda name: -abs(lasso.coefficients[name]))[:MOST_COEFFICIENTS]
        labels = {name: name.removeprefix(f"{prefix}.") for name in leading}
        of = f"{counted(len(names), 'feature')}{f' of {prefix}' if prefix else ''} that the Lasso kept{at_horizon}"
        of = f"the {len(leading)} leading of {of}" if len(leading) < len(names) else f"the {of}"
        by_value = {
            labels[name]: lasso.coefficients[name]
            for name in sorted(leading, key=lasso.coefficients.__getitem__)
        }
        caption = f"Coefficients of {of}, at α = {lasso.penalty:.3g}."
        yield Figure(f"lasso_{place}", caption, _bars(by_value, "Coefficient per standard deviation"))
        # A study's only Lasso has its heatmap above, among the model's features.
        if len(lassos) > len(results.current_models) and (heatmap := _correlations(results.rows, labels)):
            yield Figure(f"lasso_{place}_correlations", f"Clustered Spearman correlations of {of}.", heatmap)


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


def _bars(values: dict[str, float], quantity: str) -> Drawing:
    figure, axes = canvas(3.6, 0.7 + 0.22 * len(values), xlabel=quantity, ylim=(len(values) - 0.4, -0.6))
    axes.barh(
        range(len(values)), list(values.values()), color=[RED if one < 0 else BLUE for one in values.values()]
    )
    axes.set_yticks(range(len(values)), list(values), fontsize=8)
    return figure


def _correlations(
    rows: pl.DataFrame, labels: dict[str, str], most: int = MOST_COEFFICIENTS
) -> Drawing | None:
    """`labels` is by column."""
    schema = rows.schema
    names = [
        name
        for name in labels
        if name in schema and schema[name].is_numeric() and rows[name].drop_nulls().n_unique() > 1
    ][:most]
    if len(names) < 2:
        return None
    ranks = np.column_stack([rows[name].rank().cast(pl.Float64).to_numpy() for name in names])
    correlation = np.corrcoef(np.where(np.isnan(ranks), np.nanmean(ranks, axis=0), ranks), rowvar=False)
    distance = np.maximum(1 - np.abs(correlation), 0)[np.triu_indices(len(names), 1)]
    tree = hierarchy.dendrogram(hierarchy.linkage(distance, "average"), no_plot=True)
    order, side = tree["leaves"], 1.6 + 0.2 * len(names)
    figure, axes = canvas(side + 1.4, side, aspect="equal", ylim=(len(names), 0))
    cells = axes.pcolormesh(correlation[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1)
    centres = np.arange(len(names)) + 0.5
    axes.set_yticks(
        centres,
        [f"{labels[names[index]]}  {place}" for place, index in enumerate(order, start=1)],
        fontsize=8,
    )
    axes.set_xticks(centres, [str(place + 1) for place in range(len(names))], fontsize=7)
    branches = axes.inset_axes((1.01, 0, 0.6 / side, 1), ylim=(10 * len(names), 0))
    branches.plot(np.transpose(tree["dcoord"]), np.transpose(tree["icoord"]), color=GREY, linewidth=0.8)
    branches.set_axis_off()
    figure.colorbar(cells, shrink=0.8, pad=0.05 + 0.5 / side, ticks=[-1, 0, 1])
    return figure
