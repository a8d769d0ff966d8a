"""Every column's name, meaning and unit. Nuclei keep CellProfiler's names, with lengths in microns."""

from hccdata.columns import Column

ALGORITHM_VERSION = 1
"""Covers the stains, the default segmentation, the measurements and the ROI features."""

MICRONS_PER_PIXEL = 0.25
ZERNIKE_DEGREE = 8
TEXTURE_STEPS = (2, 4)
STAIN = "haematoxylin, 1 at the slide's 99th percentile"

SHAPE = {
    "Area": ("Area", "µm²"),
    "Perimeter": ("Length of the outline", "µm"),
    "MajorAxisLength": ("Long axis of the ellipse with the same moments", "µm"),
    "MinorAxisLength": ("Short axis of the ellipse with the same moments", "µm"),
    "MaxFeretDiameter": ("Greatest width between parallel tangents", "µm"),
    "MinFeretDiameter": ("Least width between parallel tangents", "µm"),
    "MaximumRadius": ("Greatest distance from a pixel to the outline", "µm"),
    "MeanRadius": ("Mean distance from a pixel to the outline", "µm"),
    "MedianRadius": ("Median distance from a pixel to the outline", "µm"),
    "FormFactor": ("Roundness: 4π x area / perimeter², 1 for a circle", None),
    "Compactness": ("Inverse of the form factor", None),
    "Eccentricity": ("Eccentricity of the ellipse with the same moments, 0 for a circle", None),
    "Solidity": ("Area over the area of the convex hull", None),
    "Extent": ("Area over the area of the bounding box", None),
    "Orientation": ("Angle of the long axis to the picture's vertical", "degrees"),
}
INTENSITY = {
    "IntegratedIntensity": ("Sum over pixels of haematoxylin", STAIN),
    "MeanIntensity": ("Mean haematoxylin", STAIN),
    "StdIntensity": ("Standard deviation of haematoxylin", STAIN),
    "MinIntensity": ("Least haematoxylin", STAIN),
    "MaxIntensity": ("Most haematoxylin", STAIN),
    "LowerQuartileIntensity": ("25th percentile of haematoxylin", STAIN),
    "MedianIntensity": ("Median haematoxylin", STAIN),
    "UpperQuartileIntensity": ("75th percentile of haematoxylin", STAIN),
    "MADIntensity": ("Median absolute deviation of haematoxylin", STAIN),
    "MassDisplacement": ("Distance from the centre of the shape to that of its haematoxylin", "µm"),
    "IntegratedIntensityEdge": ("Sum over the outline's pixels of haematoxylin", STAIN),
    "MeanIntensityEdge": ("Mean haematoxylin on the outline", STAIN),
    "StdIntensityEdge": ("Standard deviation of haematoxylin on the outline", STAIN),
    "MinIntensityEdge": ("Least haematoxylin on the outline", STAIN),
    "MaxIntensityEdge": ("Most haematoxylin on the outline", STAIN),
}
HARALICK = {
    "AngularSecondMoment": ("Sum of squared co-occurrence probabilities", None),
    "Contrast": ("Mean squared difference of levels", None),
    "Correlation": ("Correlation of levels", None),
    "Variance": ("Variance of levels", None),
    "InverseDifferenceMoment": ("Mean of 1 / (1 + squared difference of levels)", None),
    "SumAverage": ("Mean sum of levels", None),
    "SumVariance": ("Variance of the sum of levels", None),
    "SumEntropy": ("Entropy of the sum of levels", "bit"),
    "Entropy": ("Entropy of the pairs of levels", "bit"),
    "DifferenceVariance": ("Variance of the difference histogram of levels", None),
    "DifferenceEntropy": ("Entropy of the difference of levels", "bit"),
    "InfoMeas1": ("Negated mutual information over entropy of levels", None),
    "InfoMeas2": ("Mutual information, scaled from 0 to 1, of levels", None),
}

NUCLEUS_COLUMNS = [
    *(Column(f"AreaShape_{name}", *about) for name, about in SHAPE.items()),
    *(
        Column(
            f"AreaShape_Zernike_{degree}_{turns}", f"Size of the shape's Zernike moment ({degree}, {turns})"
        )
        for degree in range(ZERNIKE_DEGREE + 1)
        for turns in range(degree % 2, degree + 1, 2)
    ),
    *(Column(f"Intensity_{name}", *about) for name, about in INTENSITY.items()),
    *(
        Column(f"Texture_{name}_{step}", f"{meaning} of haematoxylin in pixels {step} steps apart", unit)
        for step in TEXTURE_STEPS
        for name, (meaning, unit) in HARALICK.items()
    ),
]

STATISTICS = {
    "mean": "Mean",
    "sd": "Standard deviation",
    "skewness": "Skewness",
    "p10": "10th percentile",
    "median": "Median",
    "p90": "90th percentile",
}
NEAREST, WITHIN_MICRONS = 5, 50
NEIGHBOURHOODS = {
    "nearest": f"each nucleus and its {NEAREST} nearest",
    "local": f"nuclei within {WITHIN_MICRONS} µm of each other",
}
COOCCURRING = [
    *(f"AreaShape_{name}" for name in ("Area", "Perimeter", "MajorAxisLength", "MinorAxisLength")),
    *(f"AreaShape_{name}" for name in ("FormFactor", "Eccentricity", "Solidity", "Orientation")),
    *(f"Intensity_{name}Intensity" for name in ("Integrated", "Mean", "Std")),
    *(
        f"Texture_{name}_2"
        for name in ("AngularSecondMoment", "Contrast", "Correlation", "Variance", "Entropy")
    ),
]
_OF_NUCLEI = HARALICK | {"DifferenceVariance": ("Variance of the absolute difference of levels", None)}
DENSITY = [
    Column("Density_Nuclei", "Number of nuclei over the ROI's area", "1/mm²"),
    Column("Density_AreaFraction", "Share of the ROI that nuclei cover"),
    Column("Density_NearestDistance_mean", "Mean distance from a nucleus to the nearest other", "µm"),
    Column("Density_NearestDistance_sd", "Standard deviation of the distance to the nearest nucleus", "µm"),
    Column("Density_ClarkEvans", "Mean distance to the nearest nucleus over that of a random scatter"),
]


def _statistic(of: Column, name: str) -> Column:
    meaning = "Angle of the long axis to the ROI's prevailing one" if of.unit == "degrees" else of.description
    description = f"{STATISTICS[name]} over nuclei. {meaning}"
    return Column(f"{of.name}_{name}", description, None if name == "skewness" else of.unit)


ROI_COLUMNS = [
    *DENSITY,
    *(_statistic(column, name) for column in NUCLEUS_COLUMNS for name in STATISTICS),
    *(
        Column(f"CFLCM_{measurement}_{neighbourhood}_{name}", f"{meaning} of {measurement} in {pairs}", unit)
        for neighbourhood, pairs in NEIGHBOURHOODS.items()
        for measurement in COOCCURRING
        for name, (meaning, unit) in _OF_NUCLEI.items()
    ),
]
