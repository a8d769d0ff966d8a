"""Everything that learns from data, fitted as one, so that nothing can be fitted outside a fold."""

from __future__ import annotations

import numpy as np
import polars as pl
from pydantic import BaseModel

from hccdata.errors import HccdataError
from hccdata.models import preparation
from hccdata.models.learners import LEARNERS, Learner
from hccdata.models.target import Target
from hccdata.workspace.study import Study


class Pipeline(BaseModel):
    terms: list[preparation.Term]
    selected_by_fallback: bool
    learner: Learner

    @classmethod
    def fit(cls, features: pl.DataFrame, target: Target, learner: str, study: Study) -> Pipeline:
        from hccdata.models.selection import lasso

        terms = preparation.fit_terms(features)
        if not terms:
            raise HccdataError("no feature varies among the training patients. Add features to the study.")
        matrix = preparation.matrix(features, terms)
        chosen, fell_back = np.arange(len(terms)), False
        if study.selection == "lasso":
            chosen, fell_back = lasso(matrix, target, np.random.default_rng(study.seed))
        fitted = LEARNERS[learner].fit(matrix[:, chosen], target, study.seed)
        return cls(terms=[terms[index] for index in chosen], selected_by_fallback=fell_back, learner=fitted)

    def risk(self, features: pl.DataFrame) -> np.ndarray:
        for term in self.terms:
            if term.column not in features.columns:
                raise HccdataError(f'The model needs "{term.column}", which this cohort lacks.')
            if term.category is None and features.schema[term.column] == pl.String:
                raise HccdataError(f'The model needs numbers in "{term.column}", and this cohort has text.')
        return self.learner.risk(preparation.matrix(features, self.terms))
