"""A place on a slide."""

from typing import NamedTuple


class Box(NamedTuple):
    """In microns from the top left corner of the slide's scanned area."""

    x_um: float
    y_um: float
    width_um: float
    height_um: float

    @property
    def area_mm2(self) -> float:
        return self.width_um * self.height_um / 1e6

    @property
    def corners(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        return self.x_um, self.y_um, self.x_um + self.width_um, self.y_um + self.height_um

    def shape(self, microns_per_pixel: float) -> tuple[int, int]:
        """The height and width of its picture."""
        height, width = (max(round(side / microns_per_pixel), 1) for side in (self.height_um, self.width_um))
        return height, width
