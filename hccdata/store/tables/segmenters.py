"""Trained segmenters, what they found, and how that compares with manual masks."""

from hccdata.store.tables.table import BOOLEAN, COHORT, IMAGE, INTEGER, NUMBER, PATIENT, TEXT, Table

SEGMENTER = {
    "segmenter": (TEXT, "The name of the segmenter's file, and the reader of its masks"),
    "weights_blob": (TEXT, "Its stored weights, named by their SHA-256"),
}
SPLIT = {"split": (TEXT, "training, validation, or test for a patient who had no part in making the weights")}
STRUCTURE = {"structure": (TEXT, "liver, lesion...")}

SEGMENTERS = Table(
    "segmenters",
    "One row per segmenter that was trained here.",
    SEGMENTER
    | COHORT
    | {
        "parameters": (INTEGER, "Those that training sets"),
        "steps": (INTEGER, "Batches that it was trained on"),
    },
)
SEGMENTER_PATIENTS = Table(
    "segmenter_patients",
    "One row per segmenter and patient with outlines in its cohort.",
    SEGMENTER | PATIENT | SPLIT,
)
TRAINING_CURVES = Table(
    "training_curves",
    "One row per segmenter, structure and point in its training.",
    SEGMENTER
    | STRUCTURE
    | {
        "step": (INTEGER, "Batches so far"),
        "loss": (NUMBER, "Cross-entropy plus Dice loss of all structures, as the mean since the last point"),
        "validation_loss": (NUMBER, "The same, on fixed patches of the validation patients"),
        "validation_dice": (NUMBER, "The structure's Dice on those patches"),
    },
)
SEGMENTATIONS = Table(
    "segmentations",
    "One row per segmenter and scan, whether or not anything was found.",
    SEGMENTER
    | PATIENT
    | IMAGE
    | SPLIT
    | {"lesions": (INTEGER, "How many were found"), "has_liver": (BOOLEAN, "Whether a liver was found")},
)
SEGMENTATION_METRICS = Table(
    "segmentation_metrics",
    "One row per segmenter, scan and structure that has a manual mask, except of training patients.",
    SEGMENTER
    | PATIENT
    | IMAGE
    | SPLIT
    | STRUCTURE
    | {
        "dice": (NUMBER, "Twice the shared volume over the sum of both"),
        "mean_iou": (NUMBER, "Intersection over union, as the mean of structure and background"),
        "accuracy": (NUMBER, "The share of the scan's voxels on which both agree"),
        "kappa": (NUMBER, "Cohen's, over the scan's voxels"),
        "surface_distance_mm": (NUMBER, "The mean, both ways; null where nothing was found"),
        "hausdorff_95_mm": (NUMBER, "The larger of both ways' 95th percentiles"),
        "lesions": (INTEGER, "Separate parts of the manual masks"),
        "detected": (INTEGER, "Those that an automatic lesion overlaps by a tenth of their union"),
        "false_positives": (INTEGER, "Automatic lesions that detect none"),
    },
)
