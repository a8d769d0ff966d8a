"""Radiomic features with pyradiomics' names, parameter files and values."""

from __future__ import annotations

import warnings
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
    """The features of one region. `params` is a pyradiomics parameter file, or its content.

    A doubt about the values, such as a bin width that does not suit the intensities, is a `UserWarning`.
    """
    from hccdata.features.extractor import read_parameter_file
    from hccdata.features.radiomics.params import Params
    from hccdata.features.radiomics.sources import measure
    from hccdata.workspace import yaml_file

    if isinstance(params, str | PathLike):
        checked = yaml_file.validate(read_parameter_file(Path(params), str(params)), Params, str(params))
    else:
        checked = yaml_file.validate(dict(params or {}), Params, "params")
    measured = measure(image, mask, checked)
    for remark in measured.remarks:
        warnings.warn(remark, stacklevel=2)
    return dict(measured)
