"""ROC, calibration and decision curves, and the waterfall plot."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib.figure import Figure as Drawing
from scipy import stats

from hccdata.models.target import Target
from hccdata.report.blocks import Figure, Section, Table, interval, number, p_statement, p_value
from hccdata.report.results import ModelFacts, Results
from hccdata.report.risk_groups import kaplan_meier_figures
from hccdata.report.style import BLUE, COLOURS, GREY, RED, canvas
from hccdata.stats import calibration
from hccdata.stats.classification import net_benefit, roc_curve
from hccdata.stats.discrimination import auc
from hccdata.workspace.durations import describe

ROWS_PER_CALIBRATION_GROUP = 15
WHOLE_MODEL = "Model"


@dataclass(frozen=True)
class Question:
    """One yes/no question that a model answers with a probability: by a time, or of a class."""

    title: str
    target: Target
    probability: np.ndarray

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.target.label, self.probability, self.target.weight


def curves(results: Results) -> Section:
    figures, tables = [], []
    for model in results.current_models:
        comparator = results.comparator(model)
        ours, clinical = _questions(results, model), _questions(results, comparator) if comparator else {}
        of, is_key = model.at_horizon, model == results.current_models[0]
        if ours:
            figures += [
                Figure(model.file_name("roc"), f"ROC curves{of}.", _roc(ours, clinical), is_key),
                Figure(
                    model.file_name("calibration"),
                    f"Calibration{of} in groups of equal size, with 95% intervals.",
                    _calibration(ours),
                    is_key,
                ),
                Figure(model.file_name("decision"), f"Decision curves{of}.", _decision(ours, clinical)),
            ]
            tables.append(_hosmer_lemeshow(model, ours))
        if list(ours) == [WHOLE_MODEL]:
            tables.append(_by_outcome(model, ours[WHOLE_MODEL]))
        figures += [*kaplan_meier_figures(results, model), *_waterfall(results, model)]
    repeated = results.predictions["repeat"].drop_nulls().n_unique() > 1
    note = (
        ["Curves show the first repeat of cross-validation; the tables above average all repeats."]
        if repeated and figures
        else []
    )
    return Section("curves", "Curves", note, tables, figures)


def _questions(results: Results, model: ModelFacts) -> dict[str, Question]:
    rows = results.unseen(results.predictions, model).filter(repeat=0)
    if rows.is_empty():
        return {}
    if rows["of_class"].count():
        found = [
            Question(
                name,
                Target((part["class"] == name).to_numpy(), np.zeros(part.height, bool)),
                part["risk"].to_numpy(),
            )
            for (name,), part in sorted(rows.partition_by("of_class", as_dict=True).items())
        ]
    elif results.target(rows, model.horizon_days).is_survival:
        by_time = (
            results.unseen(results.event_probabilities, model)
            .filter(repeat=0)
            .partition_by("at_days", as_dict=True)
        )
        found = [
            Question(describe(days), results.target(part, days), part["probability"].to_numpy())
            for (days,), part in sorted(by_time.items())
        ]
    else:
        found = [Question(WHOLE_MODEL, results.target(rows, model.horizon_days), rows["risk"].to_numpy())]
    return {question.title: question for question in found if question.target.is_learnable}


def _roc(ours: dict[str, Question], clinical: dict[str, Question]) -> Drawing:
    figure, axes = canvas(
        xlabel="1 − specificity", ylabel="Sensitivity", xlim=(-0.01, 1), ylim=(0, 1.01), aspect="equal"
    )
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    for position, (title, question) in enumerate(ours.items()):
        colour = COLOURS[position % len(COLOURS)]
        axes.plot(
            *roc_curve(*question.arrays)[:2], color=colour, label=f"{title}: AUC {auc(*question.arrays):.2f}"
        )
        if len(ours) == 1 and (other := clinical.get(title)):
            label = f"Clinical only: AUC {auc(*other.arrays):.2f}"
            axes.plot(*roc_curve(*other.arrays)[:2], "--", color=RED, label=label)
    axes.legend(loc="lower right")
    return figure


def _bins(question: Question) -> calibration.CalibrationBins:
    groups = np.clip(np.count_nonzero(question.target.weight) // ROWS_PER_CALIBRATION_GROUP, 3, 10)
    return calibration.calibration_bins(*question.arrays, groups=int(groups))


def _calibration(ours: dict[str, Question]) -> Drawing:
    figure, axes = canvas(
        xlabel="Predicted probability",
        ylabel="Observed share",
        xlim=(0, 1),
        ylim=(-0.01, 1.01),
        aspect="equal",
    )
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    for title, question in ours.items():
        bins = _bins(question)
        [line] = axes.plot(bins.predicted, bins.observed, "o-", markersize=4, label=title)
        # Wilson's interval, which stays sensible for a group with no events.
        pull = 1.96**2 / bins.size
        centre, reach = (
            bins.observed + pull / 2,
            np.sqrt(pull * (np.abs(bins.observed * (1 - bins.observed)) + pull / 4)),
        )
        axes.vlines(
            bins.predicted,
            (centre - reach) / (1 + pull),
            (centre + reach) / (1 + pull),
            line.get_color(),
            alpha=0.35,
            linewidth=1,
        )
    if len(ours) > 1:
        axes.legend(loc="upper left")
    return figure


def _hosmer_lemeshow(model: ModelFacts, ours: dict[str, Question]) -> Table:
    rows = []
    for title, question in ours.items():
        bins = _bins(question)
        statistic, p = calibration.hosmer_lemeshow(bins)
        rows.append(
            {"Of": title, "Groups": str(len(bins.size)), "Chi-square": number(statistic), "p": p_value(p)}
        )
    return Table(model.file_name("hosmer_lemeshow"), f"Hosmer-Lemeshow test{model.at_horizon}.", rows)


def _by_outcome(model: ModelFacts, question: Question) -> Table:
    groups = {
        name: question.probability[question.target.strata == stratum]
        for stratum, name in ((1, "Event"), (0, "No event"))
    }
    rows = [
        {
            "Outcome": name,
            "n": str(len(risks)),
            "Median (quartiles)": interval(
                np.median(risks), np.quantile(risks, 0.25), np.quantile(risks, 0.75), 3
            ),
        }
        for name, risks in groups.items()
    ]
    note = f"Wilcoxon's rank-sum test: {p_statement(stats.mannwhitneyu(*groups.values()).pvalue)}."
    return Table(
        model.file_name("risk_by_outcome"), f"Predicted risks{model.at_horizon} by outcome.", rows, note
    )


def _decision(ours: dict[str, Question], clinical: dict[str, Question]) -> Drawing:
    figure, thresholds = Drawing((min(4.2 * len(ours), 11), 3.4)), np.linspace(0.01, 0.9, 90)
    panels = figure.subplots(1, len(ours), sharey=True, squeeze=False)[0]
    for axes, (title, question) in zip(panels, ours.items(), strict=True):
        label, probability, weight = question.arrays
        axes.plot(thresholds, net_benefit(label, probability, thresholds, weight), color=BLUE, label="Model")
        if other := clinical.get(title):
            axes.plot(
                thresholds,
                net_benefit(label, other.probability, thresholds, weight),
                "--",
                color=RED,
                label="Clinical only",
            )
        axes.plot(
            thresholds,
            net_benefit(label, np.ones(len(label)), thresholds, weight),
            color=GREY,
            linewidth=1,
            label="Treat all",
        )
        axes.axhline(0, color="black", linewidth=1, label="Treat none")
        axes.set(xlabel="Threshold probability", xlim=(0, 0.9), title=title if len(ours) > 1 else "")
    highest = max(question.target.prevalence for question in ours.values())
    panels[0].set(ylabel="Net benefit", ylim=(-0.15 * highest, 1.1 * highest))
    panels[0].legend(loc="upper right")
    return figure


def _waterfall(results: Results, model: ModelFacts) -> list[Figure]:
    rows = (
        results.unseen(results.predictions, model).filter(pl.col("of_class").is_null(), repeat=0).sort("risk")
    )
    if rows.is_empty():
        return []
    target, risk = results.target(rows, model.horizon_days), rows["risk"].to_numpy()
    cut = float(np.median(risk)) if model.threshold is None else model.threshold
    figure, axes = canvas(
        6, 3.4, xlabel=f"{results.study.unit.capitalize()}s, by predicted risk", ylabel="Risk", xticks=[]
    )
    for stratum, name, colour in (
        (1, "Event", RED),
        (0, "No event", BLUE),
        (-1, "Censored before the horizon", GREY),
    ):
        if (chosen := target.strata == stratum).any():
            axes.stairs(
                np.where(chosen, risk, cut), baseline=cut, fill=True, color=colour, linewidth=0, label=name
            )
    axes.legend(loc="upper left")
    return [
        Figure(
            model.file_name("waterfall"),
            f"Predicted risks{model.at_horizon}, drawn from the threshold of {cut:.2f}.",
            figure,
        )
    ]
