"""Models of ROIs and nuclei: how each does, what they say of each class, and what they rest on."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure as Drawing

from hccdata.models.validation import INNER_CHECK
from hccdata.report.blocks import Figure, Section, Table, counted, listed, number
from hccdata.report.classes import called_rows, confusion, first_repeat
from hccdata.report.performance import with_interval
from hccdata.report.results import ESTIMATES, ModelFacts, Results
from hccdata.report.style import COLOURS
from hccdata.workspace.parts import Decision

TOP_WEIGHTS = 20
PANELS_ACROSS = 4
PERCENT_BANDS = (10, 20)


def parts(results: Results) -> Section:
    study, [model, *_] = results.study, results.current_models
    if not (study.parts and model.classes and results.discrimination(model)):
        return Section("parts", "")
    tables, figures = [_accuracies(results), _confusions(results, model)], []
    paragraphs = [
        "A part is an ROI or a nucleus. A model of one kind of part calls a patient by the votes of their parts, "
        "and a tie by the higher mean probability. A patient who has none gets the call of a typical part."
    ]
    if decision := study.decisions.get(model.representation):
        values = _values(results, model, decision)
        tables.append(_rule(model.representation, decision))
        percentages = [name for name, one in decision.values.items() if one.percent_called]
        tables += [_bands(values, name, place, model) for place, name in enumerate(percentages, start=1)]
        caption = (
            f"The values that {model.representation} decides by: a dot per unseen patient, and the median."
        )
        figures.append(Figure("decision_values", caption, _strips(values, decision, model.classes)))
    return Section("parts", "ROIs and nuclei", paragraphs, tables, figures)


def weights(results: Results) -> Section:
    tables = []
    for position, model in enumerate(_of_parts(results, results.current_models[0]), start=1):
        own = results.part_weights.filter(model_id=model.id).with_columns(
            pl.col("class").fill_null("the event")
        )
        if own.is_empty():
            continue
        largest = own.group_by("feature").agg(size=pl.col("weight").abs().max())
        top = largest.sort("size", "feature", descending=True).head(TOP_WEIGHTS)["feature"]
        rows = [
            {"Feature": feature}
            | {
                f"Towards {name}": f"{weight:.4f}"
                for name, weight in own.filter(feature=feature)["class", "weight"].rows()
            }
            for feature in top
        ]
        caption = f"The {len(rows)} largest weights of {model.representation}{model.at_horizon}, per standard deviation."
        note = f"As calibrated. Correlated features share their weight. The SQL view part_weights has all {largest.height}."
        tables.append(Table(f"weights_{position}", caption, rows, note))
    return Section("weights", "Weights", tables=tables)


def method_sentences(results: Results) -> list[str]:
    study, sentences = results.study, []
    for name, part in sorted(study.parts.items()):
        if any(model.representation == name for model in results.models):
            given = [f"{key} {value}" for one in part.parameters.values() for key, value in one.items()]
            sentences.append(
                f"The model {name} learnt from "
                + (f"a random sample of up to {part.sample:,} " if part.sample else "the ")
                + f"rows of {part.features}"
                + (f" in {part.tissue.replace('_', '-')} tissue" if part.tissue else "")
                + (f", from classes {listed(part.classes)}" if part.classes else "")
                + (f", with {listed(given)}." if given else ".")
            )
    return sentences and [
        *sentences,
        f"Each row had its patient's outcome, and a patient gave up to {study.parts_per_patient:,} rows per tissue, "
        "taken at equal steps. Inner folds split these rows by patient, also to calibrate an SVM's probabilities.",
    ]


def _of_parts(results: Results, current: ModelFacts) -> list[ModelFacts]:
    """The models of the parts that the current one pools."""
    decision = results.study.decisions.get(current.representation)
    names = decision.parts if decision else results.study.parts.keys() & {current.representation}
    return [
        model
        for model in results.models
        if model.representation in names
        and (model.learner, model.horizon_days) == (current.learner, current.horizon_days)
    ]


def _accuracies(results: Results) -> Table:
    study, rows = results.study, []
    estimates = {"unseen": list(ESTIMATES), "inner check": [INNER_CHECK]}
    pooled = [*study.decisions, *study.parts]
    for model in sorted(
        results.models, key=lambda one: (not one.is_current, one.representation not in pooled)
    ):
        own = results.metrics.filter(pl.col("subgroup").is_null(), model_id=model.id)
        row = {"Model": model.representation + f", {model.learner}" * (len(study.learners) > 1)}
        for title, names in estimates.items():
            for unit, metric in (("part", "part_accuracy"), ("patient", "accuracy")):
                if results.metrics["estimate"].is_in(names).any():
                    found = own.filter(pl.col("estimate").is_in(names), metric=metric)
                    row[f"Per {unit}, {title}"] = with_interval(next(found.iter_rows(named=True), None))
        rows.append(row)
    notes = [
        f"The inner check is {study.tuning.folds}-fold, among the training patients, and splits by patient."
        * (INNER_CHECK in results.metrics["estimate"]),
        *(
            f"The model {name} knows only {listed(part.classes)}, and its parts are judged in those."
            for name, part in study.parts.items()
            if part.classes
        ),
        *(_variables(results, name) for name in study.representations),
    ]
    return Table(
        "accuracies", "Accuracy of every model, with 95% intervals.", rows, " ".join(filter(None, notes))
    )


def _variables(results: Results, representation: str) -> str:
    """A preset's comparator is made of whichever of its variables the cohort has."""
    ids = [model.id for model in results.models if model.representation == representation]
    if not ids:
        wanted = listed(results.study.representations[representation])
        return f"There is no model of {representation}, which takes {wanted}, for lack of variables."
    terms = results.selections.filter("is_in_model", model_id=ids[0])["feature"]
    used = terms.str.split(" = ").list.first().unique().sort().to_list()
    shown = listed(used) if 0 < len(used) <= TOP_WEIGHTS else counted(len(used), "feature")
    return f"The model of {representation} has {shown}."


def _confusions(results: Results, current: ModelFacts) -> Table:
    rows = [
        {"Model": model.representation, "Counting": unit} | row
        for model in _of_parts(results, current)
        for unit, called in (("parts", _votes(results, model)), ("patients", called_rows(results, model)))
        for row in confusion(called, model.classes)
    ]
    return Table(
        "part_calls", "Calls on unseen patients' parts, and by their votes.", rows, first_repeat(results)
    )


def _votes(results: Results, model: ModelFacts) -> pl.DataFrame:
    votes = results.part_votes.with_columns(lesion=pl.lit(None, pl.String))
    return results.unseen(votes, model).filter(repeat=0)


def _values(results: Results, model: ModelFacts, decision: Decision) -> pl.DataFrame:
    """A row per patient and value that they have: class, name and value."""
    votes, percent = _votes(results, model), 100 * pl.col("votes") / pl.col("parts")
    return pl.concat(
        votes.filter(part=one.part, of_class=one.of_class).select(
            "class", name=pl.lit(name), value=percent if one.percent_called else "mean_risk"
        )
        for name, one in decision.values.items()
    )


def _rule(name: str, decision: Decision) -> Table:
    values = [
        f"{key}: the {'percentage called' if one.percent_called else 'mean probability of'} {one.of_class} among {one.part}"
        for key, one in decision.values.items()
    ]
    lines = [{"SQL": line.strip()} for line in decision.sql.strip().splitlines()]
    return Table("decision_rule", f"The rule of {name}.", lines, f"{'. '.join(values)}.")


def _bands(values: pl.DataFrame, name: str, position: int, model: ModelFacts) -> Table:
    low, high = PERCENT_BANDS
    rows = []
    for truth in model.classes:
        own = values.filter(pl.col("class") == truth, name=name)["value"]
        bands = {
            f"Up to {low}%": own <= low,
            "Between": own.is_between(low, high, closed="none"),
            f"{high}% or more": own >= high,
        }
        rows.append(
            {"True class": truth}
            | {title: str(band.sum()) for title, band in bands.items()}
            | {"Median, %": number(float(np.median(own.to_numpy())) if own.len() else None, 1)}
        )
    return Table(f"bands_{position}", f"Unseen patients by {name}.", rows)


def _strips(values: pl.DataFrame, decision: Decision, classes: tuple[str, ...]) -> Drawing:
    down = -(-len(decision.values) // PANELS_ACROSS)
    figure = Drawing((2.5 * PANELS_ACROSS, 2.5 * down))
    figure.subplots_adjust(hspace=0.55, wspace=0.4)
    for place, (name, one) in enumerate(decision.values.items(), start=1):
        axes = figure.add_subplot(
            down, PANELS_ACROSS, place, xlabel="True class", xlim=(-0.6, len(classes) - 0.4)
        )
        for position, truth in enumerate(classes):
            own = values.filter(pl.col("class") == truth, name=name)["value"].to_numpy()
            spread = np.random.default_rng(0).uniform(-0.2, 0.2, len(own))
            axes.plot(
                position + spread, own, "o", color=COLOURS[position % len(COLOURS)], markersize=3, alpha=0.7
            )
            if own.size:
                axes.hlines(np.median(own), position - 0.35, position + 0.35, "black", linewidth=1.2)
        top = 100 if one.percent_called else 1
        label = f"Called {one.of_class}, %" if one.percent_called else f"Mean probability of {one.of_class}"
        axes.set(ylabel=label, ylim=(-0.03 * top, 1.03 * top))
        axes.set_title(f"{name}: {one.part}", fontsize=9)
        axes.set_xticks(range(len(classes)), classes)
    return figure
