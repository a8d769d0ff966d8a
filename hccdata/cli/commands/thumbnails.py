import typer

from hccdata.cli.arguments import Cohort, context_of


def thumbnails(call: typer.Context, cohort: Cohort) -> None:
    """Draw each mask over its scan and each slide with its ROIs, on one page for review."""
    from hccdata.steps.review import draw_thumbnails

    print(draw_thumbnails(context_of(call), cohort))
