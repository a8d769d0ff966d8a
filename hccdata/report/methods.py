"""A methods section, written from the settings that the models were trained with."""

from typing import Any

from hccdata.models.cutoffs import ABOVE
from hccdata.models.training_set import features_of
from hccdata.report.blocks import Section, counted, listed
from hccdata.report.classes import defined_groups
from hccdata.report.parts import method_sentences
from hccdata.report.results import ModelFacts, Results
from hccdata.report.signature import combinations_method, oversampling_method
from hccdata.workspace import selection
from hccdata.workspace.durations import describe

_LEARNERS = {
    "logistic": "ridge logistic regression",
    "svm": "a support vector machine",
    "gbdt": "gradient-boosted trees",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "xgboost": "XGBoost",
    "cox": "ridge Cox regression with Efron's ties",
    "rsf": "a random survival forest with log-rank splits",
}


def methods(results: Results) -> Section:
    paragraphs = (
        _question(results),
        _preparation(results),
        _learning(results),
        method_sentences(results),
        _validation(results),
        _measures(results),
    )
    return Section("methods", "Methods", [" ".join(filter(None, one)) for one in paragraphs if one])


def _question(results: Results) -> list[str]:
    study, known = results.study, results.with_outcome
    horizons = listed(
        [describe(days) for days in sorted({one.horizon_days or 0 for one in results.models}) if days]
    )
    what = (
        f"{study.outcome} within {horizons}"
        if horizons
        else f"time to {study.outcome}"
        if results.models[0].is_survival
        else study.outcome
    )
    where = study.train_on if study.is_imported else f"the cohort {study.train_on}"
    sentences = [
        f"We modelled {what} per {study.unit} in {where}, from {listed(sorted(study.features))} "
        f"({counted(features_of(results.rows).width, 'candidate feature')}) as known {study.predict_at.replace('_', ' ')}."
    ]
    if study.groups:
        sentences.append(f"{defined_groups(results)} The others were left out, which flatters accuracy.")
    if results.predictions["mask_was_trained_on"].count():
        sentences.append("The masks were drawn by a 3D U-Net, from whole scans.")
    if study.unit == "patient" and results.images.height:
        rule = {"largest": "the largest was used", "mean": "their features were averaged"}
        sentences.append(
            f"Of several lesions, {rule.get(study.lesions, 'their features were averaged by volume')}."
        )
    if horizons and study.censoring == "weighted":
        sentences.append(
            "Patients censored before a horizon were allowed for by inverse probability of censoring weights."
        )
        if study.paper_labels and results.is_training_cohort:
            sentences.append("The same predictions were also measured with those patients dropped.")
    elif horizons:
        sentences.append("Patients censored before a horizon were dropped, which overstates the risk.")
    if study.treatment in results.rows.columns:
        sentences.append(
            f"The variable {study.treatment} was no predictor, and was modelled alone for comparison."
        )
    if known["competing"].any() and horizons:
        sentences.append("After a competing event, a patient counted as spared the event.")
    elif known["competing"].any() and results.is_training_cohort:
        sentences.append("Competing events were handled by cause-specific models and cumulative incidence.")
    return sentences


def _preparation(results: Results) -> list[str]:
    study = results.study
    scaled = "standardised"
    if study.clip_percent:
        scaled = f"clipped at their {study.clip_percent:g}% tails and standardised"
    gaps = (
        "took the median"
        if study.imputation == "median"
        else "were left to learners that accept them, and otherwise took the median"
    )
    sentences = [
        "Every step that learns from data was fitted on training patients only.",
        f"Numeric features were {scaled}, categories became indicators, and gaps {gaps}.",
    ]
    sentences.append("A gap in a yes/no variable or an indicator took its mean.")
    if cut := [name for name in results.rows.columns if ABOVE in name]:
        sentences.append(f"These entered as yes or no: {listed(cut)}.")
    if study.combat:
        adapted = ", with a new one estimated from its features alone" if study.combat.adapt else ""
        sentences.append(
            f"Features other than clinical ones were not clipped, and were harmonised by {study.combat.by} with ComBat{adapted}."
        )
    for name in sorted(study.features):
        steps = list(filter(None, map(_selection_step, study.selection_for(name))))
        sentences.append(f"From {name}, we kept {', then '.join(steps) or 'every feature'}.")
        if name in results.second_readings:
            source, count = results.second_readings[name]
            sentences.append(
                f"The second reading came from {source}, for {counted(count, study.unit)}, of whom those in training counted."
                if source
                else "There was no second reading, so the ICC removed nothing."
            )
    return [*sentences, oversampling_method(study.oversampling)]


def _selection_step(method: selection.Method) -> str:
    match method:
        case selection.Icc():
            return f"those with an ICC(2,1) above {method.above:g}"
        case selection.Lasso():
            lasso = "class-weighted Lasso" if method.balanced else "Lasso"
            return (
                f"those chosen by the {lasso}, with its penalty set by {method.folds}-fold cross-validation"
            )
        case selection.Combinations():
            return combinations_method(method)
        case selection.Univariable():
            return f"those with p < {method.p_below:g} in univariable Cox regression"
        case selection.BackwardAic():
            return "those left by backward elimination on the AIC"
        case selection.ForestImportance():
            forests = f"{counted(method.forests, 'survival forest')} of {counted(method.trees, 'tree')}"
            return f"the {method.top} with the highest out-of-bag permutation importance over {forests}"
        case _:
            return ""


def _learning(results: Results) -> list[str]:
    study, tuning = results.study, results.study.tuning
    learners = [_LEARNERS[name] for name in sorted({model.learner for model in results.models})]
    sentences = [f"We fitted {listed(learners)}."]
    inner = f"{tuning.folds} inner {'random splits' if tuning.test_fraction else 'folds'}"
    if tuning.search == "grid" or (
        not tuning.search and any(_is_open(one) for one in study.parameters.values())
    ):
        sentences.append(f"Parameters were tuned by grid search in {inner}.")
    elif tuning.search == "runs":
        sentences.append(
            f"Parameters were drawn at random for {counted(tuning.trials, 'run')} of {inner}. Each run named its best "
            "model that did no better on unseen rows than on its own, and of these the best on all training rows won."
        )
    elif tuning.search:
        sentences.append(
            f"Parameters were tuned by {tuning.trials} trials of {tuning.search.replace('bay', 'Bay')} search in {inner}."
        )
    if tuning.race and tuning.search not in ("bayesian", "runs"):
        sentences.append(
            "After each inner fold from the second on, the worse half of the candidates was dropped."
        )
    if study.calibration != "none":
        sentences.append(
            f"Probabilities were recalibrated ({study.calibration}) on the inner folds' predictions."
        )
    for model in results.current_models:
        values = ", ".join(
            f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in model.parameters.items()
            if value is not None
        )
        sentences.append(
            f"The stored model{model.at_horizon} is {model.learner} on {model.representation} ({values})."
        )
        if model.is_fallback:
            sentences.append(
                "Selection kept nothing for it, so the three features most correlated with the outcome stand in."
            )
        if model.threshold is not None:
            sentences.append(
                f"It calls a risk of {model.threshold:.3g} or more high, {_threshold_source(results, model)}."
            )
    return sentences


def _is_open(parameters: dict[str, Any]) -> bool:
    return any(
        not isinstance(given, str | int | float | None) and not (isinstance(given, list) and len(given) == 1)
        for given in parameters.values()
    )


def _threshold_source(results: Results, model: ModelFacts) -> str:
    if results.study.threshold == "youden":
        return "which is Youden's cut-off in the inner folds"
    if results.study.threshold != "typical":
        return "as set beforehand"
    return f"which is the training patients' {'median risk' if model.is_survival else 'event rate'}"


def _validation(results: Results) -> list[str]:
    study, validation = results.study, results.study.validation
    if not results.is_training_cohort:
        is_apart = results.predictions["was_trained_on"].eq_missing(False).all()
        part = ", which took no part in their making" if is_apart else ""
        return [f"The stored models were applied unchanged to the cohort {results.cohort}{part}."]
    scheme = {
        "k_fold": f"{counted(validation.repeats, 'repeat')} of stratified {validation.folds}-fold cross-validation",
        "leave_one_out": "leave-one-out cross-validation",
        "by_site": "leaving out each site in turn",
        "holdout": f"a stratified random hold-out of {validation.test_fraction:.0%}",
        "by_date": f"holding out patients from {validation.test_from} on"
        if validation.test_from
        else f"holding out the latest {validation.test_fraction:.0%}",
    }[validation.scheme]
    sentences = [f"Performance was estimated by {scheme}, split by patient (seed {study.seed})."]
    if validation.scheme == "leave_one_out":
        sentences.append(
            "Against the downward bias of pooled predictions, a patient of each other outcome also sat out, and "
            "patients with the same features counted as ties."
        )
    if any(model.representation == study.final_representation for model in results.models):
        sentences.append(
            f"The stored model's features, {study.final_representation}, were settled beforehand."
        )
    if len(study.learners) > 1 or (len(study.representations) > 1 and not study.final_representation):
        sentences.append(
            "The stored model was chosen among the candidates on inner folds of the training patients."
            if validation.is_held_out
            else "The choice among candidates was repeated inside each fold, so the chosen model's estimate allows for it."
        )
    if study.paper_order:
        sentences.append(
            "Figures marked as in the paper's order select and oversample before splitting, and are optimistic."
        )
    if study.acknowledge:
        sentences.append(f"Warnings about {listed(study.acknowledge)} were acknowledged and overridden.")
    return sentences


def _measures(results: Results) -> list[str]:
    if not any(map(results.discrimination, results.current_models)):
        return []
    is_refitted = results.is_training_cohort and not results.study.validation.is_held_out
    return [
        "Discrimination is the AUC or, for time to event, Harrell's and Uno's C and the time-dependent AUC.",
        "Calibration was assessed by curves, the Brier score and the Hosmer-Lemeshow test, and usefulness by decision curves.",
        "The 95% intervals use DeLong's variance for the AUC of a yes/no outcome and a bootstrap of patients otherwise.",
        f"Variances were multiplied by {results.study.validation.refitting_factor} to allow for refitting."
        if is_refitted
        else "",
    ]
