"""What models have shown and predicted."""

from hccdata.store.tables.table import BOOLEAN, INTEGER, LESION, MODEL, NUMBER, PATIENT, TEXT, Table

ESTIMATE = {
    "estimate": (
        TEXT,
        "cross_validation, holdout or external. Two are optimistic: paper_order, and as_candidate, "
        "the winner's figure before allowing for its having been chosen. paper_labels measures the same "
        "predictions with early-censored patients dropped, not weighted for. inner_check is within a "
        "hold-out's training patients",
    )
}
REPEAT = {"repeat": (INTEGER, "The repeat of cross-validation, from 0")}
FEATURE = {"feature": (TEXT, "A column of the training set, or a category of one, as `sex = F`")}

METRICS = Table(
    "metrics",
    "One row per model, estimate and metric.",
    MODEL
    | ESTIMATE
    | {
        "metric": (TEXT, "auc, c_index, accuracy..."),
        "subgroup": (TEXT, "The patients it is measured on; null for all"),
        "time_days": (NUMBER, "The horizon at which it is measured"),
        "censoring": (TEXT, "Whether patients censored before `time_days` are weighted for or dropped"),
        "n": (INTEGER, "Rows that it is measured on"),
        "events": (INTEGER, "Events among them"),
        "value": (NUMBER, "The estimate"),
        "ci_low": (NUMBER, "Lower end of the 95% interval"),
        "ci_high": (NUMBER, "Upper end of the 95% interval"),
    },
    shown="with_past_models",
)
PREDICTIONS = Table(
    "predictions",
    "One row per model and patient, and per repeat of cross-validation.",
    MODEL
    | PATIENT
    | LESION
    | ESTIMATE
    | {
        "class": (TEXT, "The class that `risk` is the probability of, where there are more than two"),
        "risk": (NUMBER, "A probability, or for time to event a score; higher is worse"),
        "is_high_risk": (
            BOOLEAN,
            "Whether the risk reaches the threshold that was set on the training patients",
        ),
        "is_above_typical": (
            BOOLEAN,
            "Whether the risk reaches the training patients' prevalence, or for time to event their median risk",
        ),
        "out_of_fold": (BOOLEAN, "Whether it comes from validation, rather than from scoring"),
        **REPEAT,
        "fold": (INTEGER, "The fold that held the patient out, from 0"),
        "was_trained_on": (
            BOOLEAN,
            "Whether the scoring model saw the patient, so that the risk is in-sample",
        ),
        "mask_was_trained_on": (
            BOOLEAN,
            "With automatic masks, whether their network was trained on the patient",
        ),
    },
    shown="with_past_models",
)
EVENT_PROBABILITIES = Table(
    "event_probabilities",
    "For time to event, one row per prediction and evaluation time.",
    MODEL
    | PATIENT
    | LESION
    | ESTIMATE
    | REPEAT
    | {
        "time_days": (NUMBER, "The time since the index date"),
        "probability": (
            NUMBER,
            "The predicted probability of the event by then, allowing for competing events",
        ),
    },
    shown="with_past_models",
)
SELECTIONS = Table(
    "selections",
    "One row per model and feature that it, or any of its folds, selected.",
    MODEL
    | FEATURE
    | {
        "fold_share": (NUMBER, "The share of folds that selected it"),
        "is_in_model": (BOOLEAN, "Whether the stored model has it"),
        "coefficient": (NUMBER, "In a linear model: per standard deviation, or per half of a yes/no step"),
    },
    shown="with_past_models",
)
ATTRIBUTIONS = Table(
    "attributions",
    "One row per model and feature, for up to 200 features.",
    MODEL
    | FEATURE
    | {"importance": (NUMBER, "The mean change in risk when the feature is set to its typical value")},
    shown="with_past_models",
)
