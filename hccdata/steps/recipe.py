"""A feature set's definition with its extractor and parameters checked: all that decides a value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hccdata import segmentation
from hccdata.digests import short_id
from hccdata.errors import DataError, DefinitionError, some_of
from hccdata.features.extractor import Extractor, Measured, Scan, extractor_named, read_parameter_file
from hccdata.segmentation.regions import ZONE_VERSION, ZONES, Region
from hccdata.segmentation.whole import WHOLE_IMAGE, WHOLE_REGIONS, whole_region
from hccdata.steps.nuclei_weights import with_nuclei_weights
from hccdata.steps.readers import segmenting_identity, with_segmenters
from hccdata.store.schema import FeatureVersion
from hccdata.workspace import yaml_file
from hccdata.workspace.feature_set import FeatureSet
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.zone import ZoneSettings

if TYPE_CHECKING:
    from hccdata.imaging.mask import Mask
    from hccdata.imaging.volume import Volume
    from hccdata.steps.context import Context


class Outline(NamedTuple):
    """The stored masks behind the regions of one lesion, liver or scan."""

    lesion: Path | None = None
    liver: Path | None = None
    other_lesions: Sequence[Path] = ()
    is_perturbed: bool = False


class Extracted(NamedTuple):
    values: Any
    """A row per region: mappings from `extract`, and from `finish` an array with a column per feature."""
    remarks: list[str | None]
    """For each region, why it has no values or why they are in doubt."""
    ray_shares: Sequence[float | None] = ()
    """For each zone of transition, the share of its rays that have minima; of several phases, the least."""


@dataclass(frozen=True)
class Recipe:
    definition: FeatureSet
    extractor: Extractor
    weights: Mapping[str, str] = field(default_factory=dict)
    """The digest of each of the extractor's files of weights, once `with_weights` has read them."""

    @classmethod
    def load(cls, workspace: WorkspaceFolder, name: str) -> Recipe:
        definition, label = workspace.feature_set(name), workspace.label("features", name)
        if not isinstance(file := definition.params, str):
            return cls.of(definition, label, workspace.resolve)
        params = read_parameter_file(workspace.resolve(file), file)
        return cls.of(
            definition.model_copy(update={"params": params}), f"{label} with {file}", workspace.resolve
        )

    @classmethod
    def of(cls, definition: FeatureSet, label: str, resolve: Callable[[str], Path] = Path) -> Recipe:
        kind = extractor_named(definition.extractor, label)
        given = definition.params or {}
        if definition.engine and isinstance(given, dict):
            given = given | {"engine": definition.engine}
        extractor = kind(yaml_file.validate(given, kind.Params, label, under=["params"]), resolve)
        if kind.only_regions and "regions" not in definition.model_fields_set:
            definition = definition.model_copy(update={"regions": [kind.only_regions[0]]})
        try:
            _check_regions(definition, kind.only_regions)
            extractor.check(definition.is_of_slides)
        except DefinitionError as error:
            raise DefinitionError(f"{label}: {error}") from None
        return cls(definition, extractor)

    def with_weights(self, context: Context) -> Recipe:
        files = context.store.sources.of(map(context.workspace.portable, self.extractor.weight_files()))
        weights = {file: digest for file, digest in files.items() if digest}
        definition = with_nuclei_weights(context, with_segmenters(context, self.definition), self.extractor)
        return replace(self, definition=definition, weights=weights)

    @cached_property
    def regions(self) -> list[str]:
        return ["roi"] if self.definition.is_of_slides else sorted(set(self.definition.regions))

    @property
    def has_zone(self) -> bool:
        return any(name in ZONES for name in self.regions)

    @cached_property
    def version(self) -> str:
        """Which images are chosen is no part of it: that decides membership, not values."""
        extractor, definition = self.extractor, self.definition
        return short_id(
            definition.extractor,
            extractor.algorithm_version,
            extractor.identity(),
            *sorted(self.weights.values()),
            self.regions,
            definition.lesions,
            definition.as_stored,
            *segmenting_identity(definition),
            *filter(None, [definition.nuclei_weights]),
            *([ZONE_VERSION, definition.zone.model_dump()] if self.has_zone else []),
        )

    @cached_property
    def feature_names(self) -> list[str]:
        return [column.name for column in self.extractor.columns()]

    def stored_version(self) -> FeatureVersion:
        """With the definition, less the choice of images and readers, in a form that `of` takes back."""
        return FeatureVersion(
            id=self.version,
            extractor=self.definition.extractor,
            algorithm_version=self.extractor.algorithm_version,
            definition=self.definition.model_dump(
                mode="json", exclude={"images", "slides", "perturbed_reader"}
            ),
        )

    def extract(self, scans: Sequence[tuple[Callable[[], Volume], Outline]]) -> Extracted:
        """Runs in a worker. A region that cannot be measured fails the lesion only if all the others do."""
        volumes = [self.oriented(load()) for load, _ in scans]
        drawn = [self.masks(outline) for _, outline in scans]
        rows: list[Mapping[str, Any]] = []
        remarks, errors, shares = [], [], dict.fromkeys(self.regions)
        for name in self.regions:
            try:
                found = []
                for phase, one, masks in zip(self.extractor.phases or [""], volumes, drawn, strict=True):
                    try:
                        found.append(Scan(one, self.region(name, one, *masks), masks[0]))
                    except DataError as error:
                        raise (
                            DataError(f"in the {phase} phase, {error.args[0]}") if phase else error
                        ) from None
                rows.append(row := self._measure(found))
                remarks.append(" ".join(row.remarks) or None if isinstance(row, Measured) else None)
                if name in ZONES:
                    shares[name] = min(
                        one.ray_share for _, one, _ in found if isinstance(one, segmentation.zone.Zone)
                    )
            except DataError as error:
                rows.append({})
                remarks.append(f"it has no values, because {error.args[0]}")
                errors.append(error)
        if len(errors) == len(rows):
            raise errors[-1]
        return Extracted(rows, remarks, list(shares.values()))

    def finish(self, extracted: Iterator[Extracted]) -> Iterator[Extracted]:
        """Runs in a worker, on the results of `extract` for a batch of items."""
        import numpy as np

        ahead, behind = tee(extracted)
        finished = self.extractor.finish(row for one in ahead for row in one.values if row)
        for one in behind:
            rows = [next(finished) if row else {} for row in one.values]
            gap = np.nan * next((value for row in rows for value in row.values()), 0)  # a number or a vector
            cells = [[row.get(name, gap) for name in self.feature_names] for row in rows]
            yield one._replace(values=np.array(cells, float))

    def _measure(self, scans: Sequence[Scan]) -> Mapping[str, Any]:
        if self.extractor.phases:
            return self.extractor.extract_phases(scans)
        [(volume, region, _)] = scans
        assert region
        return self.extractor.extract(volume, region)

    def oriented(self, volume: Volume) -> Volume:
        return volume if self.definition.as_stored else volume.canonical()

    def region(
        self, name: str, volume: Volume, lesion: Mask | None, liver: Mask | None, lesions: list[Mask]
    ) -> Mask | None:
        """None on a phase that was not drawn on."""
        if name == WHOLE_IMAGE or (name in WHOLE_REGIONS and (lesion or liver)):
            return whole_region(name, volume.grid, liver, lesions)
        return lesion and Region.named(name).of(lesion, liver, lesions, volume, self.definition.zone)

    def masks(self, outline: Outline) -> tuple[Mask | None, Mask | None, list[Mask]]:
        """The lesion to measure, the liver, and every lesion as it was drawn."""
        from hccdata.imaging.mask import Mask

        def stored(blob: Path) -> Mask:
            found = Mask.from_bytes(blob.read_bytes())
            return found if self.definition.as_stored else found.canonical()

        drawn = [stored(blob) for blob in (outline.lesion, *outline.other_lesions) if blob]
        lesion = drawn[0] if outline.lesion else None
        if lesion and self.definition.lesions == "largest":
            lesion = lesion.largest_part()
        if lesion and outline.is_perturbed:
            lesion = segmentation.perturbation.perturbed(lesion)
        return lesion, stored(outline.liver) if outline.liver else None, drawn


def _check_regions(definition: FeatureSet, allowed: Sequence[str]) -> None:
    for name in definition.regions:
        if allowed and name not in allowed:
            raise DefinitionError(
                f'{definition.extractor} cannot measure the region "{name}". Remove "regions", '
                f"or choose among {some_of(allowed)}."
            )
        if name not in WHOLE_REGIONS:
            Region.named(name)
    if definition.zone != ZoneSettings() and not set(definition.regions) & set(ZONES):
        raise DefinitionError(
            f'"zone" has no effect on these regions. Remove it, or add {ZONES[0]} to "regions".'
        )
