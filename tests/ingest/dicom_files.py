"""Writes DICOM series and segmentations for tests."""

import itertools
import tarfile

import numpy as np
import pydicom
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, RTStructureSetStorage

from hccdata.ingest.dicom.headers import read_headers
from hccdata.ingest.dicom.series import survey
from hccdata.ingest.folders import files_under
from tests.support import DATA, GRID

VOXELS = np.random.default_rng(0).normal(50, 200, GRID.shape).astype(np.int16)
PERSON = {"PatientName": "Rossi^Maria", "PatientBirthDate": "19510203", "AccessionNumber": "ACC77812"}
_numbers = itertools.count(1)


def uid():
    return f"2.25.{next(_numbers)}"


def item(**tags):
    dataset = pydicom.Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def instance(sop_class, **tags):
    dataset = item(**{"SOPClassUID": sop_class, "SOPInstanceUID": uid(), "PatientID": "P1"} | PERSON | tags)
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return dataset


def slices(voxels=VOXELS, grid=GRID, first=1, **tags):
    """A CT series, stored as unsigned numbers with an intercept."""
    shared = {
        "StudyInstanceUID": "2.25.0", "SeriesInstanceUID": uid(), "FrameOfReferenceUID": "2.25.0.1",
        "StudyDate": "20190403", "StudyTime": "101500", "StudyID": "1", "PatientSex": "F", "Modality": "CT",
        "SeriesNumber": 2, "SeriesDescription": "Portal venous", "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "ImageOrientationPatient": np.reshape(grid.direction, (3, 3)).T[:2].ravel().round(8).tolist(),
        "PixelSpacing": list(grid.spacing[1::-1]), "SliceThickness": grid.spacing[2],
        "RescaleSlope": 1, "RescaleIntercept": -1024,
    }  # fmt: skip
    series = []
    for level, plane in enumerate(voxels):
        position = grid.to_points(np.array([0, 0, level])).round(6).tolist()
        own = {"ImagePositionPatient": position, "InstanceNumber": first + level}
        series.append(instance(CTImageStorage, **shared | own | tags))
        series[-1].set_pixel_data(
            (plane + 1024).astype(np.uint16), "MONOCHROME2", 16, generate_instance_uid=False
        )
    return series


def save(folder, datasets):
    """Under names that have no ending and say nothing of their order."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"IM{next(_numbers) * 7919 % 100003}" for _ in datasets]
    for dataset, path in zip(datasets, paths, strict=True):
        dataset.save_as(path, enforce_file_format=True)
    return paths


def seg(series, masks, kind="BINARY", **options):
    """A SEG made by highdicom, with a segment for each name in `masks`."""
    import highdicom
    from pydicom.sr.codedict import codes

    described = [
        highdicom.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
        for number, name in enumerate(masks, start=1)
    ]
    pixels = np.stack(list(masks.values()), axis=-1)
    return highdicom.seg.Segmentation(
        series, pixels, kind, described, uid(), 99, uid(), 1, "maker", "model", "1", "1", **options
    )


def rtstruct(series, contours):
    """`contours` has, by name, lists of points in millimetres."""
    on = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID=series[0].SeriesInstanceUID)])
    return instance(
        RTStructureSetStorage,
        Modality="RTSTRUCT",
        SeriesInstanceUID=uid(),
        ReferencedFrameOfReferenceSequence=[item(RTReferencedStudySequence=[on])],
        StructureSetROISequence=[item(ROINumber=at, ROIName=name) for at, name in enumerate(contours, 1)],
        ROIContourSequence=[
            item(
                ReferencedROINumber=at,
                ContourSequence=[
                    item(ContourGeometricType="CLOSED_PLANAR", ContourData=np.round(one, 5).ravel().tolist())
                    for one in outlines
                ],
            )
            for at, outlines in enumerate(contours.values(), 1)
        ],
    )


def surveyed(folder):
    return survey(read_headers(files_under(folder)))


def unpacked(archive, folder):
    with tarfile.open(DATA / "dicom" / archive) as files:
        files.extractall(folder, filter="data")
    return folder
