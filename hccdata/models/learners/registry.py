"""The learners by name, and which of them suit an outcome."""

from hccdata.errors import DefinitionError
from hccdata.models.learners.boosting import CatBoost, Gbdt, LightGbm, XgBoost
from hccdata.models.learners.learner import Learner
from hccdata.models.learners.linear import Logistic, Svm
from hccdata.models.learners.survival import Cox, RandomSurvivalForest
from hccdata.models.target import Target
from hccdata.workspace.study import LearnerName, Study

LEARNERS: dict[LearnerName, type[Learner]] = {
    "logistic": Logistic,
    "svm": Svm,
    "gbdt": Gbdt,
    "lightgbm": LightGbm,
    "catboost": CatBoost,
    "xgboost": XgBoost,
    "cox": Cox,
    "rsf": RandomSurvivalForest,
}


def learners_for(study: Study, target: Target) -> list[LearnerName]:
    """The study's, or else the linear one. At a horizon, every learner will do."""
    names: list[LearnerName] = sorted(set(study.learners)) or ["cox" if target.is_survival else "logistic"]
    for name in names:
        if target.is_survival and not LEARNERS[name].is_for_survival:
            raise DefinitionError(
                f'key learners: "{name}" cannot model time to event. Use cox or rsf, or add "horizons".'
            )
        if target.time is None and LEARNERS[name].is_for_survival:
            raise DefinitionError(
                f'key learners: "{name}" needs a time, which "{study.outcome}" lacks. Use another, such as logistic.'
            )
    for name in sorted(study.parameters.keys() - set(names)):
        raise DefinitionError(f'key parameters: "{name}" is not among the learners. Add it to "learners".')
    return names
