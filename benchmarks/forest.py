"""The survival forest at the ablation study's size: its fit against scikit-survival, and what importance adds."""

import numpy as np
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv

from benchmarks.timing import report, seconds
from hccdata.models import forest
from hccdata.models.forest import Forest, ForestSettings, permutation_importance

PATIENTS, FEATURES, PLANTED = 92, 19_740, 5


def main() -> None:
    random = np.random.default_rng(0)
    matrix, severity = random.standard_normal((PATIENTS, FEATURES)), random.standard_normal(PATIENTS)
    # Like radiomic features, the planted ones are noisy measures of one underlying trait.
    matrix[:, :PLANTED] += 1.5 * severity[:, None]
    recurrence, follow_up = (
        random.exponential(700 * np.exp(-1.1 * severity)),
        random.uniform(700, 2000, PATIENTS),
    )
    time, event = np.minimum(recurrence, follow_up), recurrence <= follow_up
    settings = ForestSettings(trees=1000)

    peer = RandomSurvivalForest(settings.trees, min_samples_leaf=settings.min_leaf_rows, random_state=0)
    ours = seconds(lambda: Forest.fit(matrix, time, event, settings, 0), 5)
    report(
        "Forest, 1,000 trees",
        ours,
        "scikit-survival",
        seconds(lambda: peer.fit(matrix, Surv.from_arrays(event, time)), 1),
    )

    def grow_only() -> None:
        grower = forest._Grower(matrix, time, event, settings)
        for seed in range(settings.trees):
            grower.grow(seed)

    growing = seconds(grow_only, 9)
    with_importance = seconds(lambda: permutation_importance(matrix, time, event, settings, 0), 9)
    print(f"Growing alone: {growing:.3f} s; importance adds {with_importance / growing - 1:.0%}")
    ranks = np.argsort(np.argsort(-permutation_importance(matrix, time, event, settings, 0, forests=100)))
    print(
        f"Ranks of the {PLANTED} planted features over 100 forests: {sorted((ranks[:PLANTED] + 1).tolist())}"
    )
