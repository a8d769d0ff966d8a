"""What a learner is."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from hccdata.models.scorers import Scorer
from hccdata.models.target import Target
from hccdata.workspace.yaml_file import Section


class Learner(Section):
    """Its fields are the parameters that a study may set or tune."""

    space: ClassVar[dict[str, Any]]
    """What a search tries when the study lists nothing."""
    is_for_survival: ClassVar[bool] = False
    takes_gaps: ClassVar[bool] = False
    gives_probabilities: ClassVar[bool] = True
    """If not, its scores are always calibrated."""

    @abstractmethod
    def fit(self, matrix: np.ndarray, target: Target, seed: int) -> Scorer:
        """`matrix` is standardised and has a column at least; `target` is learnable and has no classes."""


def known_rows(matrix: np.ndarray, target: Target) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrix, labels and weights, less those censored before the horizon."""
    known = target.weight > 0
    return matrix[known], target.label[known], target.weight[known] / target.weight[known].mean()
