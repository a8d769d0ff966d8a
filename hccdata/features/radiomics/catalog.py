"""Every feature's name and meaning. Kernels return their values in the order given here."""

# ruff: noqa: E501

_SHAPE = {
    "MeshVolume": "Volume enclosed by the surface mesh",
    "VoxelVolume": "Number of voxels times the volume of one",
    "SurfaceArea": "Area of the surface mesh",
    "SurfaceVolumeRatio": "Surface area over mesh volume",
    "Sphericity": "Area of a sphere of equal volume over the surface area",
    "Compactness1": "Volume over the root of pi times the cubed area",
    "Compactness2": "Sphericity cubed",
    "SphericalDisproportion": "Inverse of sphericity",
    "Maximum3DDiameter": "Greatest distance between two points of the surface",
    "Maximum2DDiameterSlice": "Greatest diameter within a plane of constant z (usually axial)",
    "Maximum2DDiameterColumn": "Greatest diameter within a plane of constant y (usually coronal)",
    "Maximum2DDiameterRow": "Greatest diameter within a plane of constant x (usually sagittal)",
    "MajorAxisLength": "Four standard deviations along the longest principal axis",
    "MinorAxisLength": "Four standard deviations along the middle principal axis",
    "LeastAxisLength": "Four standard deviations along the shortest principal axis",
    "Elongation": "Minor over major axis length",
    "Flatness": "Least over major axis length",
}
_SHAPE_2D = {
    "MeshSurface": "Area enclosed by the outline",
    "PixelSurface": "Number of pixels times the area of one",
    "Perimeter": "Length of the outline",
    "PerimeterSurfaceRatio": "Perimeter over mesh surface",
    "Sphericity": "Perimeter of a circle of equal area over the perimeter",
    "SphericalDisproportion": "Inverse of sphericity",
    "MaximumDiameter": "Greatest distance between two points of the outline",
    "MajorAxisLength": "Four standard deviations along the longer principal axis",
    "MinorAxisLength": "Four standard deviations along the shorter principal axis",
    "Elongation": "Minor over major axis length",
}
_FIRST_ORDER = {
    "Minimum": "Lowest intensity",
    "10Percentile": "10th percentile of intensity",
    "Median": "Median intensity",
    "90Percentile": "90th percentile of intensity",
    "Maximum": "Highest intensity",
    "Range": "Highest less lowest intensity",
    "InterquartileRange": "75th less 25th percentile of intensity",
    "Mean": "Mean intensity",
    "Variance": "Population variance of intensity",
    "StandardDeviation": "Population standard deviation of intensity",
    "Skewness": "Third standardised moment of intensity",
    "Kurtosis": "Fourth standardised moment of intensity (3 for a normal distribution)",
    "MeanAbsoluteDeviation": "Mean distance from the mean intensity",
    "RobustMeanAbsoluteDeviation": "Mean absolute deviation between the 10th and 90th percentiles",
    "Energy": "Sum of squared intensities, after voxelArrayShift",
    "TotalEnergy": "Energy times the volume of a voxel",
    "RootMeanSquared": "Root of the mean squared intensity, after voxelArrayShift",
    "Entropy": "Entropy of the grey-level histogram",
    "Uniformity": "Sum of squared grey-level probabilities",
}
_COOCCURRENCE = {
    "JointAverage": "Mean grey level of neighbouring pairs",
    "SumSquares": "Variance of grey level in neighbouring pairs",
    "Autocorrelation": "Mean product of neighbouring grey levels",
    "Correlation": "Linear correlation of neighbouring grey levels",
    "JointEnergy": "Sum of squared co-occurrence probabilities",
    "JointEntropy": "Entropy of the co-occurrence probabilities",
    "MaximumProbability": "Probability of the commonest pair of grey levels",
    "Imc1": "Mutual information of neighbours over their entropy, negated",
    "Imc2": "Mutual information of neighbours, scaled to lie between 0 and 1",
    "SumAverage": "Mean sum of neighbouring grey levels",
    "SumEntropy": "Entropy of the sum of neighbouring grey levels",
    "ClusterTendency": "Variance of the sum of neighbouring grey levels",
    "ClusterShade": "Third central moment of the sum of neighbouring grey levels",
    "ClusterProminence": "Fourth central moment of the sum of neighbouring grey levels",
    "DifferenceAverage": "Mean absolute difference of neighbouring grey levels",
    "DifferenceEntropy": "Entropy of the difference of neighbouring grey levels",
    "DifferenceVariance": "Variance of the absolute difference of neighbouring grey levels",
    "Contrast": "Mean squared difference of neighbouring grey levels",
    "Id": "Inverse difference: mean of 1 / (1 + difference)",
    "Idn": "Inverse difference, with differences divided by the number of grey levels",
    "Idm": "Inverse difference moment: mean of 1 / (1 + squared difference)",
    "Idmn": "Inverse difference moment, with differences divided by the number of grey levels",
    "InverseVariance": "Mean inverse squared difference of unequal neighbours",
    "MCC": "Maximal correlation coefficient of neighbouring grey levels",
}
_TONE_DIFFERENCE = {
    "Coarseness": "Inverse of the weighted difference between voxels and their surroundings",
    "Contrast": "Spread of grey levels times the mean difference from the surroundings",
    "Busyness": "How fast grey level changes from a voxel to its surroundings",
    "Complexity": "Local differences weighted by the distance between grey levels",
    "Strength": "Spread of grey levels over the summed difference from the surroundings",
}

# Runs, zones and dependences share sixteen formulas over (grey level, size, count), under different names.
_GROUP_FORMULAS = (
    ("Mean of 1 / {size}²", "ShortRunEmphasis", "SmallAreaEmphasis", "SmallDependenceEmphasis"),
    ("Mean of {size}²", "LongRunEmphasis", "LargeAreaEmphasis", "LargeDependenceEmphasis"),
    ("Mean of 1 / grey level² over {groups}", "LowGrayLevelRunEmphasis", "LowGrayLevelZoneEmphasis", "LowGrayLevelEmphasis"),
    ("Mean of grey level² over {groups}", "HighGrayLevelRunEmphasis", "HighGrayLevelZoneEmphasis", "HighGrayLevelEmphasis"),
    ("Mean of 1 / ({size} x grey level)²", "ShortRunLowGrayLevelEmphasis", "SmallAreaLowGrayLevelEmphasis", "SmallDependenceLowGrayLevelEmphasis"),
    ("Mean of (grey level / {size})²", "ShortRunHighGrayLevelEmphasis", "SmallAreaHighGrayLevelEmphasis", "SmallDependenceHighGrayLevelEmphasis"),
    ("Mean of ({size} / grey level)²", "LongRunLowGrayLevelEmphasis", "LargeAreaLowGrayLevelEmphasis", "LargeDependenceLowGrayLevelEmphasis"),
    ("Mean of ({size} x grey level)²", "LongRunHighGrayLevelEmphasis", "LargeAreaHighGrayLevelEmphasis", "LargeDependenceHighGrayLevelEmphasis"),
    ("Concentration of {groups} in few grey levels", "GrayLevelNonUniformity", "GrayLevelNonUniformity", "GrayLevelNonUniformity"),
    ("Concentration in few grey levels, over the number of {groups}", "GrayLevelNonUniformityNormalized", "GrayLevelNonUniformityNormalized", None),
    ("Concentration of {groups} in few values of {size}", "RunLengthNonUniformity", "SizeZoneNonUniformity", "DependenceNonUniformity"),
    ("Concentration in few values of {size}, over the number of {groups}", "RunLengthNonUniformityNormalized", "SizeZoneNonUniformityNormalized", "DependenceNonUniformityNormalized"),
    ("Number of {groups} over the number of voxels", "RunPercentage", "ZonePercentage", None),
    ("Variance of grey level over {groups}", "GrayLevelVariance", "GrayLevelVariance", "GrayLevelVariance"),
    ("Variance of {size}", "RunVariance", "ZoneVariance", "DependenceVariance"),
    ("Joint entropy of grey level and {size}", "RunEntropy", "ZoneEntropy", "DependenceEntropy"),
)  # fmt: skip
GROUP_NAMES = {
    family: [formula[position] for formula in _GROUP_FORMULAS]
    for position, family in enumerate(("glrlm", "glszm", "gldm"), start=1)
}


def _group_features(family: str, size: str, groups: str) -> dict[str, str]:
    named = zip(GROUP_NAMES[family], _GROUP_FORMULAS, strict=True)
    return {name: formula[0].format(size=size, groups=groups) for name, formula in named if name}


FEATURES = {
    "shape": _SHAPE,
    "shape2D": _SHAPE_2D,
    "firstorder": _FIRST_ORDER,
    "glcm": _COOCCURRENCE,
    "glrlm": _group_features("glrlm", "run length", "runs"),
    "glszm": _group_features("glszm", "zone size", "zones"),
    "gldm": _group_features("gldm", "dependence", "voxels"),
    "ngtdm": _TONE_DIFFERENCE,
}

# These follow from other features, so pyradiomics computes them only when they are named.
ON_REQUEST = {"Compactness1", "Compactness2", "SphericalDisproportion", "StandardDeviation"}

WITHDRAWN = {
    ("glcm", "Dissimilarity"): "equals DifferenceAverage",
    ("glcm", "Homogeneity1"): "equals Id",
    ("glcm", "Homogeneity2"): "equals Idm",
    ("glcm", "SumVariance"): "equals ClusterTendency",
    ("gldm", "GrayLevelNonUniformityNormalized"): "equals firstorder Uniformity",
    ("gldm", "DependencePercentage"): "is always 1",
}

_UNIT_BY_WORD = {
    "Ratio": "1/mm",
    "Volume": "mm³",
    "Surface": "mm²",
    "Diameter": "mm",
    "AxisLength": "mm",
    "Perimeter": "mm",
    "Entropy": "bit",
}


def unit_of(feature: str) -> str | None:
    return next((unit for word, unit in _UNIT_BY_WORD.items() if word in feature), None)
