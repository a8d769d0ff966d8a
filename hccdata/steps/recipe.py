"""A feature set's definition with its extractor and parameters checked: all that decides a value."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hccdata import segmentation
from hccdata.digests import short_id
from hccdata.errors import DataError, DefinitionError
from hccdata.features.extractor import Extractor, Measured, extractor_named, read_parameter_file
from hccdata.segmentation.regions import Region
from hccdata.workspace import yaml_file
from hccdata.workspace.feature_set import FeatureSet
from hccdata.workspace.folder import WorkspaceFolder

if TYPE_CHECKING:
    import numpy as np

    from hccdata.imaging.mask import Mask
    from hccdata.imaging.volume import Volume


class Outline(NamedTuple):
    """The stored masks behind one lesion's regions."""

    lesion: Path
    liver: Path | None = None
    other_lesions: Sequence[Path] = ()
    is_perturbed: bool = False


class Extracted(NamedTuple):
    values: np.ndarray
    """A row per region and a column per feature."""
    remarks: list[str | None]
    """For each region, why it has no values or why they are in doubt."""


@dataclass(frozen=True)
class Recipe:
    definition: FeatureSet
    extractor: Extractor

    @classmethod
    def load(cls, workspace: WorkspaceFolder, name: str) -> Recipe:
        definition, label = workspace.feature_set(name), workspace.label("features", name)
        if not isinstance(file := definition.params, str):
            return cls.of(definition, label)
        params = read_parameter_file(workspace.resolve(file), file)
        return cls.of(definition.model_copy(update={"params": params}), f"{label} with {file}")

    @classmethod
    def of(cls, definition: FeatureSet, label: str) -> Recipe:
        extractor = extractor_named(definition.extractor, label)
        given = definition.params or {}
        if definition.engine and isinstance(given, dict):
            given = given | {"engine": definition.engine}
        params = yaml_file.validate(given, extractor.Params, label, under=["params"])
        try:
            for region in definition.regions:
                Region.named(region)
            return cls(definition, extractor(params))
        except DefinitionError as error:
            raise DefinitionError(f"{label}: {error}") from None

    @cached_property
    def regions(self) -> list[str]:
        return sorted(set(self.definition.regions))

    @cached_property
    def version(self) -> str:
        """Which images are chosen is no part of it: that decides membership, not values."""
        extractor, definition = self.extractor, self.definition
        return short_id(
            definition.extractor,
            extractor.algorithm_version,
            extractor.identity(),
            self.regions,
            definition.lesions,
            definition.as_stored,
        )

    @cached_property
    def feature_names(self) -> list[str]:
        return [column.name for column in self.extractor.columns()]

    def recorded(self) -> dict[str, Any]:
        """The definition, less the choice of images and readers, in a form that `of` takes back."""
        return self.definition.model_dump(mode="json", exclude={"images", "perturbed_reader"})

    def extract(self, load_volume: Callable[[], Volume], outline: Outline) -> Extracted:
        """Runs in a worker. A region that cannot be measured fails the lesion only if all the others do."""
        import numpy as np

        volume = load_volume()
        volume = volume if self.definition.as_stored else volume.canonical()
        masks = self._masks(outline)
        rows: list[Mapping[str, float]] = []
        remarks, errors = [], []
        for name in self.regions:
            try:
                rows.append(row := self.extractor.extract(volume, Region.named(name).of(*masks)))
                remarks.append(" ".join(row.remarks) or None if isinstance(row, Measured) else None)
            except DataError as error:
                rows.append({})
                remarks.append(f"it has no values, because {error.args[0]}")
                errors.append(error)
        if len(errors) == len(rows):
            raise errors[-1]
        return Extracted(
            np.array([[row.get(name, np.nan) for name in self.feature_names] for row in rows], float), remarks
        )

    def _masks(self, outline: Outline) -> tuple[Mask, Mask | None, list[Mask]]:
        """The lesion to measure, the liver, and every lesion as it was drawn."""
        from hccdata.imaging.mask import Mask

        def stored(blob: Path) -> Mask:
            found = Mask.from_bytes(blob.read_bytes())
            return found if self.definition.as_stored else found.canonical()

        drawn = [stored(blob) for blob in (outline.lesion, *outline.other_lesions)]
        lesion = drawn[0]
        if self.definition.lesions == "largest":
            lesion = segmentation.margins.largest_part(lesion)
        if outline.is_perturbed:
            lesion = segmentation.perturbation.perturbed(lesion)
        return lesion, stored(outline.liver) if outline.liver else None, drawn
