"""A pyradiomics parameter file. The keys keep pyradiomics' spelling."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from hccdata.errors import suggestion
from hccdata.features.radiomics.catalog import FEATURES, ON_REQUEST
from hccdata.workspace.yaml_file import OneOrMore, Section

ImageType = Literal[
    "Original", "Wavelet", "LoG", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient", "LBP2D", "LBP3D"
]  # fmt: skip
FeatureClass = Literal["shape", "shape2D", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"]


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
    resampledPixelSpacing: list[NonNegativeFloat] | None = None
    interpolator: str | int | None = "sitkBSpline"
    padDistance: NonNegativeInt = 5
    preCrop: bool = False
    resegmentRange: list[float] | None = None
    resegmentMode: Literal["absolute", "relative", "sigma"] = "absolute"
    resegmentShape: bool = False
    sigma: OneOrMore[PositiveFloat] = []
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
    distances: OneOrMore[PositiveInt] = [1]
    weightingNorm: Literal["euclidean", "manhattan", "infinity", "no_weighting"] | None = None
    symmetricalGLCM: bool = True
    gldm_a: NonNegativeInt = 0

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

_NATIVE_IMAGE_TYPES = {"Original", "Wavelet"}
_NOT_NATIVE = (
    "label_channel", "normalize", "resampledPixelSpacing", "resegmentRange", "start_level", "level", "force2D",
    "distances", "weightingNorm", "symmetricalGLCM", "gldm_a",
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
        chosen: dict[Any, Any] = self.featureClass or dict.fromkeys(FEATURES.keys() - {"shape2D"})
        return {
            family: [name for name in names if name in (chosen[family] or names.keys() - ON_REQUEST)]
            for family, names in FEATURES.items()
            if family in chosen
        }

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        for family, names in self.featureClass.items():
            for name in names or ():
                if name not in FEATURES[family]:
                    raise ValueError(
                        f'"{name}" is not a {family} feature. {suggestion(name, FEATURES[family])}'
                    )
        return self

    @model_validator(mode="after")
    def _refuse_what_the_engine_lacks(self) -> Self:
        if self.engine == "pyradiomics":
            return self
        lacking = [name for name in self.imageType if name not in _NATIVE_IMAGE_TYPES] + [
            key
            for setting in self.image_types().values()
            for key in _NOT_NATIVE
            if getattr(setting, key) != Setting.model_fields[key].default
        ]
        if lacking:
            raise ValueError(
                f'the built-in engine lacks "{lacking[0]}". Add "engine: pyradiomics" to use it.'
            )
        return self
