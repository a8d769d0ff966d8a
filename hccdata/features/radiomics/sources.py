"""An image and a mask as pyradiomics takes them (paths or SimpleITK images, 2D or 3D), or as DICOM."""

from contextlib import AbstractContextManager, nullcontext, suppress
from os import PathLike
from pathlib import Path

import SimpleITK as sitk

from hccdata.errors import DataError, about
from hccdata.features.extractor import Measured
from hccdata.features.radiomics.extractor import extract_region
from hccdata.features.radiomics.params import Params, Setting
from hccdata.imaging.grid import Grid, check_size
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.ingest.folders import files_under
from hccdata.ingest.label_maps import read_label
from hccdata.ingest.masks.source import MaskSource
from hccdata.ingest.volumes import as_volume

Source = sitk.Image | str | PathLike[str]


def measure(image: Source, mask: Source, params: Params) -> Measured:
    with _about(image):
        opened = _opened(image)
        volume, dimensions = _volume(opened), 2 if _is_picture(opened) else 3
    if dimensions == 2:
        params = params.for_pictures()
    params.check_for_volumes()
    with _about(mask):
        region = _region(_opened(mask), volume.grid, params.setting)
        return extract_region(volume, region.on(volume.grid), params, dimensions)


def _opened(source: Source) -> sitk.Image | Path:
    """A picture or a layered mask as an image. Any other file is left to hccdata's readers, and their errors."""
    if isinstance(source, sitk.Image):
        return source
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path := Path(source)))
    with suppress(RuntimeError):
        if path.is_file() and not _is_dicom(path):
            reader.ReadImageInformation()
            if reader.GetDimension() == 2 or reader.GetNumberOfComponents() > 1:
                check_size((*reader.GetSize(), reader.GetNumberOfComponents()))
                return reader.Execute()
    return path


def _volume(source: sitk.Image | Path) -> Volume:
    if isinstance(source, sitk.Image) or not source.is_dir():
        return as_volume(sitk.JoinSeries([source]) if _is_picture(source) else source)
    from hccdata.ingest.dicom.headers import read_headers
    from hccdata.ingest.dicom.series import survey

    found = survey(read_headers(files_under(source)))
    if not found.volumes:
        raise DataError("it holds no DICOM volume" + found.why_no_volume())
    if len(found.volumes) > 1:
        raise DataError(
            f"it holds {len(found.volumes)} volumes. Name the folder of one, or add it to a cohort."
        )
    return found.volumes[0].source.read()


def _region(mask: sitk.Image | Path, image: Grid, setting: Setting) -> Mask:
    label = setting.label if "label" in setting.model_fields_set else None
    if isinstance(mask, Path) and _is_dicom(mask):
        return MaskSource(mask, tuple(map(Path, files_under(mask))), label).read(image)
    if isinstance(mask, sitk.Image) and (channels := mask.GetNumberOfComponentsPerPixel()) > 1:
        if setting.label_channel >= channels:
            raise DataError(
                f"the mask has channels 0 to {channels - 1}, and label_channel is {setting.label_channel}."
            )
        mask = sitk.VectorIndexSelectionCast(mask, setting.label_channel)
    label_map = _volume(mask)
    if label is None:
        # A mask with one label needs no setting, even if that label is 255.
        with suppress(DataError):
            return read_label(label_map, None)
    return read_label(label_map, setting.label)


def _is_dicom(path: Path) -> bool:
    return path.is_dir() or (path.suffix.lower() == ".dcm" and path.exists())


def _is_picture(source: Source) -> bool:
    return isinstance(source, sitk.Image) and source.GetDimension() == 2


def _about(source: Source) -> AbstractContextManager[None]:
    return nullcontext() if isinstance(source, sitk.Image) else about(source)
