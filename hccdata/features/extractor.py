"""What an extractor provides, and how one is found by name."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from hccdata.columns import Column
from hccdata.errors import DefinitionError, suggestion
from hccdata.workspace import yaml_file
from hccdata.workspace.yaml_file import Section

if TYPE_CHECKING:
    from hccdata.imaging.mask import Mask
    from hccdata.imaging.volume import Volume

ENTRY_POINT_GROUP = "hccdata.extractors"
_BUILT_IN = {"radiomics": "hccdata.features.radiomics.extractor:Radiomics"}


class Measured(dict[str, float]):
    """Values, with whatever the user should know before trusting them. An extractor may return a plain mapping."""

    def __init__(self, values: Mapping[str, float] | None = None) -> None:
        super().__init__(values or {})
        self.remarks: list[str] = []


class Extractor(ABC):
    """A pure function from a region of a scan to numbers. Its module imports heavy libraries late."""

    algorithm_version: ClassVar[int]
    """Raised whenever the same input would give other numbers."""

    Params: ClassVar[type[Section]]

    def __init__(self, params: Any) -> None:
        self.params = params

    def identity(self) -> Any:
        """Whatever, besides the algorithm's version, decides the numbers: parameters and weights."""
        return self.params.model_dump(mode="json")

    def prepare(self) -> None:  # noqa: B027
        """Runs in one worker before the others start: the place to compile or download."""

    @abstractmethod
    def columns(self) -> list[Column]: ...

    @abstractmethod
    def extract(self, volume: Volume, region: Mask) -> Mapping[str, float]: ...


def read_parameter_file(path: Path, label: str) -> Any:
    """An empty one is a failed copy far more often than a wish for every default."""
    if (given := yaml_file.read(path, label)) is None:
        raise DefinitionError(
            f"{label}: the parameter file is empty. Fill it, or name none to take the defaults."
        )
    return given


def extractor_named(name: str, label: str) -> type[Extractor]:
    if name in _BUILT_IN:
        return resolve_name(_BUILT_IN[name])
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        advice = suggestion(name, [*_BUILT_IN, *installed.names])
        raise DefinitionError(f'{label}, key extractor: "{name}" is not installed. {advice}')
    return installed[name].load()
