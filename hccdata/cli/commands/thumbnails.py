from typing import Annotated

import typer

from hccdata.cli.arguments import Cohort, context_of


def thumbnails(
    call: typer.Context,
    cohort: Cohort,
    features: Annotated[
        str | None, typer.Option(help="Draw the regions of this feature set, on a page of its own.")
    ] = None,
) -> None:
    """Draw each mask over its scan and each slide with its ROIs, on one page for review."""
    from hccdata.steps.region_pictures import draw_regions
    from hccdata.steps.review import draw_thumbnails

    context = context_of(call)
    print(draw_regions(context, cohort, features) if features else draw_thumbnails(context, cohort))
