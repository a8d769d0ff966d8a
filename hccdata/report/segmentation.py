"""Outlines over their tissue, since no figure of accuracy shows nuclei that were missed."""

from hccdata.report.blocks import Figure, Section
from hccdata.report.results import Results


def segmentation(results: Results) -> Section:
    made_up = "Synthetic data. " * results.is_synthetic
    figures = [
        Figure(f"outlines_{number}", f"{made_up}{caption}", jpeg)
        for number, (caption, jpeg) in enumerate(results.overlays, start=1)
    ]
    advice = (
        "Every feature of nuclei rests on these outlines. The default method misses pale, vesicular nuclei: "
        "if it does so here, train a segmenter on a few labelled tiles."
    )
    return Section("segmentation", "Segmentation", [advice] * bool(figures), figures=figures)
