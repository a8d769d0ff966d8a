"""Our features under IBSI's tags, and the table in docs/ibsi.md. `python -m tests.features.radiomics.ibsi` prints it."""

import csv
from unittest.mock import patch

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from hccdata.features.radiomics import extract, grey_levels
from hccdata.features.radiomics.catalog import FEATURES, GROUP_NAMES
from hccdata.imaging.grid import Grid
from tests.support import DATA


def _tags(prefix, family, tags):
    names = GROUP_NAMES.get(family, FEATURES[family])
    return {
        f"{family}_{name}": prefix + tag for name, tag in zip(names, tags.split(), strict=True) if tag != "-"
    }


# In the catalog's order; a dash marks a feature that IBSI does not define.
PLAIN = _tags(
    "morph_", "shape",
    "volume vol_approx area_mesh av sphericity comp_1 comp_2 sph_dispr diam - - - pca_maj_axis pca_min_axis "
    "pca_least_axis pca_elongation pca_flatness",
) | _tags(
    "stat_", "firstorder", "min p10 median p90 max range iqr mean var - skew kurt mad rmad energy - rms - -"
) | {"firstorder_Entropy": "ih_entropy", "firstorder_Uniformity": "ih_uniformity"}  # fmt: skip
DIRECTIONAL = _tags(
    "cm_", "glcm",
    "joint_avg joint_var auto_corr corr energy joint_entr joint_max info_corr1 info_corr2 sum_avg sum_entr clust_tend "
    "clust_shade clust_prom diff_avg diff_entr diff_var contrast inv_diff inv_diff_norm inv_diff_mom inv_diff_mom_norm "
    "inv_var -",
) | _tags(
    "rlm_", "glrlm", "sre lre lgre hgre srlge srhge lrlge lrhge glnu glnu_norm rlnu rlnu_norm r_perc gl_var rl_var rl_entr"
)  # fmt: skip
ISOTROPIC = _tags(
    "szm_", "glszm", "sze lze lgze hgze szlge szhge lzlge lzhge glnu glnu_norm zsnu zsnu_norm z_perc gl_var zs_var zs_entr"
) | _tags(
    "ngl_", "gldm", "lde hde lgce hgce ldlge ldhge hdlge hdhge glnu - dcnu dcnu_norm - gl_var dc_var dc_entr"
) | _tags("ngt_", "ngtdm", "coarseness contrast busyness complexity strength")  # fmt: skip

TO_2_MM = {"resampledPixelSpacing": [2, 2, 2], "interpolator": "sitkLinear"}
CONFIGURATIONS = {
    "C": {"resegmentRange": [-1000, 400], "binWidth": 25},
    "D": {"resegmentRange": [-3, 3], "resegmentMode": "sigma", "binCount": 32},
}


def phantom(name):
    folder = DATA / "ibsi" / f"ibsi_1_{name}_phantom" / "nifti"
    return sitk.ReadImage(folder / "image" / "phantom.nii.gz"), sitk.ReadImage(
        folder / "mask" / "mask.nii.gz"
    )


def references(name):
    """The value and tolerance of each tag on which there is a consensus."""
    text = (DATA / "ibsi" / "reference" / f"ibsi_1_reference_values_{name}.csv").read_text("utf-8-sig")
    rows = [row for row in csv.DictReader(text.splitlines()) if row["reference value"]]
    return {row["tag"]: (float(row["reference value"]), float(row["tolerance"])) for row in rows}


def measured(image, mask, setting):
    """Each shared feature's tag and value."""
    space, merged = (
        "2_5D" if setting.get("force2D") else "3D",
        "comb" if "weightingNorm" in setting else "avg",
    )
    tags = (
        PLAIN
        | {name: f"{tag}_{space}_{merged}" for name, tag in DIRECTIONAL.items()}
        | {name: f"{tag}_{space}" for name, tag in ISOTROPIC.items()}
    )
    classes = {family: list(names) for family, names in FEATURES.items() if family != "shape2D"}
    values = extract(image, mask, {"setting": setting, "featureClass": classes})
    # Two definitions differ: IBSI's kurtosis is the excess, and its axes come from the sample covariance.
    values["original_firstorder_Kurtosis"] -= 3
    voxels = values["original_shape_VoxelVolume"] / np.prod(
        setting.get("resampledPixelSpacing", image.GetSpacing())
    )
    for axis in ("Major", "Minor", "Least"):
        values[f"original_shape_{axis}AxisLength"] *= np.sqrt(voxels / (voxels - 1))
    return {name: (tag, values[f"original_{name}"]) for name, tag in tags.items()}


def complies(value, reference, tolerance):
    """References have three significant digits, or more where the tolerance is finer."""
    return min(abs(value - reference), abs(float(f"{value:.3g}") - reference)) <= tolerance * (1 + 1e-9)


def interpolated_as_ibsi(image, mask):
    """Trilinear for both, on a 2 mm grid that shares its centre with the old one, with intensities rounded."""
    size, spacing = np.array(image.GetSize()), np.array(image.GetSpacing())
    grid = Grid(tuple(np.ceil(size * spacing / 2).astype(int).tolist()), (2.0, 2.0, 2.0))
    steps = 2 / spacing
    corner = (size - 1 - steps * (np.array(grid.size) - 1)) / 2

    def moved(source):
        array = sitk.GetArrayFromImage(source).astype(float)
        return ndimage.affine_transform(array, steps[::-1], corner[::-1], grid.shape, order=1, mode="nearest")

    return grid.image_of(moved(image).round()), grid.image_of((moved(mask) >= 0.5).astype(np.uint8))


def comparison(configuration):
    """Per feature: the reference, its tolerance, our value, and what must be done IBSI's way for them to agree."""
    setting, expected, scan = (
        CONFIGURATIONS[configuration],
        references(f"config_{configuration}"),
        phantom("ct_radiomics"),
    )
    attempts = {
        "": measured(*scan, setting | TO_2_MM),
        "interpolation": measured(*interpolated_as_ibsi(*scan), setting),
    }
    if "binWidth" in setting:
        with patch.object(
            grey_levels, "_edges", lambda extremes, _: np.arange(-1000.0, extremes[1] + 50, 25)
        ):
            attempts["first bin"] = measured(*interpolated_as_ibsi(*scan), setting)
    rows = {}
    for name, (tag, value) in attempts[""].items():
        agreeing = (
            reason for reason, values in attempts.items() if complies(values[name][1], *expected[tag])
        )
        rows[name] = (*expected[tag], value, next(agreeing, "unexplained"))
    return rows


def table():
    both = [comparison(configuration) for configuration in CONFIGURATIONS]
    lines = [
        "| Feature | C: IBSI | hccdata | Differs by | D: IBSI | hccdata | Differs by |",
        "|---" * 7 + "|",
    ]
    for name in both[0]:
        cells = ["{:g} ± {:g} | {:.4g} | {}".format(*rows[name]) for rows in both]
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table())
