from pathlib import Path
from typing import Annotated

import typer

from hccdata.cli.arguments import context_of


def weights(
    call: typer.Context,
    segmenter: Annotated[str, typer.Argument(help="The name of a file in segmenters/.")],
    folder: Path,
) -> None:
    """Write a trained segmenter to a folder, for `weights:` in another workspace."""
    from hccdata.steps.segmenters import export_weights

    print(export_weights(context_of(call), segmenter, folder))
