"""What an extractor provides, and how one is found by name."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from hccdata.columns import Column
from hccdata.errors import DefinitionError, suggestion
from hccdata.workspace import yaml_file
from hccdata.workspace.yaml_file import Section

if TYPE_CHECKING:
    import numpy as np

    from hccdata.imaging.mask import Mask
    from hccdata.imaging.volume import Volume

ENTRY_POINT_GROUP = "hccdata.extractors"
BUILT_IN = {
    "cnn": "hccdata.features.cnn.extractor:Cnn",
    "nuclei": "hccdata.features.nuclei.extractors:Nuclei",
    "nuclei_roi": "hccdata.features.nuclei.extractors:NucleiRoi",
    "radiomics": "hccdata.features.radiomics.extractor:Radiomics",
    "zot": "hccdata.features.zot.extractor:Zot",
}


class Measured(dict[str, float]):
    """Values, with whatever the user should know before trusting them. An extractor may return a plain mapping."""

    def __init__(self, values: Mapping[str, float] | None = None) -> None:
        super().__init__(values or {})
        self.remarks: list[str] = []


class Scan(NamedTuple):
    """One phase of an examination."""

    volume: Volume
    region: Mask | None
    """None where the reader drew only on other phases."""
    lesion: Mask | None = None
    """The lesion that the region was derived from."""


class Extractor(ABC):
    """A pure function from a region of a scan to numbers. Its module imports heavy libraries late."""

    algorithm_version: ClassVar[int]
    """Raised whenever the same input would give other numbers."""

    Params: ClassVar[type[Section]]

    only_regions: ClassVar[Sequence[str]] = ()
    """The regions that it can measure, its default first. With none, it measures any."""

    most_items: ClassVar[int] = 1
    """How many lesions or scans one call of `finish` may be given."""

    def __init__(self, params: Any, resolve: Callable[[str], Path] = Path) -> None:
        """`resolve` finds a path that the parameters name."""
        self.params, self.resolve = params, resolve

    def check(self, is_of_slides: bool) -> None:  # noqa: B027
        """Raises a DefinitionError for parameters that are valid elsewhere, but not in this feature set."""

    @property
    def phases(self) -> Sequence[str]:
        """Those that `extract_phases` measures together, by their usual names.

        With none, `extract` measures each scan alone.
        """
        return ()

    def identity(self) -> Any:
        """Whatever decides the numbers, besides the algorithm's version and the content of `weight_files`."""
        return self.params.model_dump(mode="json")

    def fetch(self) -> None:  # noqa: B027
        """Downloads any of `weight_files` that is not on this machine yet."""

    def weight_files(self) -> list[Path]:
        return []

    def prepare(self) -> None:  # noqa: B027
        """Runs in one worker before the others start: the place to compile."""

    @abstractmethod
    def columns(self) -> list[Column]: ...

    def extract(self, volume: Volume, region: Mask) -> Mapping[str, Any]:
        """A number for each column; or for each, a vector of the same length."""
        raise NotImplementedError

    def extract_phases(self, scans: Sequence[Scan]) -> Mapping[str, Any]:
        """`scans` are of one examination, in the order of `phases`. At least one has the region."""
        raise NotImplementedError

    def extract_roi(self, read: Callable[[float], np.ndarray]) -> Mapping[str, Any]:
        """`read` gives the RGB pixels of a slide's ROI, at the microns per pixel that it is asked for."""
        raise DefinitionError('This extractor measures scans. Remove "slides:" from the feature set.')

    def finish(self, extracted: Iterator[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
        """Turns what `extract` gave into values, in order, where that is cheaper for several patients at once."""
        return extracted


def read_parameter_file(path: Path, label: str) -> Any:
    """An empty one is a failed copy far more often than a wish for every default."""
    if (given := yaml_file.read(path, label)) is None:
        raise DefinitionError(
            f"{label}: the parameter file is empty. Fill it, or name none to take the defaults."
        )
    return given


def extractor_named(name: str, label: str) -> type[Extractor]:
    if name in BUILT_IN:
        return resolve_name(BUILT_IN[name])
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        advice = suggestion(name, [*BUILT_IN, *installed.names])
        raise DefinitionError(f'{label}, key extractor: "{name}" is not installed. {advice}')
    return installed[name].load()
