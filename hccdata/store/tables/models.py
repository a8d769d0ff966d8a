"""What models have shown and predicted."""

from hccdata.store.tables.table import BOOLEAN, INTEGER, LESION, MODEL, NUMBER, PATIENT, TEXT, Table

METRICS = Table(
    "metrics",
    "One row per model, estimate and metric.",
    MODEL
    | {
        "estimate": (TEXT, "cross_validation, holdout, external or paper_order"),
        "metric": (TEXT, "auc, c_index, accuracy..."),
        "subgroup": (TEXT, "The patients it is measured on; null for all"),
        "time_days": (NUMBER, "The horizon at which it is measured"),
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
    | {
        "class": (TEXT, "The class that `risk` is the probability of, where there are more than two"),
        "risk": (NUMBER, "A probability, or for time to event a score; higher is worse"),
        "out_of_fold": (BOOLEAN, "Whether it comes from cross-validation, rather than from the stored model"),
        "repeat": (INTEGER, "The repeat of cross-validation, from 0"),
        "fold": (INTEGER, "The fold that held the patient out, from 0"),
        "was_trained_on": (
            BOOLEAN,
            "Whether the scoring model saw the patient, so that the risk is in-sample",
        ),
    },
    shown="with_past_models",
)
