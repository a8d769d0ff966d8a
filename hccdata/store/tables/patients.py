"""Patients and what is known of them."""

from hccdata.store.tables.table import BOOLEAN, LESION, NUMBER, PATIENT, TEXT, Table

PATIENTS = Table(
    "patients",
    "One row per patient that any of a cohort's files name.",
    PATIENT
    | {
        "site": (TEXT, "The hospital"),
        "has_clinical": (BOOLEAN, "Whether a clinical table has the patient"),
        "has_images": (BOOLEAN, "Whether an image of the patient was read"),
        "is_synthetic": (BOOLEAN, "Whether the patient is simulated"),
    },
)
OUTCOMES = Table(
    "outcomes",
    "One row per patient and known outcome.",
    PATIENT
    | LESION
    | {
        "outcome": (TEXT, "Its name in the cohort's file"),
        "time_days": (NUMBER, "Time to the event or to censoring; null for a yes/no outcome"),
        "event": (BOOLEAN, "Whether the event happened"),
        "class": (TEXT, "For an outcome with more than two classes, the one observed"),
        "competing": (BOOLEAN, "Whether a competing event ended follow-up"),
    },
)
