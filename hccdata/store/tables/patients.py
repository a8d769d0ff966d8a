"""Patients and what is known of them."""

from hccdata.store.tables.table import BOOLEAN, COHORT, DATE, INTEGER, LESION, NUMBER, PATIENT, TEXT, Table

PATIENTS = Table(
    "patients",
    "One row per patient that any of a cohort's files name.",
    PATIENT
    | {
        "site": (TEXT, "The hospital"),
        "index_date": (DATE, "Time zero: the day of treatment"),
        "has_clinical": (BOOLEAN, "Whether a clinical table has the patient"),
        "has_images": (BOOLEAN, "Whether an image of the patient was read"),
        "has_slides": (BOOLEAN, "Whether a slide of the patient was read"),
        "is_synthetic": (BOOLEAN, "Whether the patient is simulated"),
    },
)
OUTCOMES = Table(
    "outcomes",
    "One row per patient, or lesion, and known outcome.",
    PATIENT
    | LESION
    | {
        "outcome": (TEXT, "Its name in the cohort's file"),
        "time_days": (NUMBER, "Time to the event or to censoring; null for a yes/no outcome"),
        "event": (BOOLEAN, "Whether the event happened; with classes, whether it is any but the first"),
        "class": (TEXT, "For an outcome with more than two classes, the one observed"),
        "competing": (BOOLEAN, "Whether a competing event ended follow-up"),
    },
)
LESION_VARIABLES = Table(
    "lesion_variables",
    "One row per lesion and clinical variable that is given per lesion.",
    PATIENT
    | LESION
    | {
        "variable": (TEXT, "Its name in the cohort's file"),
        "number": (NUMBER, "The value of a number; 1 or 0 for yes or no"),
        "category": (TEXT, "The value of a category"),
    },
)
INCLUSION = Table(
    "inclusion",
    "One row per rule of a cohort that is drawn from others. The patients are in `exclusions`.",
    COHORT
    | {
        "position": (INTEGER, "The rule's place in the cohort's file, from 1"),
        "rule": (TEXT, "Its name"),
        "excluded": (INTEGER, "Patients who met the rules before it, but not this one"),
        "undecided": (INTEGER, "Those of them whose data cannot tell"),
        "remaining": (INTEGER, "Patients left after it"),
    },
)
