from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hccdata.cli.arguments import Cohort, context_of


class Format(StrEnum):
    seg_nrrd = "seg.nrrd"
    nifti = "nifti"
    geojson = "geojson"


def export(
    call: typer.Context,
    cohort: Cohort,
    patients: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    format: Annotated[
        Format | None,
        Option(help="Default: seg.nrrd, with the scans as NIfTI; geojson for a cohort that has only slides."),
    ] = None,
    features: Annotated[
        str | None, Option(help="For geojson: the feature set whose nuclei to write.")
    ] = None,
    out: Annotated[Path | None, Option(help="A folder. Default: exports/COHORT.")] = None,
) -> None:
    """Write masks and their scans for 3D Slicer, or slides' ROIs and nuclei for QuPath."""
    from hccdata.steps.image_files import corrections_folder
    from hccdata.steps.images import Images
    from hccdata.steps.review import export_masks
    from hccdata.steps.slide_export import export_geojson
    from hccdata.steps.slides import Slides

    context = context_of(call)
    folder = out or context.workspace.root / "exports" / cohort
    has_only_slides = Images().why_not(context, cohort) and not Slides().why_not(context, cohort)
    if format == Format.geojson or (format is None and (features or has_only_slides)):
        print(*export_geojson(context, cohort, patients or [], features, folder), sep="\n")
        print("Open a slide in QuPath, and drag its file onto it.")
        return
    written = export_masks(
        context, cohort, patients or [], ".nii.gz" if format == Format.nifti else ".seg.nrrd", folder
    )
    print(*written, sep="\n")
    print(
        f"Save a corrected mask under the same name in {corrections_folder(context, cohort)}, then: hccdata run {cohort}"
    )
