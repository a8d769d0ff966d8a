"""Radiomic features with pyradiomics' names, parameter files and values."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import SimpleITK as sitk


def extract(
    image: sitk.Image | str | PathLike[str],
    mask: sitk.Image | str | PathLike[str],
    params: Mapping[str, Any] | str | PathLike[str] | None = None,
) -> dict[str, float]:
    """The features of one region. `params` is a pyradiomics parameter file, or its content."""
    from hccdata.features.radiomics.extractor import extract_region
    from hccdata.features.radiomics.params import Params
    from hccdata.ingest.label_maps import read_label
    from hccdata.ingest.volumes import as_volume
    from hccdata.workspace import yaml_file

    if isinstance(params, str | PathLike):
        checked = yaml_file.load(Path(params), Params)
    else:
        checked = yaml_file.validate(dict(params or {}), Params, "params")
    volume = as_volume(image)
    return extract_region(volume, read_label(as_volume(mask), checked.setting.label).on(volume.grid), checked)
