"""segmenters/NAME.yaml with `kind: nuclei`."""

from typing import Literal

from hccdata.workspace.segmenter import Segmenter


class NucleiSegmenter(Segmenter):
    dimensions = 2
    configurations = {
        "default": {
            "network": {
                # A nucleus needs little context, so the deep levels are narrow.
                "channels": [16, 32, 64, 8, 4],
                "patch": [80, 80],
                "batch": 8,
                "steps": 5500,
                "rotation_degrees": 180,
                "scaling": 0.3,
                "blurring": 0.3,
                "intensity": 0.3,
            }
        }
    }

    kind: Literal["nuclei"]
