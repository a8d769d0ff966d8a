"""An image and a mask as pyradiomics takes them: paths or SimpleITK images, 2D or 3D, with label and channel."""

from contextlib import AbstractContextManager, nullcontext, suppress
from os import PathLike, fspath

import SimpleITK as sitk

from hccdata.errors import DataError, about
from hccdata.features.extractor import Measured
from hccdata.features.radiomics.extractor import extract_region
from hccdata.features.radiomics.params import Params, Setting
from hccdata.imaging.mask import Mask
from hccdata.ingest.label_maps import read_label
from hccdata.ingest.volumes import as_volume

Source = sitk.Image | str | PathLike[str]


def measure(image: Source, mask: Source, params: Params) -> Measured:
    with _about(image):
        opened = _opened(image)
        dimensions = 2 if _is_picture(opened) else 3
        volume = as_volume(sitk.JoinSeries([opened]) if dimensions == 2 else opened)
    if dimensions == 2:
        params = params.for_pictures()
    params.check_for_volumes()
    with _about(mask):
        return extract_region(
            volume, _region(_opened(mask), params.setting).on(volume.grid), params, dimensions
        )


def _region(mask: Source, setting: Setting) -> Mask:
    channels = mask.GetNumberOfComponentsPerPixel() if isinstance(mask, sitk.Image) else 1
    if channels > 1:
        if setting.label_channel >= channels:
            raise DataError(
                f"the mask has channels 0 to {channels - 1}, and label_channel is {setting.label_channel}."
            )
        mask = sitk.VectorIndexSelectionCast(mask, setting.label_channel)
    label_map = as_volume(sitk.JoinSeries([mask]) if _is_picture(mask) else mask)
    if "label" not in setting.model_fields_set:
        # A mask with one label needs no setting, even if that label is 255.
        with suppress(DataError):
            return read_label(label_map, None)
    return read_label(label_map, setting.label)


def _opened(source: Source) -> Source:
    """A picture or a layered mask as an image. Any other file is left to the reader of volumes, and its errors."""
    if not isinstance(source, sitk.Image):
        reader = sitk.ImageFileReader()
        reader.SetFileName(fspath(source))
        with suppress(RuntimeError):
            reader.ReadImageInformation()
            if reader.GetDimension() == 2 or reader.GetNumberOfComponents() > 1:
                return reader.Execute()
    return source


def _is_picture(source: Source) -> bool:
    return isinstance(source, sitk.Image) and source.GetDimension() == 2


def _about(source: Source) -> AbstractContextManager[None]:
    return nullcontext() if isinstance(source, sitk.Image) else about(source)
