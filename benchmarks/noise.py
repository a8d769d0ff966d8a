"""What validation reports when there is nothing to find: 105 patients and 788 features of pure noise."""

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.study_rows import simulated, study_of
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline

SEEDS = 200


def on_noise(seed: int, patients: int, features: int, repeats: int) -> tuple[float, bool, float]:
    """The honest AUC, whether its interval covers 0.5, and the AUC in the papers' order."""
    study = study_of(paper_order=True, validation={"repeats": repeats, "bootstraps": 20}, seed=seed)
    [trained] = train(simulated(seed, patients, features), study, Inline())
    aucs = {row["estimate"]: row for row in trained.metrics if row["metric"] == "auc"}
    honest = aucs["cross_validation"]
    return honest["value"], honest["ci_low"] <= 0.5 <= honest["ci_high"], aucs["paper_order"]["value"]


def main() -> None:
    with threadpool_limits(1):
        honest, covered, optimistic = np.mean([on_noise(seed, 105, 788, 3) for seed in range(SEEDS)], axis=0)
    print(
        f"Noise, {SEEDS} seeds: mean AUC {honest:.3f}; {covered:.1%} of 95% intervals cover 0.5; "
        f"paper_order claims {optimistic:.3f}"
    )
