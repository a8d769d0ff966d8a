"""From a 512 x 512 x 48 scan in memory to its masks, against MONAI's default sliding window over the same network.

The peer gets our resampling and our splitting of lesions, so only the running of the network differs.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from monai.inferers import sliding_window_inference

from benchmarks.timing import report
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.ingest.volumes import read_volume
from hccdata.kernels import devices
from hccdata.segmentation.scans.agreement import agreement
from hccdata.segmentation.scans.outlines import Outlines
from hccdata.segmentation.scans.resampling import Resampling
from hccdata.segmentation.scans.segmenting import segment
from hccdata.segmentation.unet.inference import Predictor
from hccdata.segmentation.unet.weights import Weights
from hccdata.workspace.segmenter import ScanSegmenter, segmenter_of

SIZE = (512, 512, 48)
PEER = "MONAI's sliding window"

Logits = Callable[[np.ndarray], np.ndarray]


def enlarged(image: Path, labels: Path) -> tuple[Volume, Outlines]:
    scan, drawn = read_volume(image, None), read_volume(labels, None).array
    spacing = np.multiply(scan.grid.spacing, scan.grid.size) / SIZE
    grid = replace(scan.grid, size=SIZE, spacing=tuple(spacing.tolist()))
    resampling = Resampling(scan.grid.shape, grid.shape)
    liver, lesions = (Mask.of(resampling.of(inside) > 0.5, grid) for inside in (drawn > 0, drawn == 2))
    return Volume(resampling.of(scan.array).round().astype(np.int16), grid), Outlines(liver, [lesions])


def contenders(weights: Weights) -> dict[str, Logits]:
    device = devices.best_device()
    model, window = weights.model().to(device), weights.design.network.patch_shape

    @torch.no_grad()
    def peer(picture: np.ndarray) -> np.ndarray:
        logits = sliding_window_inference(
            torch.tensor(picture, device=device)[None].float(), window, 1, model
        )
        assert isinstance(logits, torch.Tensor)
        return logits[0].cpu().numpy()

    with patch.object(devices, "fast_type", return_value=torch.float32):
        in_float32 = Predictor(weights)
    return {"ours": Predictor(weights).logits, "ours in float32": in_float32.logits, PEER: peer}


def timed(weights: Weights, scan: Volume, repeats: int) -> dict[str, tuple[float, Outlines]]:
    """The fastest of some turns, taken in alternation after one that warms up."""
    ways, times, found = contenders(weights), dict[str, list[float]](), {}
    for _ in range(1 + repeats):
        for name, logits in ways.items():
            started = time.perf_counter()
            found[name] = segment(scan, weights.design, logits, smallest_lesion_ml=0.1)
            times.setdefault(name, []).append(time.perf_counter() - started)
    return {name: (min(times[name][1:]), found[name]) for name in ways}


def against_sliding_window(weights: Weights, files: Sequence[Sequence[Path]]) -> None:
    scans = [enlarged(*pair) for pair in files]
    results = [timed(weights, scan, repeats=3) for scan, _ in scans]
    _report("Segmenting with the small network", results)
    for structure in weights.design.structures:
        for name in results[0]:
            measured = [
                agreement(drawn, one[name][1], structure)
                for (_, drawn), one in zip(scans, results, strict=True)
            ]
            print(f"  {structure} Dice, {name}: {np.mean([one['dice'] for one in measured if one]):.4f}")
    _report(
        "Segmenting with the paper's network, untrained", [timed(_papers_network(weights), scans[0][0], 1)]
    )


def _papers_network(trained: Weights) -> Weights:
    paper = segmenter_of({"train_on": "any", "configuration": "paper"}, "paper")
    assert isinstance(paper, ScanSegmenter)
    preparation = trained.design.preparation | {"size": paper.resize_to}
    design = trained.design.model_copy(update={"network": paper.network, "preparation": preparation})
    torch.manual_seed(0)
    return Weights.of(design.build(), design)


def _report(title: str, results: Sequence[dict[str, tuple[float, Outlines]]]) -> None:
    seconds = {name: float(np.mean([one[name][0] for one in results])) for name in results[0]}
    for name in (name for name in seconds if name != PEER):
        report(f"{title} ({name}, on the {devices.best_device().type})", seconds[name], PEER, seconds[PEER])
