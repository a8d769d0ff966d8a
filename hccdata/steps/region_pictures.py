"""The regions that a feature set measures, drawn over their scans."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path

from hccdata.digests import short_id
from hccdata.errors import DataError, DefinitionError
from hccdata.imaging.thumbnail import thumbnail
from hccdata.ingest.image_source import ImageSource
from hccdata.steps.context import Context
from hccdata.steps.features import Features, outline_of
from hccdata.steps.outlines import outlines_of
from hccdata.steps.readers import masks_for
from hccdata.steps.recipe import Outline, Recipe
from hccdata.steps.review import caption_of, unchanged_source
from hccdata.steps.subjects import Row, Subject, subjects_of
from hccdata.steps.thumbnail_page import Thumbnail, write_page

_LEGEND = "Red is the lesion as drawn, and green the region that is measured."


def draw_regions(context: Context, cohort: str, name: str) -> Path:
    """A picture per lesion, scan and region. Returns the page."""
    context.workspace.cohort(cohort)
    recipe = Recipe.load(context.workspace, name)
    chosen = masks_for(context, cohort, recipe.definition)
    outlines = outlines_of(chosen, recipe.definition, Features(name).label)
    subjects, _ = subjects_of(outlines, chosen.images, recipe.extractor.phases)
    scans = [scan for subject in subjects for scan in subject.scans if scan.get("lesion")]
    if not scans:
        raise DefinitionError(
            f'"{name}" measures no lesion of "{cohort}". Check its "images:" and "regions:", and first: hccdata run {cohort}'
        )
    thumbnails = [
        Thumbnail(
            f"{short_id(Subject(scan, [scan]).fingerprint(recipe.version), region)}.png",
            f"{caption_of(scan)}: {region}",
            partial(_work, context, recipe, region, scan),
        )
        for scan in sorted(scans, key=itemgetter("patient_id"))
        for region in recipe.regions
    ]
    return write_page(context, f"{cohort}/{name}", thumbnails, _LEGEND)


def _work(context: Context, recipe: Recipe, region: str, scan: Row) -> Callable[[], bytes]:
    source = unchanged_source(context, scan)
    return partial(_picture, recipe, region, outline_of(context, scan), scan["modality"] == "CT", source)


def _picture(recipe: Recipe, name: str, outline: Outline, is_ct: bool, image: ImageSource) -> bytes:
    """A lesion whose region fails is drawn too, with the reason: it is the one that most needs a look."""
    from hccdata.segmentation.zone import Zone

    volume, (lesion, liver, lesions) = recipe.oriented(image.read()), recipe.masks(outline)
    assert lesion
    try:
        region = recipe.region(name, volume, lesion, liver, lesions)
    except DataError as error:
        return thumbnail(volume, lesion, is_ct, note=f"No {name}: {error.args[0]}")
    note = f"Minima on {region.ray_share:.0%} of rays" if isinstance(region, Zone) else ""
    return thumbnail(volume, lesion, is_ct, region, note)
