"""The regions that a feature set measures, as rows for the page of thumbnails."""

from functools import partial

from hccdata.errors import DataError, DefinitionError
from hccdata.imaging.thumbnail import thumbnail
from hccdata.ingest.image_source import ImageSource
from hccdata.segmentation.zone import Zone
from hccdata.steps.chosen_masks import choose
from hccdata.steps.context import Context
from hccdata.steps.features import Features, outline_of
from hccdata.steps.outlines import outlines_of
from hccdata.steps.recipe import Outline, Recipe
from hccdata.steps.subjects import Row, Subject, subjects_of


def region_rows(context: Context, cohort: str, name: str) -> list[Row]:
    """One per lesion, scan and region. `draw` makes its picture from the scan, and `identity` says when anew."""
    recipe = Recipe.load(context.workspace, name)
    chosen = choose(context, cohort, recipe.definition.images)
    outlines = outlines_of(chosen, recipe.definition, Features(name).label)
    subjects, _ = subjects_of(outlines, chosen.images, recipe.extractor.phases)
    rows = [
        scan
        | {
            "region": region,
            "identity": [Subject(scan, [scan]).fingerprint(recipe.version), region],
            "draw": partial(_picture, recipe, region, outline_of(context, scan), scan["modality"] == "CT"),
        }
        for subject in subjects
        for scan in subject.scans
        if scan.get("blob") and scan.get("lesion")
        for region in recipe.regions
    ]
    if not rows:
        raise DefinitionError(
            f'"{name}" measures no lesion of "{cohort}". Check its "images:" and "regions:", and first: hccdata run {cohort}'
        )
    return sorted(rows, key=lambda row: row["patient_id"])


def _picture(recipe: Recipe, name: str, outline: Outline, is_ct: bool, image: ImageSource) -> bytes:
    """A lesion whose region fails is drawn too, with the reason: it is the one that most needs a look."""
    volume, (lesion, liver, lesions) = recipe.oriented(image.read()), recipe.masks(outline)
    assert lesion
    try:
        region = recipe.region(name, volume, lesion, liver, lesions)
    except DataError as error:
        return thumbnail(volume, lesion, is_ct, note=f"No {name}: {error.args[0]}")
    note = f"Minima on {region.ray_share:.0%} of rays" if isinstance(region, Zone) else ""
    return thumbnail(volume, lesion, is_ct, region, note)
