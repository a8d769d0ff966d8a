"""The look that all figures share, and their export."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, RED, GREEN, PINK, ORANGE, SKY = COLOURS = [
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
]
GREY = "#888888"

_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.5,
    # Text stays editable in the SVG, the same figure gives the same file, and a $ in a name is no formula.
    "svg.fonttype": "none",
    "svg.hashsalt": "hccdata",
    "text.parse_math": False,
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # The reader's browser has fonts for the scripts that matplotlib's own font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def canvas(width: float = 4.2, height: float = 3.8, **labels: Any) -> tuple[Figure, Axes]:
    """In inches. Fixed margins and a tight crop on export cost half of what a layout engine does."""
    figure = Figure((width, height))
    return figure, figure.add_subplot(**labels)


def mark_synthetic(figure: Figure) -> None:
    """A figure may be copied out of its report, so it carries the label itself."""
    figure.axes[0].annotate(
        "Synthetic data", (0, 1), (0, 20), "axes fraction", "offset points", fontsize=7, color=GREY
    )


def exported(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    metadata = {"Date": None, "Creator": None} if kind == "svg" else {"Software": None}
    figure.savefig(buffer, format=kind, bbox_inches="tight", dpi=100, metadata=metadata)
    return buffer.getvalue()
