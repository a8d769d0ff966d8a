"""Slides, and the areas and ROIs on them. Positions are in microns from the corner of the scanned area."""

from hccdata.store.tables.table import BOOLEAN, DATE, INTEGER, NUMBER, PATIENT, SOURCE, TEXT, TEXTS, Table

SLIDE = PATIENT | {"slide_id": (TEXT, "Identifies a slide within the cohort")}
TISSUE = {"tissue": (TEXT, "tumor, non_tumor, or unknown where neither annotations nor the manifest say")}

SLIDES = Table(
    "slides",
    "One row per slide or plain picture.",
    SLIDE
    | {
        "date": (DATE, "The day on which the specimen was taken"),
        "format": (TEXT, "OpenSlide's name for it, or picture"),
        "size_x": (INTEGER, "The width of the scanned area in pixels"),
        "size_y": (INTEGER, "The height of the scanned area in pixels"),
        "width_um": (NUMBER, "The width of the scanned area"),
        "height_um": (NUMBER, "The height of the scanned area"),
        "microns_per_pixel": (NUMBER, "The size of a pixel, as the mean of its sides"),
        "listed_microns_per_pixel": (NUMBER, "The manifest's pixel size, which overrules the file's"),
    }
    | SOURCE
    | {
        "files": (TEXTS, "Every file that the slide is read from"),
        "annotation_digests": (TEXTS, "The SHA-256 of each file of annotations"),
        "nuclei_source": (TEXT, "The file of nuclei that another program found"),
        "nuclei_digest": (TEXT, "The SHA-256 of that file"),
    },
)
SLIDE_AREAS = Table(
    "slide_areas",
    "One row per slide and tissue: where ROIs may lie.",
    SLIDE
    | TISSUE
    | {
        "area_mm2": (NUMBER, "Its area, with any glass in it"),
        "outline": (TEXT, "Its outline in microns, as well-known text"),
    },
)
ROIS = Table(
    "rois",
    "One row per ROI that was given or tried. Only those that are not rejected are measured.",
    SLIDE
    | {"roi": (INTEGER, "Its number on the slide, from 1")}
    | TISSUE
    | {
        "rejected": (
            TEXT,
            "Why: little tissue, blood, blur, necrosis or few cells. Null for an accepted ROI",
        ),
        "is_given": (BOOLEAN, "Whether the user chose it; otherwise it was sampled"),
        "x_um": (NUMBER, "Its left edge, from that of the slide's scanned area"),
        "y_um": (NUMBER, "Its top edge, from that of the slide's scanned area"),
        "width_um": (NUMBER, "Its width"),
        "height_um": (NUMBER, "Its height"),
        "tissue_share": (NUMBER, "The share of it that is stained"),
        "blood_share": (NUMBER, "The share of its tissue that has the colour of red cells"),
        "sharpness": (NUMBER, "Fine contrast over coarse contrast"),
        "necrosis_share": (NUMBER, "The share of its tissue that is far from every nucleus"),
        "cells_per_mm2": (NUMBER, "A rough count of nuclei, by the area of its tissue"),
    },
)
