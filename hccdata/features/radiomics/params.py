"""A pyradiomics parameter file. The keys keep pyradiomics' spelling."""

from itertools import product
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PositiveFloat,
    PositiveInt,
    WrapValidator,
    field_validator,
    model_validator,
)

from hccdata.errors import DefinitionError, suggestion
from hccdata.features.radiomics.catalog import FEATURES, ON_REQUEST, WITHDRAWN
from hccdata.workspace.yaml_file import OneOrMore, Section

ImageType = Literal[
    "Original", "Wavelet", "LoG", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient", "LBP2D", "LBP3D"
]  # fmt: skip
FeatureClass = Literal["shape", "shape2D", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"]
Interpolator = Literal[
    "sitkNearestNeighbor", "sitkLinear", "sitkBSpline", "sitkGaussian", "sitkLabelGaussian", "sitkHammingWindowedSinc",
    "sitkCosineWindowedSinc", "sitkWelchWindowedSinc", "sitkLanczosWindowedSinc", "sitkBlackmanWindowedSinc",
]  # fmt: skip
_INTERPOLATOR_BY_NUMBER = {str(number): name for number, name in enumerate(get_args(Interpolator), start=1)}

Sigma = Annotated[
    PositiveFloat,
    WrapValidator(lambda given, check: int(check(given)) if isinstance(given, int) else check(given)),
    PlainSerializer(lambda sigma: sigma),
]
"""Kept as typed, because 1 and 1.0 give different column names."""

MAX_DISTANCE = 10
MAX_WAVELET_REACH = 128


class Setting(Section):
    label: PositiveInt = 1
    label_channel: NonNegativeInt = 0
    minimumROIDimensions: Annotated[int, Field(ge=1, le=3)] = 2
    minimumROISize: PositiveInt | None = None
    geometryTolerance: PositiveFloat | None = None
    correctMask: bool = False
    additionalInfo: bool = True
    normalize: bool = False
    normalizeScale: PositiveFloat = 1.0
    removeOutliers: PositiveFloat | None = None
    resampledPixelSpacing: list[NonNegativeFloat] | None = Field(default=None, min_length=2, max_length=3)
    interpolator: Annotated[
        Interpolator | None, BeforeValidator(lambda given: _INTERPOLATOR_BY_NUMBER.get(str(given), given))
    ] = "sitkBSpline"
    padDistance: NonNegativeInt = 5
    preCrop: bool = False
    resegmentRange: OneOrMore[float] | None = Field(default=None, min_length=1, max_length=2)
    resegmentMode: Literal["absolute", "relative", "sigma"] = "absolute"
    resegmentShape: bool = False
    sigma: OneOrMore[Sigma] = []
    wavelet: str = "coif1"
    start_level: NonNegativeInt = 0
    level: PositiveInt = 1
    gradientUseSpacing: bool = True
    lbp2DRadius: PositiveFloat = 1.0
    lbp2DSamples: PositiveInt = 8
    lbp2DMethod: Literal["default", "ror", "uniform", "var"] = "uniform"
    lbp3DLevels: PositiveInt = 2
    lbp3DIcosphereRadius: PositiveFloat = 1.0
    lbp3DIcosphereSubdivision: NonNegativeInt = 1
    binWidth: PositiveFloat = 25.0
    binCount: PositiveInt | None = None
    voxelArrayShift: int = 0
    force2D: bool = False
    force2Ddimension: Annotated[int, Field(ge=0, le=2)] = 0
    distances: OneOrMore[PositiveInt] = Field(default=[1], min_length=1)
    weightingNorm: Literal["euclidean", "manhattan", "infinity", "no_weighting"] | None = None
    symmetricalGLCM: bool = True
    gldm_a: NonNegativeInt = 0

    @property
    def flat_axis(self) -> int | None:
        """The array axis along which voxels are not neighbours."""
        return self.force2Ddimension if self.force2D else None

    def image_names(self, image_type: str) -> list[str]:
        """The prefixes that pyradiomics gives to the images of one type."""
        match image_type:
            case "Wavelet":
                lowest, *details = ("".join(band) for band in product("LH", repeat=2 if self.force2D else 3))
                levels = ["wavelet", *(f"wavelet{level}" for level in range(2, self.level + 1))]
                return [f"{level}-{band}" for level in levels for band in details] + [
                    f"{levels[-1]}-{lowest}"
                ]
            case "LoG":
                return [f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D" for sigma in self.sigma]
            case "LBP2D":
                return ["lbp-2D"]
            case "LBP3D":
                return [*(f"lbp-3D-m{level + 1}" for level in range(self.lbp3DLevels)), "lbp-3D-k"]
            case _:
                return [image_type.lower()]

    @field_validator("sigma", "distances")
    @classmethod
    def _drop_repeats(cls, listed: list[Any]) -> list[Any]:
        return list(dict.fromkeys(listed))

    @classmethod
    def keeps_blank(cls, key: str) -> bool:
        # To pyradiomics, a blank interpolator turns resampling off.
        return key == "interpolator"

    @model_validator(mode="after")
    def _check_wavelet(self) -> Self:
        if "wavelet" in self.model_fields_set:
            import pywt

            if self.wavelet not in (known := pywt.wavelist(kind="discrete")):
                raise ValueError(f'"{self.wavelet}" is not a wavelet. {suggestion(self.wavelet, known)}')
        return self


# Masks are always matched in physical space, and diagnostics are not features.
WITHOUT_EFFECT = {"geometryTolerance", "correctMask", "additionalInfo"}

# These act before any filter, so they cannot differ between image types.
_SHARED = (
    "label", "label_channel", "minimumROIDimensions", "minimumROISize", "normalize", "normalizeScale", "removeOutliers",
    "resampledPixelSpacing", "interpolator", "padDistance", "preCrop", "resegmentRange", "resegmentMode", "resegmentShape",
)  # fmt: skip


class Params(Section):
    engine: Literal["hccdata", "pyradiomics"] = "hccdata"
    setting: Setting = Setting()
    imageType: dict[ImageType, Setting] = {}
    featureClass: dict[FeatureClass, OneOrMore[str] | None] = {}
    # Only voxel-based extraction reads these, but many parameter files carry them.
    voxelSetting: dict[str, Any] = Field(default={}, exclude=True)

    def image_types(self) -> dict[str, Setting]:
        """Each enabled image type with the settings in force for it."""
        return {
            name: self.setting.model_copy(update=own.model_dump(exclude_unset=True))
            for name, own in (self.imageType or {"Original": Setting()}).items()
        }

    def features(self) -> dict[str, list[str]]:
        """Each enabled class with its enabled features, in the catalog's order."""
        chosen: dict[Any, Any] = self.featureClass or dict.fromkeys(FEATURES)
        return {
            family: [
                name
                for name in names
                if (name in chosen[family] if chosen[family] else name not in ON_REQUEST)
            ]
            for family, names in FEATURES.items()
            if family in chosen and (family != "shape2D" or self.setting.force2D)
        }

    def for_pictures(self) -> Self:
        """The same parameters for a two-dimensional image that is held as one slice."""
        flat = {"force2D": True, "force2Ddimension": 0}
        spacing = self.setting.resampledPixelSpacing
        classes: dict[Any, Any] = self.featureClass or dict.fromkeys(FEATURES)
        return self.model_copy(
            update={
                "setting": self.setting.model_copy(
                    update=flat | {"resampledPixelSpacing": spacing and [*spacing[:2], 0.0]}
                ),
                "imageType": {name: own.model_copy(update=flat) for name, own in self.imageType.items()},
                # A lone 3D class gives way to its 2D form, since no class at all would mean every class.
                "featureClass": {name: names for name, names in classes.items() if name != "shape"}
                or {"shape2D": None},
            }
        )

    def check_for_volumes(self) -> None:
        if len(self.setting.resampledPixelSpacing or "xyz") != 3:
            raise DefinitionError(
                "resampledPixelSpacing has two entries, and a volume needs three. A 0 keeps an axis as it is."
            )

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        for family, names in self.featureClass.items():
            for name in names or ():
                if same := WITHDRAWN.get((family, name)):
                    raise ValueError(
                        f'pyradiomics no longer computes {family} "{name}", which {same}. Remove it.'
                    )
                if name not in FEATURES[family]:
                    raise ValueError(
                        f'"{name}" is not a {family} feature. {suggestion(name, FEATURES[family])}'
                    )
        return self

    @model_validator(mode="after")
    def _check_shared_settings(self) -> Self:
        for (name, own), key in product(self.imageType.items(), _SHARED):
            if key in own.model_fields_set and getattr(own, key) != getattr(self.setting, key):
                raise ValueError(f'"{key}" has no effect under imageType.{name}. Move it under "setting".')
        return self

    @model_validator(mode="after")
    def _refuse_what_the_engine_lacks(self) -> Self:
        for image_type, setting in self.image_types().items():
            if self.engine == "hccdata" and (lacking := _lacking(image_type, setting)):
                raise ValueError(
                    f'the built-in engine lacks {lacking}. Add "engine: pyradiomics" to use that.'
                )
        return self


def _lacking(image_type: str, setting: Setting) -> str | None:
    if image_type.startswith("LBP"):
        return f'"{image_type}"'
    if max(setting.distances) > MAX_DISTANCE:
        return f"distances over {MAX_DISTANCE}"
    if image_type == "Wavelet" and setting.model_fields_set & {"wavelet", "level", "start_level"}:
        import pywt

        if (pywt.Wavelet(setting.wavelet).dec_len - 1) * (
            setting.start_level + setting.level
        ) > MAX_WAVELET_REACH:
            return f"wavelets whose levels together span over {MAX_WAVELET_REACH} voxels"
    return None
