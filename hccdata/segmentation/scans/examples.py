"""Scans and their manual masks, as examples to train on."""

from collections.abc import Callable, Sequence

import numpy as np

from hccdata.imaging.volume import Volume
from hccdata.segmentation.scans.outlines import StoredOutlines
from hccdata.segmentation.scans.preparation import Preparation, Window
from hccdata.segmentation.unet.example import Example

VOXELS_FOR_WINDOW = 10_000


def example_of(
    read: Callable[[], Volume], stored: StoredOutlines, preparation: Preparation, structures: Sequence[str]
) -> Example:
    """Runs in a worker. CT stays in its own units until `with_window` has seen all the scans."""
    scan, drawn = preparation.shrunk(read()), stored.read()
    picture = scan.values[None] if preparation.modality == "CT" else preparation.normalised(scan.values)
    return Example.of(
        picture, [scan.share_of(mask) if mask else None for mask in map(drawn.whole, structures)]
    )


def with_window(
    preparation: Preparation, training: Sequence[Example], examples: Sequence[Example]
) -> Preparation:
    """Sets CT's window by the outlined tissue of the training scans, and normalises all `examples` in place."""
    if preparation.modality != "CT":
        return preparation
    random = np.random.default_rng(0)
    outlined = (one.picture[0][one.targets.max(axis=0) >= one.targets.max() / 2] for one in training)
    values = np.concatenate([random.choice(own, VOXELS_FOR_WINDOW) for own in outlined]).astype(np.float32)
    window = Window.of(values.clip(*np.percentile(values, (0.5, 99.5))))
    preparation = preparation.model_copy(update={"window": window})
    for example in examples:
        example.picture[:] = preparation.normalised(example.picture[0].astype(np.float32))
    return preparation
