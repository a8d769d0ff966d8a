"""What training any kind of segmenter involves: the split, the checkpoint, and the weights in the store."""

from __future__ import annotations

import shutil
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import DefinitionError, about
from hccdata.parallel.progress import tracked
from hccdata.segmentation.unet.weights import Design, Weights
from hccdata.steps.context import Context
from hccdata.steps.step import Step
from hccdata.store.files import atomically
from hccdata.store.store import Draft
from hccdata.store.tables.segmenters import SEGMENTER_PATIENTS, SEGMENTERS, TRAINING_CURVES
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.segmenter import Split

if TYPE_CHECKING:
    from hccdata.segmentation.unet.example import Example

TRAINING_VERSION = 1
TRAINING, VALIDATION, TEST = "training", "validation", "test"
WEIGHTS_FILE = "weights.safetensors"
_STEPS = {
    "scans": "hccdata.steps.scan_training:ScanTraining",
    "nuclei": "hccdata.steps.nuclei_training:NucleiTraining",
}


@dataclass(frozen=True)
class SegmenterTraining(Step):
    """A U-Net's weights and curves, from a cohort's outlines split by patient."""

    stage = "segmenters"
    table = SEGMENTERS

    @abstractmethod
    def outlined(self, context: Context, cohort: str) -> pl.DataFrame:
        """A row per outlined picture: patient_id, `content`, a digest of its pixels and outlines, and anything else."""

    @abstractmethod
    def examples(
        self, context: Context, cohort: str, training: pl.DataFrame, validation: pl.DataFrame
    ) -> tuple[Design, list[Example], list[Example]]:
        """The network to train, and the examples of each of these two parts of `outlined`."""

    def only_cohort(self, workspace: WorkspaceFolder) -> str | None:
        return workspace.segmenter(self.name).train_on

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        settings = context.workspace.segmenter(self.name).model_dump(
            exclude={"train_on", "configuration", "images", "smallest_lesion_ml"}
        )
        return {
            context.workspace.label("segmenters", self.name): digest_of(TRAINING_VERSION, settings),
            "the outlines": digest_of(sorted(self.outlined(context, cohort)["patient_id", "content"].rows())),
        }

    def build(self, context: Context, cohort: str) -> Draft:
        import joblib
        import torch

        from hccdata.segmentation.unet.training import train

        definition, rows = context.workspace.segmenter(self.name), self.outlined(context, cohort)
        patients = split(rows["patient_id"], definition.split, definition.network.seed)
        rows = rows.join(patients, "patient_id").sort("content", "patient_id")
        design, training, validation = self.examples(
            context, cohort, rows.filter(split=TRAINING), rows.filter(split=VALIDATION)
        )
        folder = context.store.folder / "training" / self.name
        checkpoint = FileCheckpoint(folder / digest_of(self.inputs(context, cohort)))
        torch.set_num_threads(context.workspace.settings.workers or joblib.cpu_count())
        weights, curves = train(
            design,
            training,
            validation,
            checkpoint,
            lambda steps: tracked(iter(steps), len(steps), self.key, None),
        )
        keys = {
            "segmenter": self.name,
            "cohort": cohort,
            "weights_blob": context.store.blobs.put(weights.content),
        }
        shutil.rmtree(folder, ignore_errors=True)
        parameters = sum(tensor.numel() for tensor in design.build().parameters())
        tables = {
            SEGMENTERS.name: SEGMENTERS.frame(
                [{"parameters": parameters, "steps": curves[-1]["step"]}], **keys
            ),
            SEGMENTER_PATIENTS.name: SEGMENTER_PATIENTS.frame(patients, **keys),
            TRAINING_CURVES.name: TRAINING_CURVES.frame(curves, **keys),
        }
        return Draft(tables, computed=1)


@dataclass(frozen=True)
class FileCheckpoint:
    """Named after the training's inputs, so that another training does not resume from it."""

    path: Path

    def load(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None

    def save(self, content: bytes) -> None:
        with atomically(self.path) as scratch:
            scratch.write_bytes(content)


def split(patient_ids: pl.Series, shares: Split, seed: int) -> pl.DataFrame:
    """patient_id and split. The order is by a hash of the id, so one more patient moves at most two others."""
    ordered = sorted(set(patient_ids), key=lambda patient: digest_of(seed, patient))
    whole, parts = shares.training + shares.validation + shares.test, []
    for part, share in ((TEST, shares.test), (VALIDATION, shares.validation)):
        parts += [part] * (max(round(len(ordered) * share / whole), 1) if share else 0)
    if len(parts) >= len(ordered):
        raise DefinitionError(
            f"Of {len(ordered)} patients with outlines, the split leaves none to train on. Outline more, or "
            "write `split: 1:0:0`."
        )
    parts += [TRAINING] * (len(ordered) - len(parts))
    return pl.DataFrame({"patient_id": ordered, "split": parts}).sort("patient_id")


def training_step(workspace: WorkspaceFolder, name: str) -> SegmenterTraining:
    return resolve_name(_STEPS[workspace.segmenter(name).kind])(name)


def trainings(workspace: WorkspaceFolder, names: Iterable[str]) -> list[Step]:
    """The steps of those that are trained here."""
    return [training_step(workspace, name) for name in names if workspace.segmenter(name).train_on]


def weights_digest(context: Context, name: str) -> str:
    """Of a segmenter's present weights: those in its folder, or those that it was last trained to."""
    workspace = context.workspace
    definition, label = workspace.segmenter(name), workspace.label("segmenters", name)
    if definition.train_on:
        snapshot = context.require(training_step(workspace, name), definition.train_on)
        return context.store.read(snapshot, SEGMENTERS.name)["weights_blob"].item()
    file = workspace.portable(_weights_file(workspace, name))
    if digest := context.store.sources.of([file])[file]:
        return digest
    raise DefinitionError(
        f"{label}, key weights: {file} cannot be read. Name a folder that `hccdata weights` has written."
    )


def stored_weights(context: Context, name: str, digest: str) -> Weights:
    """Weights from a folder are copied into the store, so a model keeps them whatever becomes of the folder."""
    blobs = context.store.blobs
    if not blobs.path(digest).exists():
        file = _weights_file(context.workspace, name)
        with about(context.workspace.portable(file)):
            weights = Weights(file.read_bytes())
            weights.model()
        blobs.put(weights.content)
    return Weights(blobs.get(digest))


def export_weights(context: Context, name: str, folder: Path) -> Path:
    weights, path = stored_weights(context, name, weights_digest(context, name)), folder / WEIGHTS_FILE
    if path.exists() and path.read_bytes() != weights.content:
        raise DefinitionError(f"{path} holds other weights. Name another folder.")
    with atomically(path) as scratch:
        scratch.write_bytes(weights.content)
    return path


def _weights_file(workspace: WorkspaceFolder, name: str) -> Path:
    path = workspace.resolve(str(workspace.segmenter(name).weights))
    return path if path.suffix == Path(WEIGHTS_FILE).suffix else path / WEIGHTS_FILE
