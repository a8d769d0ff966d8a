"""segmenters/NAME.yaml: a network to train on a cohort's outlines, or weights that were trained elsewhere."""

from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hccdata.errors import DefinitionError, suggestion
from hccdata.workspace import yaml_file
from hccdata.workspace.feature_set import ImageFilter
from hccdata.workspace.network import Network
from hccdata.workspace.yaml_file import Section, Text

_KINDS = {
    "scans": "hccdata.workspace.segmenter:ScanSegmenter",
    "nuclei": "hccdata.workspace.nuclei_segmenter:NucleiSegmenter",
}


class Split(Section):
    """Shares of the patients. Validation draws the curves, and the test patients have no say at all."""

    training: float = Field(default=8, gt=0)
    validation: float = Field(default=1, ge=0)
    test: float = Field(default=1, ge=0)


def _as_ratio(given: Any) -> Any:
    if isinstance(given, str) and len(shares := given.split(":")) == len(Split.model_fields):
        return dict(zip(Split.model_fields, map(str.strip, shares), strict=True))
    return given


class Segmenter(Section):
    """What every kind has."""

    configurations: ClassVar[dict[str, dict[str, Any]]]
    """Named sets of keys, which the file's own override."""
    dimensions: ClassVar[int]

    kind: str
    train_on: Text | None = None
    weights: Text | None = None
    configuration: Text = "default"
    network: Network
    split: Annotated[Split, BeforeValidator(_as_ratio)] = Split()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.train_on) == bool(self.weights):
            raise ValueError('give either "train_on", a cohort with outlines, or "weights", a folder.')
        if len(self.network.patch) != self.dimensions:
            raise ValueError(f"network.patch needs {self.dimensions} lengths, along x first.")
        return self


class ScanSegmenter(Segmenter):
    dimensions = 3
    configurations = {
        "default": {
            "finest_mm": 3.0,
            "top_up_to": 32,
            "network": {
                "flips": False,
                "channels": [16, 32, 64, 96, 128],
                "patch": [64, 64, 48],
                "steps": 5000,
            },
        },
        "small": {
            "finest_mm": 4.0,
            "top_up_to": 32,
            "network": {
                "flips": False,
                "channels": [16, 24, 48, 64, 96],
                "patch": [48, 48, 32],
                "steps": 2000,
            },
        },
        "paper": {
            "resize_to": [256, 256, 48],
            "network": {
                "channels": [16, 32, 64, 128, 172],
                "patch": [256, 256, 48],
                "epochs": 500,
                "optimizer": "sgd",
                "learning_rate": 0.001,
                "weight_decay": 0.004,
                "schedule": "constant",
                "intensity": 0,
            },
        },
    }

    kind: Literal["scans"] = "scans"
    images: ImageFilter = ImageFilter()
    """The scans that it learns from and segments, and whose masks it learns, in order of preference."""
    finest_mm: float = Field(default=0.0, ge=0, le=50)
    """It works at the training scans' median spacing, but along no axis at a finer one than this."""
    resize_to: (
        Annotated[list[Annotated[int, Field(ge=1, le=1024)]], Field(min_length=3, max_length=3)] | None
    ) = None
    top_up_to: int = Field(default=0, ge=0, le=1000)
    """With fewer training scans, copies of them make up the number, each with a lesion painted into its liver."""
    smallest_lesion_ml: float = Field(default=0.1, ge=0)


def segmenter_of(given: Any, label: str) -> Segmenter:
    if not isinstance(given, dict):
        return yaml_file.validate(given, ScanSegmenter, label)
    given = _filled_in(given)
    kind = resolve_name(_chosen(given, "kind", _KINDS, label))
    configuration = _chosen(given, "configuration", kind.configurations, label)
    if isinstance(network := given.get("network", {}), dict):
        # A length in epochs replaces the configuration's in steps.
        given["network"] = (
            configuration["network"] | ({"steps": None} if "epochs" in network else {}) | _filled_in(network)
        )
    return yaml_file.validate(configuration | given, kind, label)


def _filled_in(given: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if value is not None}


def _chosen(given: dict[str, Any], key: str, choices: dict[str, Any], label: str) -> Any:
    """The first is the default."""
    if (name := str(given.get(key, next(iter(choices))))) not in choices:
        raise DefinitionError(f'{label}, key {key}: "{name}" is not a choice. {suggestion(name, choices)}')
    return choices[name]
