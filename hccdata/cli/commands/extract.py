from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


class Format(StrEnum):
    csv = "csv"
    json = "json"


def extract(
    image: Annotated[Path, Argument(help="An image, or a batch table with the columns Image and Mask.")],
    mask: Annotated[Path | None, Argument(help="The image's mask.")] = None,
    params: Annotated[
        Path | None, Option("--params", "--param", "-p", help="A pyradiomics parameter file.")
    ] = None,
    setting: Annotated[
        list[str] | None, Option("--setting", "-s", help="NAME:VALUE, which overrides the file. Repeatable.")
    ] = None,
    label: Annotated[int | None, Option("--label", "-l", min=1, help="The mask's value to measure.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="Write to this file.")] = None,
    format: Annotated[
        Format | None, Option("--format", "-f", help="Default: by the ending of --out, else csv.")
    ] = None,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", min=1, help="Default: every core that memory allows.")
    ] = None,
) -> None:
    """Compute radiomic features as pyradiomics' command does, without a workspace."""
    from hccdata.cli import extraction

    checked = extraction.read_params(params, [*(setting or []), *([f"label:{label}"] if label else [])])
    as_json = format == Format.json if format else out is not None and out.suffix.lower() == ".json"
    extraction.check_destination(out, [image, mask, params])
    if mask:
        frame, status = extraction.of_one(image, mask, checked), 0
    else:
        frame, status = extraction.of_batch(image, checked, jobs)
    extraction.write(frame, out, as_json)
    raise typer.Exit(status)
