"""Some of a study's models beside one another, across its horizons."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from matplotlib.figure import Figure as Drawing

from hccdata.report.blocks import Figure, Section, Table, number, p_value
from hccdata.report.differences import Difference, headline, measured, paired, resampled_means
from hccdata.report.results import ModelFacts, Results
from hccdata.report.risk_groups import calls_by_treatment, log_rank_table, panels_by_typical_risk
from hccdata.report.roc_panels import roc_panels
from hccdata.stats.comparisons import adjust, signed_rank_p
from hccdata.workspace.durations import describe

METRICS = {"auc": "AUC", "accuracy": "Accuracy", "f1": "F1", "recall": "Recall", "precision": "Precision"}
RULES = {"weighted": "weighted for censoring", "dropped": "early-censored patients dropped"}


def side_by_side(results: Results) -> Section:
    grid = _Grid.of(results)
    if not grid.horizons:
        return Section("side_by_side", "Side by side")
    tables = [
        write(rule)
        for write in (grid.performance, grid.on_average, grid.at_each_horizon)
        for rule in grid.rules
    ]
    tables += [
        log_rank_table(results, grid.horizons),
        calls_by_treatment(results, [*grid.horizons.values()][-1]),
    ]
    figures = [Figure("roc_side_by_side", f"ROC curves, {RULES[results.study.censoring]}.", grid.roc())]
    figures += [panels_by_typical_risk(results, models) for models in grid.horizons.values()]
    return Section("side_by_side", "Side by side", tables=tables, figures=figures)


@dataclass(frozen=True)
class _Grid:
    results: Results
    horizons: dict[str, dict[str, ModelFacts]]
    """The same models at each, by their titles."""

    @classmethod
    def of(cls, results: Results) -> "_Grid":
        study, horizons = results.study, dict[str, dict[str, ModelFacts]]()
        listed = study.report.side_by_side
        names = [*listed, study.treatment] if listed else []
        shown = [
            model
            for model in results.models
            if model.representation in names and results.discrimination(model)
        ]
        for model in sorted(shown, key=lambda model: (model.horizon_days, names.index(model.representation))):
            title = model.representation + f" ({model.learner})" * (len(study.learners) > 1)
            if model.horizon_days:
                horizons.setdefault(describe(model.horizon_days), {})[title] = model
        return cls(results, horizons)

    @property
    def first(self) -> dict[str, ModelFacts]:
        return next(iter(self.horizons.values()))

    @property
    def rules(self) -> list[str]:
        """The study's own first, then any other that its models were measured under."""
        study = self.results.study
        has_both = study.paper_labels and self.results.is_training_cohort
        return list(dict.fromkeys([study.censoring, *["dropped"] * has_both]))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each model after those that it should improve on."""
        titles = sorted(
            self.first, key=lambda title: self.first[title].representation != self.results.study.treatment
        )
        return list(combinations(titles, 2))

    def performance(self, rule: str) -> Table:
        def line(model: str, measure: str, cells: list[str], mean: str = "") -> dict[str, str]:
            row = {"Model": model, "Measure": measure} | dict(zip(self.horizons, cells, strict=True))
            return row | ({"Mean ± SD": mean} if len(cells) > 1 else {})

        rows: list[dict[str, str]] = []
        for title in self.first:
            found = [measured(self.results, models[title], rule) for models in self.horizons.values()]
            aucs = [one.get("auc", {}) for one in found]
            counts = {"n": f"{self.results.study.unit.capitalize()}s", "events": "Events"}
            rows = rows or [
                line("", name, [str(one.get(key, "–")) for one in aucs]) for key, name in counts.items()
            ]
            for metric, name in METRICS.items():
                values = np.array([one.get(metric, {}).get("value", np.nan) for one in found])
                mean = f"{number(values.mean())} ± {number(values.std(ddof=min(len(values) - 1, 1)))}"
                rows.append(line(title * (metric == "auc"), name, list(map(number, values)), mean))
                if metric == "auc":
                    limits = [f"{number(one.get('ci_low'))} to {number(one.get('ci_high'))}" for one in aucs]
                    rows.append(line("", "95% interval", limits))
        note = "The intervals are DeLong's. Calls are made at thresholds that training patients set."
        if rule != self.results.study.censoring:
            note += (
                " These are the same predictions as in the table above, measured as many papers do. Dropping "
                "patients overstates how common the event is, and with it precision and F1."
            )
        return Table(f"horizons_{rule}", f"Performance by horizon, {RULES[rule]}.", rows, note)

    def at_each_horizon(self, rule: str) -> Table:
        rows = []
        for horizon, models in self.horizons.items():
            found = [
                paired(self.results, models[second], models[first], rule) for first, second in self.pairs
            ]
            rows += [
                {"Horizon": horizon} | row for row in self._tested(found, {"p": [one.p for one in found]})
            ]
        caption = f"Paired DeLong tests, {RULES[rule]}."
        return Table(f"delong_{rule}", caption, rows, self._adjusted("each horizon's pairs"))

    def on_average(self, rule: str) -> Table:
        if not self.pairs or len(self.horizons) < 2:
            return Table(f"mean_auc_{rule}", "", [])
        by_horizon = [list(models.values()) for models in self.horizons.values()]
        means = dict(zip(self.first, resampled_means(self.results, by_horizon, rule).T, strict=True))
        aucs = {
            title: np.array(
                [headline(self.results, models[title], rule) for models in self.horizons.values()]
            )
            for title in self.first
        }
        found = [
            Difference.of(
                self.results, np.mean(aucs[second] - aucs[first]), np.nanvar(means[second] - means[first])
            )
            for first, second in self.pairs
        ]
        tests = {
            "Bootstrap p": [one.p for one in found],
            "Wilcoxon p": [signed_rank_p(aucs[first], aucs[second]) for first, second in self.pairs],
        }
        note = (
            "Wilcoxon's test takes the horizons as independent, though they share their patients. The bootstrap "
            f"resamples patients, and is the one to go by. {self._adjusted('the pairs')}"
        )
        caption = f"Differences in the mean AUC over the horizons, {RULES[rule]}."
        return Table(f"mean_auc_{rule}", caption, self._tested(found, tests), note)

    def roc(self) -> Drawing:
        # The treatment's AUC counts patients with one treatment as ties, which a curve of its risks would not.
        panels = {
            horizon: {
                title: one
                for title, one in models.items()
                if one.representation != self.results.study.treatment
            }
            for horizon, models in self.horizons.items()
        }
        return roc_panels(self.results, panels)

    def _tested(self, differences: list[Difference], tests: dict[str, list[float]]) -> list[dict[str, str]]:
        """A row for each pair."""
        columns = {
            "Models": [f"{second} − {first}" for first, second in self.pairs],
            "Difference in AUC (95% CI)": list(map(str, differences)),
        }
        for name, p_values in tests.items():
            adjusted = adjust(np.array(p_values), self.results.study.report.correction)
            columns |= {name: list(map(p_value, p_values)), f"{name}, adjusted": list(map(p_value, adjusted))}
        return pl.DataFrame(columns).to_dicts()

    def _adjusted(self, over: str) -> str:
        correction = self.results.study.report.correction
        return "" if correction == "none" else f"Adjusted over {over} by {correction.title()}'s method."
