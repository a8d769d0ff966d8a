from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hccdata.cli.arguments import Cohort, context_of


class Format(StrEnum):
    seg_nrrd = "seg.nrrd"
    nifti = "nifti"


def export(
    call: typer.Context,
    cohort: Cohort,
    patients: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    format: Annotated[
        Format, Option(help="The masks' format. Scans are written as NIfTI.")
    ] = Format.seg_nrrd,
    out: Annotated[Path | None, Option(help="A folder. Default: exports/COHORT.")] = None,
) -> None:
    """Write masks and their scans as files, to correct them in 3D Slicer."""
    from hccdata.steps.image_files import corrections_folder
    from hccdata.steps.review import export_masks

    context = context_of(call)
    folder = out or context.workspace.root / "exports" / cohort
    written = export_masks(
        context, cohort, patients or [], ".nii.gz" if format == Format.nifti else ".seg.nrrd", folder
    )
    print(*written, sep="\n")
    print(
        f"Save a corrected mask under the same name in {corrections_folder(context, cohort)}, then: hccdata run {cohort}"
    )
