"""A segmenter's report on one cohort."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib.figure import Figure as Drawing

from hccdata.report import mask_views
from hccdata.report.blocks import Figure, Section, Table, counted, interval, listed
from hccdata.report.page import files_of
from hccdata.report.style import BLUE, GREEN, PINK, RED, house_style
from hccdata.segmentation.scans.outlines import LESION, LIVER
from hccdata.segmentation.scans.preparation import Preparation
from hccdata.segmentation.unet.weights import Design

_MEASURES = {
    "dice": ("Dice", 3),
    "mean_iou": ("Mean IoU", 3),
    "accuracy": ("Accuracy", 4),
    "kappa": ("Kappa", 3),
    "surface_distance_mm": ("Surface distance (mm)", 1),
    "hausdorff_95_mm": ("95% Hausdorff distance (mm)", 1),
}
FEWEST_FOR_INTERVAL = 5


@dataclass(frozen=True)
class MaskResults:
    title: str
    is_synthetic: bool
    design: Design
    scans: pl.DataFrame
    """This and the next two are rows of `segmentations`, `segmentation_metrics` and `training_curves`."""
    metrics: pl.DataFrame
    curves: pl.DataFrame
    cases: list[mask_views.Case]


def render(results: MaskResults) -> dict[str, bytes]:
    with house_style():
        sections = [write(results) for write in (_summary, _agreement, _pictures, _training)]
        return files_of(results.title, list(filter(None, sections)), results.is_synthetic)


def _summary(results: MaskResults) -> Section:
    scans, tested = results.scans, results.metrics.filter(split="test")
    parts = scans.group_by("split").agg(pl.col("patient_id").n_unique()).sort("split").rows()
    paragraphs = [
        f"{counted(scans.height, 'scan')} of {counted(scans['patient_id'].n_unique(), 'patient')} were segmented: "
        f"{listed([counted(count, f'{part} patient') for part, count in parts])}. "
        "Test patients had no part in making the weights."
    ]
    for structure, is_missed in ((LIVER, ~scans["has_liver"]), (LESION, scans["lesions"] == 0)):
        if structure in results.design.structures and is_missed.any():
            paragraphs.append(
                f"No {structure} was found in {counted(int(is_missed.sum()), 'scan')}, which the view notices lists."
            )
    for (structure,), rows in tested.sort("structure").group_by("structure", maintain_order=True):
        patients = counted(rows["patient_id"].n_unique(), "test patient")
        paragraphs.append(f"{structure.capitalize()}: Dice {_over_patients(rows, 'dice', 3)} on {patients}.")
    if tested.is_empty():
        paragraphs.append(
            "No test patient has a manual mask, so accuracy is not measured. Check the masks with hccdata thumbnails."
        )
    return Section("summary", "Summary", paragraphs)


def _agreement(results: MaskResults) -> Section:
    groups = results.metrics.sort("split", "structure").partition_by("split", "structure", as_dict=True)
    if not groups:
        return Section("agreement", "Agreement")
    columns = {f"{str(structure).capitalize()}, {part}": rows for (part, structure), rows in groups.items()}
    rows = [
        {"Measure": "Patients (scans)"}
        | {name: f"{own['patient_id'].n_unique()} ({own.height})" for name, own in columns.items()},
        *(
            {"Measure": title}
            | {name: _over_patients(own, measure, decimals) for name, own in columns.items()}
            for measure, (title, decimals) in _MEASURES.items()
        ),
    ]
    note = (
        f"Means over patients, and from {FEWEST_FOR_INTERVAL} patients their bootstrap 95% intervals. Mean IoU and "
        "accuracy count the background, which flatters a small structure. Distances leave out scans in which nothing was found."
    )
    detection = [
        {
            "Patients": str(part),
            "Manual lesions": str(own["lesions"].sum()),
            "Detected": f"{own['detected'].sum()} ({int(own['detected'].sum()) / int(own['lesions'].sum()):.0%})",
            "False positives per scan": f"{own['false_positives'].sum() / own.height:.2f}",
        }
        for (part, structure), own in groups.items()
        if structure == LESION
    ]
    tables = [
        Table("agreement", "Automatic against manual masks.", rows, note),
        Table(
            "detection",
            "Lesions that an automatic one overlaps by at least a tenth of their union.",
            detection,
        ),
    ]
    return Section("agreement", "Agreement", tables=tables)


def _over_patients(rows: pl.DataFrame, measure: str, decimals: int) -> str:
    values = rows.group_by("patient_id").agg(pl.col(measure).mean())[measure].drop_nulls().sort().to_numpy()
    if len(values) < FEWEST_FOR_INTERVAL:
        return interval(values.mean() if len(values) else None, None, None, decimals)
    means = np.random.default_rng(0).choice(values, (1000, len(values))).mean(axis=1)
    return interval(values.mean(), np.percentile(means, 2.5), np.percentile(means, 97.5), decimals)


def _pictures(results: MaskResults) -> Section:
    views = {
        "overlays": (mask_views.overlays, "Test scans, on the slice where the manual mask is largest."),
        "surfaces": (
            mask_views.surfaces,
            "The same scans in 3D, from the front. Around lesions, the liver is grey.",
        ),
    }
    figures = [
        Figure(name, caption, draw(results.cases)) for name, (draw, caption) in views.items() if results.cases
    ]
    return Section("pictures", "Pictures", figures=figures)


def _training(results: MaskResults) -> Section:
    network, preparation = results.design.network, Preparation.model_validate(results.design.preparation)
    grid = (
        f"resized to {' × '.join(map(str, preparation.size))} voxels"
        if preparation.size
        else f"resampled to {' × '.join(f'{mm:.2g}' for mm in preparation.spacing_mm)} mm"
    )
    method = (
        f"A 3D U-Net with {listed(list(map(str, network.channels)))} channels was trained to segment "
        f"{listed(results.design.structures)} in {preparation.modality or 'the'} scans, {grid}. It saw batches of "
        f"{network.batch} augmented patches of {' × '.join(map(str, network.patch))} voxels, with "
        f"{'SGD' if network.optimizer == 'sgd' else 'AdamW'} at a rate of {network.learning_rate:g} ({network.schedule}) "
        f"and a loss of cross-entropy plus Dice. "
        f"Its weights, {results.scans['weights_blob'][0][:12]}, are those of the last step."
    )
    caption = "Training curves. Validation is on fixed patches, not whole scans."
    figures = (
        [Figure("training", caption, _curves(results.curves), is_key=True)] if results.curves.height else []
    )
    return Section("training", "Training", [method], figures=figures)


def _curves(curves: pl.DataFrame) -> Drawing:
    is_validated = curves["validation_loss"].count() > 0
    figure = Drawing((4.0 * (1 + is_validated), 2.8))
    losses, *dice = figure.subplots(
        1, 1 + is_validated, squeeze=False, subplot_kw={"xlabel": "Step"}, gridspec_kw={"wspace": 0.25}
    )[0]
    points = curves.unique("step").sort("step")
    losses.plot(points["step"], points["loss"], ".-", color=BLUE, label="Training")
    for axes in dice:
        losses.plot(points["step"], points["validation_loss"], ".-", color=RED, label="Validation")
        for (name, own), colour in zip(
            curves.partition_by("structure", as_dict=True).items(), (GREEN, PINK), strict=False
        ):
            axes.plot(
                own["step"], own["validation_dice"], ".-", color=colour, label=str(name[0]).capitalize()
            )
        axes.set(ylabel="Validation Dice", ylim=(0, 1.02))
        axes.legend()
    losses.set(ylabel="Loss", ylim=(0, None))
    losses.legend()
    return figure
