"""Writes the demo workspace."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import SimpleITK as sitk

from hccdata.demo import phantoms, slides
from hccdata.demo.patients import HIDDEN, simulate
from hccdata.errors import DefinitionError
from hccdata.workspace.folder import WorkspaceFolder

COHORT = "demo"
PATIENTS = 80
READ_TWICE = 20
OUTLINED_PATIENTS = 12
"""Other patients, for the segmenter to learn from."""
EXAMPLE_QUERY = (
    "select patient_id, phase, original_shape_MeshVolume, original_glcm_Contrast "
    "from features.tumor_radiomics order by all limit 6"
)


def create(folder: Path, patients: int = PATIENTS, seed: int = 0) -> WorkspaceFolder:
    """An earlier demo in `folder` is kept as it is, with any edits."""
    data = folder / "synthetic"
    if (folder / "cohorts" / f"{COHORT}.yaml").exists() and data.is_dir():
        return WorkspaceFolder(folder)
    if (
        folder.exists()
        and not data.is_dir()
        and any(path.is_file() and path.name != "hccdata.yaml" for path in folder.rglob("*"))
    ):
        raise DefinitionError(f"{folder} holds other files. Give the demo a new folder.")
    workspace = WorkspaceFolder.create(folder)
    write_cohort(data, patients, seed)
    _write_outlined(data / "outlined", np.random.default_rng([seed, 1]))
    shutil.copytree(Path(__file__).parent / "files", folder, dirs_exist_ok=True)
    return workspace


def write_cohort(folder: Path, count: int, seed: int) -> None:
    """Scans, masks, slides, their manifests and clinical.csv; and truth.csv with what the models have to find."""
    random = np.random.default_rng(seed)
    patients = simulate(count, random)
    _write_scans(folder, patients, random)
    slides.write_slides(folder, patients, random)
    patients.drop(HIDDEN).write_csv(folder / "clinical.csv")
    patients["patient_id", *HIDDEN].write_csv(folder / "truth.csv")


def _write_outlined(folder: Path, random: np.random.Generator) -> None:
    """Lesions alone, on CT: in so few steps, a network that also learns the liver may miss a whole phase's lesions."""
    _write_scans(folder, simulate(OUTLINED_PATIENTS, random), random)
    manifest = folder / "images.csv"
    pl.read_csv(manifest).filter(modality="CT").drop("liver_mask").write_csv(manifest)


def _write_scans(folder: Path, patients: pl.DataFrame, random: np.random.Generator) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    manifest = []
    for patient, size_mm, heterogeneity, border in patients[
        "patient_id", "tumor_size", "heterogeneity", "border"
    ].rows():
        phantom = phantoms.phantom(size_mm, heterogeneity, random, border)
        readings = {"simulated_1": phantom.labels}
        if patient in patients["patient_id"][:READ_TWICE]:
            readings["simulated_2"] = phantom.second_reading
        files = {f"{modality}_{phase}": scan for (modality, phase), scan in phantom.scans.items()} | readings
        for name, array in files.items():
            sitk.WriteImage(phantoms.GRID.image_of(array), folder / f"{patient}_{name}.nrrd", True, 1)
        manifest += [
            {
                "patient_id": patient,
                "image": f"{patient}_{modality}_{phase}.nrrd",
                "modality": modality,
                "phase": phase,
                "reader": reader,
                "mask": f"{patient}_{reader}.nrrd",
                "label": phantoms.LESION_LABEL,
                "liver_mask": f"{patient}_{reader}.nrrd",
            }
            for modality, phase in phantom.scans
            for reader in list(readings)[: 2 if modality == "MR" else 1]
        ]
    pl.DataFrame(manifest).write_csv(folder / "images.csv")
