"""Finds volumes and segmentations in DICOM files of any layout."""
