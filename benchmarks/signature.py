"""The microvascular invasion study's searches at the paper's size, and what the preset claims of shuffled labels."""

from itertools import combinations
from math import comb

import numpy as np
import polars as pl
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks.study_rows import simulated, study_of
from benchmarks.timing import report, seconds
from hccdata.demo import phantoms
from hccdata.demo.patients import simulate
from hccdata.features.extractor import Scan
from hccdata.features.zot.extractor import Params, Zot
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.models.combinations import search_combinations
from hccdata.models.oversampling import oversample
from hccdata.models.target import Target
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline
from hccdata.segmentation.zone import zone_of_transition
from hccdata.workspace import presets
from hccdata.workspace.oversampling import Oversampling
from hccdata.workspace.selection import Combinations

EVENTS, OTHERS, KEPT_BY_LASSO, DRAWS = 32, 57, 25, 100_000
LOOPED = 300
"""The plain loops are timed on this many, and scaled up."""
SHUFFLES = 40
REDUCED = {"oversampling": {"draws": 1000}, "tuning": {"trials": 10}, "validation": {"bootstraps": 20}}


def plain_p(matrix: np.ndarray, label: np.ndarray) -> float:
    score = LinearDiscriminantAnalysis().fit(matrix, label).decision_function(matrix)
    return stats.mannwhitneyu(score[label], score[~label], method="asymptotic").pvalue


def aucs(rows: pl.DataFrame, seed: int, budget: dict) -> tuple[float, float]:
    """The preset's, on the hold-out and in the paper's order."""
    given = {"preset": "zot-mvi", "features": ["wide"], "outcome": "event", "seed": seed} | budget
    [model] = train(rows, study_of(**presets.study_with_preset(given, "the benchmark")), Inline())
    found = {row["estimate"]: row["value"] for row in model.metrics if row["metric"] == "auc"}
    return found["holdout"], found["paper_order"]


def phantom_rows(count: int, seed: int) -> pl.DataFrame:
    """The 654 features of the demo's phantoms, with microvascular invasion as the event."""
    random, extractor, measured = np.random.default_rng(seed), Zot(Params()), []
    patients = simulate(count, random)
    for size_mm, heterogeneity, border in patients["tumor_size", "heterogeneity", "border"].rows():
        phantom = phantoms.phantom(size_mm, heterogeneity, random, border)
        lesion = Mask.of(phantom.labels == phantoms.LESION_LABEL, phantoms.GRID)
        volumes = [Volume(phantom.scans["CT", phase], phantoms.GRID) for phase in extractor.phases]
        measured.append(
            extractor.extract_phases([Scan(one, zone_of_transition(one, lesion), lesion) for one in volumes])
        )
    features = pl.DataFrame(measured).select(pl.all().name.prefix("wide."))
    return simulated(seed, count, 1).drop("wide.f0").with_columns(event=patients["mvi"] > 0).hstack(features)


def _searches() -> None:
    random, label = np.random.default_rng(0), np.arange(EVENTS + OTHERS) < EVENTS
    matrix = random.standard_normal((len(label), KEPT_BY_LASSO))
    some = list(combinations(range(KEPT_BY_LASSO), 4))[:LOOPED]
    ours = seconds(lambda: search_combinations(matrix, label, Combinations(most_correlation=1)), 3)
    looped = (
        seconds(lambda: [plain_p(matrix[:, one], label) for one in some], 1) * comb(KEPT_BY_LASSO, 4) / LOOPED
    )
    report("12,650 combinations", ours, "a loop of scikit-learn and SciPy", looped)

    def plain_draws() -> None:
        for count in (30, 50) * LOOPED:
            shares = stats.qmc.LatinHypercube(4, rng=random).random(count)
            np.corrcoef(
                [np.quantile(values, share) for values, share in zip(matrix.T, shares.T, strict=False)]
            )

    target = Target(label, np.zeros(len(label), bool))
    ours = seconds(lambda: oversample(matrix[:, :4], target, Oversampling(method="kde", draws=DRAWS), 0), 3)
    report(
        "100,000 draws for each outcome", ours, "a loop of SciPy", seconds(plain_draws, 1) * DRAWS / LOOPED
    )


def main() -> None:
    _searches()
    rows = phantom_rows(EVENTS + OTHERS, 0)
    print(f"The preset at the paper's budget, in both orders: {seconds(lambda: aucs(rows, 0, {}), 1):.1f} s")
    shuffled = [rows.with_columns(pl.col("event").shuffle(seed)) for seed in range(SHUFFLES)]
    for name, tables in (("Planted signal", [rows] * SHUFFLES), ("Shuffled labels", shuffled)):
        found = np.array([aucs(table, seed, REDUCED) for seed, table in enumerate(tables)])
        honest, optimistic = found.mean(axis=0)
        print(
            f"{name}, {SHUFFLES} seeds: hold-out AUC {honest:.3f} (standard error {stats.sem(found[:, 0]):.3f}); "
            f"paper_order claims {optimistic:.3f}"
        )
