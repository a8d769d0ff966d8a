"""The `zone` key of a feature set: how the zone of transition is found."""

from typing import Self

from pydantic import Field, model_validator

from hccdata.workspace.yaml_file import Section


class ZoneSettings(Section):
    smoothing_mm: float = Field(default=0.8, ge=0, le=10)
    """The deviation of the Gaussian under the gradient."""
    dilation_mm: float = Field(default=4.0, gt=0, le=20)
    """How far from the drawn contour the border is sought."""
    averaging_mm: float = Field(default=2.5, gt=0, le=20)
    """The deviation of the Gaussian that averages neighbouring rays, against noise."""
    reach_mm: float = Field(default=12.0, gt=0, le=50)
    """How far a ray runs to either side of the border."""
    dip: float = Field(default=0.5, gt=0, le=1)
    """A minimum counts below this share of the gradient at the border."""
    floor: float = Field(default=0.2, gt=0, lt=1)
    """Below this share the gradient has died away, though it may fall for ever."""
    fit_bells: bool = True
    """Whether a span ends where the bell fitted to the gradient sinks to `floor`, or at the noisy minimum itself."""
    least_contrast: float = Field(default=1.5, ge=0)
    """A ray counts where the gradient at the border is this many times its noise."""
    least_ray_share: float = Field(default=0.4, gt=0, le=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.floor > self.dip:
            raise ValueError("floor must not be above dip.")
        return self
