"""The names and meanings of the 654 features."""

from itertools import product

from hccdata.columns import Column

MAPS = {
    "mean": "mean",
    "median": "median",
    "skewness": "skewness",
    "kurtosis": "kurtosis",
    "entropy": "entropy",
    "uniformity": "uniformity",
    "cv": "coefficient of variation",
    "sd": "standard deviation",
    "iqr": "interquartile range",
    "mad": "median absolute deviation",
}
TUMOR_MAPS = list(MAPS)[:7]
DESCRIPTORS = {name: words for name, words in MAPS.items() if name != "cv"} | {
    "maximum": "maximum",
    "top_decile_mean": "mean of the top decile",
    "top_decile_median": "median of the top decile",
}

_SUBJECTS = (
    {f"tumor_local_{name}": f"the local {MAPS[name]} of the tumour's intensity" for name in TUMOR_MAPS}
    | {
        f"zot_local_{name}": f"the local {words} of the gradient magnitude in the zone"
        for name, words in MAPS.items()
    }
    | {"zot_gradient": "the gradient magnitude in the zone"}
)
OF_A_PHASE = {
    f"{subject}_{descriptor}": f"The {DESCRIPTORS[descriptor]} of {_SUBJECTS[subject]}"
    for subject, descriptor in product(_SUBJECTS, DESCRIPTORS)
} | {"tumor_size": "The tumour's volume", "zot_size": "The zone's area"}

PHASES = {"arterial": "arterial phase", "venous": "venous phase", "ratio": "arterial over venous"}
_UNITS = {"tumor_size": "mm³", "zot_size": "mm²"}
_IN_THE_PAPER = {
    "arterial_zot_local_skewness_skewness": "S-s [ZOT, A]",
    "arterial_tumor_local_entropy_entropy": "E-e [T, A]",
    "venous_zot_local_uniformity_entropy": "U-e [ZOT, V]",
    "ratio_zot_local_skewness_skewness": "S-s [ZOT, A/V]",
}


def columns() -> list[Column]:
    found = []
    for phase, feature in product(PHASES, OF_A_PHASE):
        name, description = f"{phase}_{feature}", f"{OF_A_PHASE[feature]}, {PHASES[phase]}"
        if name in _IN_THE_PAPER:
            description += f": {_IN_THE_PAPER[name]}"
        found.append(Column(name, description, None if phase == "ratio" else _UNITS.get(feature)))
    return found
