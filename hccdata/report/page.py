"""Puts the sections together as files."""

import base64
from collections.abc import Sequence
from importlib.resources import files

import jinja2
import polars as pl

from hccdata.report import classes, curves, features, methods, parts, patients, performance, scored
from hccdata.report.blocks import Section, Table, counted
from hccdata.report.results import Results
from hccdata.report.segmentation import segmentation
from hccdata.report.side_by_side import side_by_side
from hccdata.report.signature import signature
from hccdata.report.style import exported, house_style, mark_synthetic
from hccdata.report.tripod import tripod
from hccdata.spreadsheets import inert_csv

PAGE = "index.html"
NOT_A_DEVICE = (
    "This is research software, not a medical device. Its results must not guide the care of a patient."
)
SYNTHETIC = (
    "These patients are synthetic. The figures show that the software works, and support no clinical claim."
)


def render(results: Results) -> dict[str, bytes]:
    """Each file by its path: the self-contained page, its figures as SVG and the key ones as PNG, its tables as CSV."""
    writers = (
        performance.summary, _promotion, classes.calls, patients.flow, patients.baseline, side_by_side,
        performance.performance, parts.parts, curves.curves, signature, features.features, parts.weights,
        segmentation, performance.subgroups, scored.against_training, scored.contributions, methods.methods, _versions,
    )  # fmt: skip
    with house_style():
        sections = list(filter(None, (write(results) for write in writers)))
        sections.append(tripod(sections))
        title = f"{results.name} on {results.cohort}"
        return files_of(
            title, sections, results.is_synthetic, [*results.warnings, *_in_sample_masks(results)]
        )


def files_of(
    title: str, sections: list[Section], is_synthetic: bool, warnings: Sequence[str] = ()
) -> dict[str, bytes]:
    """Called within `house_style`, as the figures were drawn."""
    written, images = {}, {}
    for figure in (figure for section in sections for figure in section.figures):
        if isinstance(figure.drawing, bytes):
            written[f"figures/{figure.name}.jpeg"] = figure.drawing
            images[figure.name] = "data:image/jpeg;base64," + base64.b64encode(figure.drawing).decode()
            continue
        if is_synthetic:
            mark_synthetic(figure.drawing)
        written[f"figures/{figure.name}.svg"] = svg = exported(figure.drawing, "svg")
        images[figure.name] = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
        if figure.is_key:
            written[f"figures/{figure.name}.png"] = exported(figure.drawing, "png")
    for table in (table for section in sections for table in section.tables if table.rows):
        # With the byte-order mark, Excel reads ± and µ rightly.
        written[f"tables/{table.name}.csv"] = inert_csv(pl.DataFrame(table.rows)).encode("utf-8-sig")
    template = jinja2.Template(
        (files(__package__) / "page.html").read_text("utf-8"), autoescape=True, trim_blocks=True
    )
    notices = [SYNTHETIC] * is_synthetic + [*warnings, NOT_A_DEVICE]
    page = template.render(title=title, notices=notices, sections=sections, images=images)
    return written | {PAGE: page.encode()}


def _in_sample_masks(results: Results) -> list[str]:
    flagged = results.predictions.filter("mask_was_trained_on")["patient_id"].n_unique()
    warning = (
        f"The masks of {counted(flagged, 'patient')} come from a network that was trained on them, so they are better "
        "than a new patient's and these results may be optimistic. In the view predictions, they have mask_was_trained_on."
    )
    return [warning] * bool(flagged)


def _promotion(results: Results) -> Section:
    return Section("promotion", "Promotion", results.decisions)


def _versions(results: Results) -> Section:
    return Section(
        "versions", "Versions", tables=[Table("versions", "What made these results.", results.versions)]
    )
