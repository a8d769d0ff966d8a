"""The features of an ROI: how dense its nuclei are, how their measurements spread, and how neighbours differ."""

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from hccdata.features.nuclei import catalog
from hccdata.features.nuclei.cooccurrence import heterogeneity


def summarise(nuclei: pl.DataFrame, area_mm2: float) -> dict[str, float]:
    """From a table of `measure`. What too few nuclei leave undefined is NaN."""
    names = [column.name for column in catalog.NUCLEUS_COLUMNS]
    measured = dict(zip(names, nuclei.select(names).to_numpy().T.astype(float), strict=True))
    tree = KDTree(nuclei.select("x_um", "y_um").to_numpy())
    values = _density(tree, measured["AreaShape_Area"], area_mm2)
    if len(nuclei):
        measured["AreaShape_Orientation"] = _from_prevailing(measured["AreaShape_Orientation"])
        for statistic, of_each in _statistics(np.array(list(measured.values()))).items():
            values |= {f"{name}_{statistic}": value for name, value in zip(names, of_each, strict=True)}
        values |= heterogeneity(tree, measured)
    return {column.name: float(values.get(column.name, np.nan)) for column in catalog.ROI_COLUMNS}


def _density(tree: KDTree, areas_um2: np.ndarray, area_mm2: float) -> dict[str, float]:
    values = {"Density_Nuclei": tree.n / area_mm2, "Density_AreaFraction": areas_um2.sum() / area_mm2 / 1e6}
    if tree.n > 1:
        distances = tree.query(tree.data, [2])[0]
        values["Density_NearestDistance_mean"] = distances.mean()
        values["Density_NearestDistance_sd"] = distances.std(ddof=1)
        values["Density_ClarkEvans"] = distances.mean() * 2 * np.sqrt(tree.n / area_mm2 / 1e6)
    return values


def _from_prevailing(degrees: np.ndarray) -> np.ndarray:
    """Angles from the mean axis, which do not depend on how the section lay on the slide."""
    doubled = np.exp(2j * np.radians(degrees))
    return np.abs(np.angle(doubled * doubled.sum().conjugate(), deg=True)) / 2


def _statistics(measured: np.ndarray) -> dict[str, np.ndarray]:
    """Of each row."""
    p10, median, p90 = np.percentile(measured, (10, 50, 90), axis=1)
    statistics = {"mean": measured.mean(axis=1), "p10": p10, "median": median, "p90": p90}
    if measured.shape[1] > 1:
        statistics["sd"] = measured.std(axis=1, ddof=1)
    if measured.shape[1] > 2:
        deviations = measured - statistics["mean"][:, None]
        squares = deviations**2
        third, spread = (squares * deviations).mean(axis=1), squares.mean(axis=1) ** 1.5
        varies = np.ptp(measured, axis=1) != 0
        statistics["skewness"] = np.divide(third, spread, out=np.zeros_like(third), where=varies)
    return statistics
