"""ROC curves of several models, in panels."""

from matplotlib.figure import Figure as Drawing

from hccdata.report.blocks import Figure
from hccdata.report.differences import headline
from hccdata.report.results import ModelFacts, Results
from hccdata.report.style import GREY
from hccdata.stats.classification import roc_curve

PANELS_IN_A_ROW = 3


def roc_panels(results: Results, panels: dict[str, dict[str, ModelFacts]]) -> Drawing:
    """By the titles of the panels, and of the curves in each."""
    across = min(len(panels), PANELS_IN_A_ROW)
    down = -(-len(panels) // across)
    figure = Drawing((4 * across, 4.2 * down))
    figure.subplots_adjust(hspace=0.3)
    for place, (panel, models) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(
            down, across, place, title=panel, xlim=(-0.01, 1), ylim=(0, 1.01), aspect="equal"
        )
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity")
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
        for title, model in models.items():
            rows = results.unseen(results.predictions, model).filter(repeat=0)
            target = results.target(rows, model.horizon_days)
            label = f"{title}: AUC {headline(results, model, results.study.censoring):.2f}"
            axes.plot(*roc_curve(target.label, rows["risk"].to_numpy(), target.weight)[:2], label=label)
        axes.legend(loc="lower right")
    return figure


def roc_of_candidates(results: Results) -> list[Figure]:
    """Where a study has several representations and several learners."""
    figures = []
    for chosen in results.current_models:
        panels: dict[str, dict[str, ModelFacts]] = {}
        for model in results.models:
            is_yes_or_no = model.pipeline and not (model.is_survival or model.classes)
            if model.horizon_days == chosen.horizon_days and is_yes_or_no and results.discrimination(model):
                panels.setdefault(model.representation, {})[
                    model.learner + " (chosen)" * model.is_current
                ] = model
        if sum(len(models) > 1 for models in panels.values()) > 1:
            caption = f"ROC curves{chosen.at_horizon} of every representation and learner."
            figures.append(Figure(chosen.file_name("roc_candidates"), caption, roc_panels(results, panels)))
    return figures
