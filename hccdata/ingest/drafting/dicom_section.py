"""Drafts what a cohort's file says of its DICOM folders, with the rules that will name phases in view."""

from collections import Counter

from hccdata.errors import some_of
from hccdata.ingest.dicom.attachment import attach
from hccdata.ingest.dicom.phases import phases_named_in
from hccdata.ingest.dicom.series import Survey
from hccdata.ingest.drafting.yaml_text import comment, quoted
from hccdata.workspace.images import SegmentNames

MOST_DESCRIPTIONS = 100


def dicom_section(folders: list[str], found: Survey) -> tuple[list[str], list[str]]:
    """Its lines, and the doubts that the user should hear of."""
    patients = {volume.patient_id for volume in found.volumes}
    lines = [
        comment(
            f"{len(found.volumes)} volume(s) of {len(patients)} patient(s), and {len(found.segmentations)} segmentation(s)."
        ),
        f"dicom: [{', '.join(map(quoted, folders))}]",
        "",
        comment(
            "Phases are named by words in series' descriptions, as below. To set or change one, uncomment"
        ),
        comment("`phases:` and its line. The first rule whose text is in a description wins."),
        comment("phases:"),
    ]
    kinds = Counter((one.acquisition["series_description"] or "", one.parts) for one in found.volumes)
    unknown = []
    # The longest come first, so that no rule takes the series of one below it.
    for (description, parts), count in sorted(
        kinds.most_common(MOST_DESCRIPTIONS), key=lambda kind: -len(kind[0][0])
    ):
        named = phases_named_in(description)
        is_known = parts == 1 and len(named) == 1
        phase = named[0] if is_known else f"[{', '.join(['NAME'] * parts)}]"
        rule = f"{{description: {quoted(description)}, phase: {phase}}}"
        lines.append(comment(f"  - {rule}  # {count // parts} series{'' if is_known else ', UNKNOWN'}"))
        unknown += [] if is_known else [quoted(description)]
    lines += ["", comment("carry_masks: {from: portal, to: [arterial]}  # by rigid registration")]
    drawn, remarks = attach(found, SegmentNames())
    if found.segmentations:
        names = {segment["name"] for header in found.segmentations for segment in header["segments"]}
        lesions = {lesion for masks in drawn.values() for lesion, _, _ in masks.lesions}
        lines += [
            "",
            comment(f"Segments: {some_of(map(quoted, sorted(names)), 40)}. These are taken as lesions:"),
            comment(f"segments: {{lesion: [{', '.join(map(quoted, sorted(lesions)))}]}}"),
        ]
    doubts = [
        f"{one.source}: {one.message}"
        for one in found.notices + remarks
        if one.kind in ("refused", "doubtful mask")
    ]
    if unknown:
        doubts.insert(
            0, f"The phase of series called {some_of(unknown)} is unknown. Name it under `phases:`."
        )
    return lines, doubts
