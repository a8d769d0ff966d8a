from pathlib import Path
from typing import Annotated

import typer

from hccdata.cli.arguments import workspace_of


def train_nuclei(
    call: typer.Context,
    folder: Annotated[
        Path, typer.Argument(help="Pictures, each with NAME_labels.png or NAME.geojson beside it.")
    ],
    microns_per_pixel: Annotated[float, typer.Option(help="About 0.25 for a scan at 40x, 0.5 at 20x.")],
    name: Annotated[str, typer.Option(help="What feature sets call the segmenter.")] = "nuclei",
) -> None:
    """Train a network that finds nuclei, on a folder of labelled tiles."""
    from hccdata.cli.nuclei_training import train_on_tiles

    raise typer.Exit(train_on_tiles(workspace_of(call), folder, microns_per_pixel, name))
