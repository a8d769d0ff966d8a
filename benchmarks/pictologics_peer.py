"""Times pictologics on a saved workload. It runs in pictologics' own environment, so it imports nothing of ours."""

import json
import sys
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.timing import seconds


def configurations(params: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """One per image. They lean in its favour: linear interpolation, and 16 grey levels whatever the intensities."""
    families = ["intensity", "glcm", "glrlm", "glszm", "ngldm", *({"ngtdm"} & params["featureClass"].keys())]
    filters: dict[str, dict[str, Any] | None] = {"original": None}
    for band in map("".join, product("LH", repeat=3)):
        filters[band] = {"type": "wavelet", "wavelet": "coif1", "decomposition": band}
    for sigma in params["imageType"].get("LoG", {}).get("sigma", []):
        filters[f"log-{sigma}"] = {"type": "log", "sigma_mm": sigma}
    spacing = params["setting"].get("resampledPixelSpacing")
    by_name = {}
    for name, own in filters.items():
        steps = {
            "resample": spacing and {"new_spacing": tuple(map(float, spacing)), "interpolation": "linear"},
            "filter": own,
            "discretise": {"method": "FBN", "n_bins": 16},
            "extract_features": {"families": families if own else ["morphology", *families]},
        }
        by_name[name] = [{"step": step, "params": given} for step, given in steps.items() if given]
    return by_name


def time_folder(folder: Path) -> float:
    import pictologics

    pipeline = pictologics.RadiomicsPipeline(load_standard=False)
    for name, steps in configurations(json.loads((folder / "params.json").read_text())).items():
        pipeline.add_config(name, steps)
    image = pictologics.load_image(folder / "image.nii.gz")
    masks = [pictologics.load_image(path, stored_type=True) for path in folder.glob("mask-*.nii.gz")]
    # It reports a failed configuration as gaps, which would pass for speed.
    assert all(values.notna().mean() > 0.9 for values in pipeline.run(image, masks[0]).values())
    return seconds(lambda: [pipeline.run(image, mask) for mask in masks], 3)


if __name__ == "__main__":
    print(time_folder(Path(sys.argv[1])))
