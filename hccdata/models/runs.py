"""The search of the microvascular invasion study: many runs of cross-validation, each of which names a competitor."""

from itertools import cycle
from operator import itemgetter

import numpy as np

from hccdata.models.evaluation import discrimination
from hccdata.models.fold import Fold
from hccdata.models.learners.learner import Learner
from hccdata.models.predictors import fit_predictor
from hccdata.models.representations import Representation
from hccdata.models.search import Space
from hccdata.models.splits import inner_splits
from hccdata.stats.classification import roc_curve


def best_of_runs(space: Space, fold: Fold, representation: Representation) -> Learner:
    """Every run has new folds, and every fold's model its own random parameters.

    The runs share the features and the synthetic rows of `fold`. Those rows only ever train.
    """
    study, tuning = fold.study, fold.study.tuning
    matrix, target = fold.training_rows(representation)
    synthetic = np.arange(len(fold.sample), len(target))
    learners = cycle(space.draws(tuning.trials * tuning.folds, study.seed))

    def validated(learner: Learner, train: np.ndarray, test: np.ndarray) -> tuple[bool, float]:
        """A model that does better on unseen rows than on its own was lucky in its fold, and is discarded."""
        train = np.append(train, synthetic)
        fitted = fit_predictor(
            learner,
            matrix[train],
            target[train],
            fold.evaluation_times,
            study.seed,
            study.imputation == "none",
        )
        risks = fitted.risks(matrix)
        own, unseen = (discrimination(target[rows], risks[rows]) for rows in (train, test))
        return unseen <= own, np.nan_to_num(unseen)

    def on_all_rows(learner: Learner) -> tuple[float, float]:
        """Informedness at Youden's cut-off, where the outcome is yes or no, and then discrimination."""
        risks, informedness = fold.fit(representation, learner).risks(matrix), 0.0
        if target.is_learnable and not (target.is_survival or target.classes):
            false_positive, true_positive, _ = roc_curve(target.label, risks[:, 0], target.weight)
            informedness = round(float((true_positive - false_positive).max()), 9)
        return informedness, discrimination(target, risks)

    winners = []
    for run in range(tuning.trials):
        models = [(next(learners), split) for split in inner_splits(fold.sample, tuning, study.seed + run)]
        results = [(validated(learner, split.train, split.test), learner) for learner, split in models]
        (is_kept, _), winner = max(results, key=itemgetter(0))
        winners.append((winner, is_kept))
    competitors = [learner for learner, is_kept in winners if is_kept] or [learner for learner, _ in winners]
    return max(dict.fromkeys(competitors), key=on_all_rows)
