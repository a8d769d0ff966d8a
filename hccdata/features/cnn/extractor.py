"""A pretrained network as an extractor of the feature store."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from hccdata.columns import EMBEDDING, Column
from hccdata.errors import DefinitionError
from hccdata.features.cnn import weights
from hccdata.features.extractor import Extractor, Scan
from hccdata.workspace.phases import usual_phase
from hccdata.workspace.yaml_file import OneOrMore, Section, Text

if TYPE_CHECKING:
    import numpy as np

    from hccdata.imaging.mask import Mask
    from hccdata.imaging.volume import Volume


class Params(Section):
    backbone: Text = "timm/vgg16.tv_in1k"
    weights: Text | None = None
    """A folder with the backbone's files, which then takes the place of its name."""
    phases: OneOrMore[Text] = Field(default=[], max_length=3)
    slices: int = Field(default=16, ge=1, le=256)
    size: int = Field(default=224, ge=32, le=1024)
    window: tuple[float, float] | None = None
    """The intensities of black and white. Without it, those at each phase's `percentiles`."""
    percentiles: tuple[float, float] = (1.0, 99.0)
    microns_per_pixel: float = Field(default=0.25, ge=0.1, le=8)
    """On slides, the size of the pictures' pixels."""
    batch_size: int | None = Field(default=None, ge=1, le=1024)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(map(usual_phase, self.phases))) < len(self.phases):
            raise ValueError("phases names one phase twice. Name each once.")
        if self.window and "percentiles" in self.model_dump(exclude_defaults=True):
            raise ValueError("window and percentiles both set the grey scale. Keep one.")
        if self.window and self.window[0] >= self.window[1]:
            raise ValueError("window is the lowest and the highest intensity, as in [-50, 200].")
        if not 0 <= self.percentiles[0] < self.percentiles[1] <= 100:
            raise ValueError("percentiles are the lower and the upper one, as in [1, 99].")
        return self


class Cnn(Extractor):
    """`extract` only cuts the pictures. `finish` runs the network on those of several patients."""

    algorithm_version = 1
    Params = Params
    most_items = 8

    @property
    def phases(self) -> Sequence[str]:
        return list(map(usual_phase, self.params.phases))

    def check(self, is_of_slides: bool) -> None:
        idle = {"phases", "slices", "window", "percentiles"} if is_of_slides else {"microns_per_pixel"}
        for key in sorted(self.params.model_dump(include=idle, exclude_defaults=True)):
            raise DefinitionError(
                f'"{key}" has no effect on {"slides" if is_of_slides else "scans"}. Remove it.'
            )

    def identity(self) -> Any:
        """The network counts by the content of its files, wherever they are."""
        chosen = self.params.model_dump(mode="json", exclude={"backbone", "weights", "batch_size"})
        return chosen | {"phases": self.phases}

    def fetch(self) -> None:
        if not self.weight_files():
            weights.download(self.params.backbone)

    def weight_files(self) -> list[Path]:
        if folder := self.params.weights:
            return weights.in_folder(self.resolve(folder), folder)
        return weights.downloaded(self.params.backbone)

    def columns(self) -> list[Column]:
        return [
            Column(EMBEDDING, "The network's last layer before its classifier, averaged over the pictures")
        ]

    def extract(self, volume: Volume, region: Mask) -> Mapping[str, Any]:
        return self.extract_phases([Scan(volume, region)])

    def extract_phases(self, scans: Sequence[Scan]) -> Mapping[str, Any]:
        from hccdata.features.cnn.slices import pictures_of

        return {EMBEDDING: pictures_of(scans, self.params)}

    def extract_roi(self, read: Callable[[float], np.ndarray]) -> Mapping[str, Any]:
        from hccdata.features.cnn.tiles import tiles_of

        return {EMBEDDING: tiles_of(read(self.params.microns_per_pixel), self.params.size)}

    def finish(self, extracted: Iterator[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
        from hccdata.features.cnn.network import backbone_in

        backbone = backbone_in(self.weight_files(), self.params.size)
        means = backbone.mean_embeddings((row[EMBEDDING] for row in extracted), self.params.batch_size)
        return ({EMBEDDING: mean} for mean in means)
