"""A U-Net's size and how it is trained, whatever it is to segment."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hccdata.workspace.yaml_file import Section

STRIDE = 16
"""Four poolings halve each side four times."""


class Network(Section):
    channels: list[Annotated[int, Field(ge=1, le=1024)]] = Field(min_length=5, max_length=5)
    """At the four levels and at the bottom."""
    patch: list[Annotated[int, Field(ge=STRIDE, le=1024, multiple_of=STRIDE)]] = Field(
        min_length=2, max_length=3
    )
    """Along x, y and, for a 3D network, z."""
    batch: int = Field(default=2, ge=2, le=256)
    steps: int | None = Field(default=None, ge=1)
    epochs: int | None = Field(default=None, ge=1)
    """An epoch is one patch of every picture. `steps` takes precedence."""
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float = Field(default=0.004, gt=0)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: float = Field(default=0.01, ge=0)
    schedule: Literal["cosine", "constant"] = "cosine"

    flips: bool = True
    rotation_degrees: float = Field(default=15.0, ge=0, le=180)
    scaling: float = Field(default=0.2, ge=0, lt=1)
    blurring: float = Field(default=0.15, ge=0, le=1)
    """The share of patches that are blurred."""
    intensity: float = Field(default=0.2, ge=0, le=1)
    """How far each channel's brightness and contrast vary, in the normalised picture's units."""
    seed: int = Field(default=0, ge=0, lt=2**31)

    @property
    def patch_shape(self) -> tuple[int, ...]:
        return tuple(self.patch[::-1])

    def steps_for(self, pictures: int) -> int:
        return self.steps or (self.epochs or 0) * -(-pictures // self.batch)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.steps or self.epochs):
            raise ValueError("say how long to train, with steps or epochs.")
        return self
