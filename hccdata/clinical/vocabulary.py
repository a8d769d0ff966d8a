"""The variables of liver research: their names, units and plausible ranges, and when they become known."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from hccdata.clinical.units import unit_key
from hccdata.columns import Timing


@dataclass(frozen=True)
class Term:
    name: str
    description: str
    synonyms: str = ""


@dataclass(frozen=True)
class Measure(Term):
    unit: str | None = None
    """The one that values are stored in."""
    plausible: tuple[float, float] = (0, float("inf"))
    other_units: Mapping[str, float] = field(default_factory=dict)
    """How many of `unit` each is."""
    needs_unit: bool = True
    """Whether hospitals differ in it, so that it is never assumed."""
    is_count: bool = False

    @property
    def units(self) -> dict[str, float]:
        return ({self.unit: 1.0} if self.unit else {}) | dict(self.other_units)

    @cached_property
    def factors(self) -> dict[str, float]:
        return {unit_key(unit): float(factor) for unit, factor in self.units.items()}


def _enzyme(name: str, description: str, synonyms: str) -> Measure:
    return Measure(name, description, synonyms, "U/L", (3, 20_000), {"µkat/L": 60}, needs_unit=False)


def _blood_count(name: str, description: str, synonyms: str, plausible: tuple[float, float]) -> Measure:
    others = {"10^3/µL": 1, "G/L": 1, "K/µL": 1, "/nL": 1, "10^4/µL": 10, "/µL": 0.001}
    return Measure(name, description, synonyms, "10^9/L", plausible, others)


def _bilirubin(name: str, description: str, synonyms: str, least: float) -> Measure:
    return Measure(name, description, synonyms, "µmol/L", (least, 1200), {"mg/dL": 17.104, "mg/L": 1.7104})


def _count(name: str, description: str, synonyms: str, most: float) -> Measure:
    return Measure(name, description, synonyms, None, (0, most), needs_unit=False, is_count=True)


# fmt: off
TERMS = (
    Measure("age", "Age", "age_at_diagnosis, age_at_surgery", "years", (0, 115),
            {"months": 1 / 12, "days": 1 / 365.25}, needs_unit=False),
    Measure("height", "Height", "", "cm", (100, 230), {"m": 100, "in": 2.54}),
    Measure("weight", "Weight", "", "kg", (20, 350), {"lb": 0.45359237}),
    Measure("bmi", "Body mass index", "", "kg/m²", (10, 90), needs_unit=False),
    Measure("afp", "Alpha-fetoprotein", "alpha_fetoprotein", "ng/mL", (0, 2e7),
            {"µg/L": 1, "IU/mL": 1.21, "kU/L": 1.21, "kIU/L": 1.21}),
    Measure("dcp", "Des-gamma-carboxy prothrombin", "pivka_ii", "mAU/mL", (0, 5e6), {"AU/L": 1, "AU/mL": 1000}),
    Measure("ca19_9", "Carbohydrate antigen 19-9", "", "U/mL", (0, 1e6), {"kU/L": 1, "IU/mL": 1}),
    Measure("albumin", "Serum albumin", "alb, serum_albumin", "g/L", (10, 65), {"g/dL": 10, "mg/dL": 0.01}),
    _bilirubin("bilirubin", "Total bilirubin", "total_bilirubin, bilirubin_total, tbil", least=1),
    _bilirubin("direct_bilirubin", "Direct bilirubin", "dbil", least=0),
    _bilirubin("indirect_bilirubin", "Indirect bilirubin", "ibil", least=0),
    Measure("creatinine", "Serum creatinine", "serum_creatinine", "µmol/L", (15, 1400),
            {"mg/dL": 88.4, "mg/L": 8.84, "mmol/L": 1000}),
    Measure("sodium", "Serum sodium", "serum_sodium", "mmol/L", (100, 180), {"mEq/L": 1}, needs_unit=False),
    Measure("inr", "International normalised ratio", "international_normalised_ratio", None, (0.5, 7), needs_unit=False),
    Measure("prothrombin_time", "Prothrombin time", "", "s", (7, 120)),
    _enzyme("alt", "Alanine aminotransferase", "gpt, alanine_transaminase, alanine_aminotransferase"),
    _enzyme("ast", "Aspartate aminotransferase", "got, aspartate_transaminase, aspartate_aminotransferase"),
    _enzyme("alp", "Alkaline phosphatase", "alkaline_phosphatase"),
    _enzyme("ggt", "Gamma-glutamyl transferase", "gamma_glutamyl_transferase"),
    _blood_count("platelets", "Platelet count", "plt, platelet_count", (5, 1500)),
    _blood_count("leukocytes", "White blood cell count", "wbc", (0.2, 150)),
    _blood_count("neutrophils", "Neutrophil count", "neutrophil_count", (0.05, 100)),
    _blood_count("lymphocytes", "Lymphocyte count", "lymphocyte_count", (0.05, 50)),
    Measure("hemoglobin", "Haemoglobin", "haemoglobin, hb", "g/L", (30, 230), {"g/dL": 10, "mmol/L": 16.11}),
    Measure("tumor_size", "Diameter of the largest tumour", "tumor_diameter, largest_diameter", "cm", (0.1, 40), {"mm": 0.1}),
    Measure("viable_tumor_size", "Diameter of the largest viable tumour in the explant", "", "cm", (0, 40), {"mm": 0.1}),
    _count("tumor_count", "Number of tumours", "tumor_number, number_of_tumors, number_of_nodules, n_tumors", 100),
    _count("viable_tumor_count", "Number of viable tumours in the explant", "", 100),
    _count("ecog", "ECOG performance status", "performance_status, ecog_score", 5),
    Term("sex", "Sex", "gender"),
    Term("etiology", "Cause of the liver disease", "aetiology"),
    Term("hbsag", "Hepatitis B surface antigen", "hepatitis_b_surface_antigen"),
    Term("hbv", "Hepatitis B infection"),
    Term("hcv", "Hepatitis C infection"),
    Term("cirrhosis", "Cirrhosis"),
    Term("ascites", "Ascites: none, mild or moderate"),
    Term("encephalopathy", "Hepatic encephalopathy: none, or grade 1 to 4"),
    Term("dialysis", "Dialysis"),
    Term("macrovascular_invasion", "Macrovascular invasion on imaging"),
    Term("extrahepatic_spread", "Extrahepatic spread", "extrahepatic_metastasis"),
    Term("bclc", "Barcelona Clinic Liver Cancer stage", "bclc_stage"),
    Term("hklc", "Hong Kong Liver Cancer stage", "hklc_stage"),
    Term("mvi", "Microvascular invasion", "microvascular_invasion"),
    Term("grade", "Histological grade", "edmondson, edmondson_grade, tumor_grade, differentiation"),
    Term("pathological_stage", "Pathological stage", "pathologic_stage, ptnm"),
    Term("satellite_nodules", "Satellite nodules"),
    Term("margin", "Resection margin", "resection_margin, surgical_margin"),
)
# fmt: on

_AFTER_TREATMENT = re.compile(
    r"patholog|histolog|edmondson|differentiat|micro ?vasc|\bmvi\b|^(tumor )?grade\b|\bp[tnm]\b|ptnm|satellite"
    r"|^margin$|(resection|surgical) margin|residual|\bviable|explant|ishak|ki ?67|\badjuvant|\bpost ?(op|treat|surg)"
    r"|after (initial )?(treatment|surgery)|(tumor|vital) status|follow ?up"
)


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.lower().replace("tumour", "tumor")))


_BY_SPELLING = {
    words_of(name).replace(" ", ""): term
    for term in TERMS
    for name in [term.name, *term.synonyms.split(",")]
    if name
}


def term_named(name: str) -> Term | None:
    return _BY_SPELLING.get(words_of(name).replace(" ", ""))


def usual_timing(name: str, column: str = "") -> Timing:
    """Whether a variable's name, or its column's, speaks of what only the specimen or follow-up can tell."""
    term = term_named(name)
    # TCGA dates everything by the "pathologic diagnosis", a patient's age included.
    names = (
        re.sub(r"pathologic diagnosis\b", "", words_of(one)) for one in (term.name if term else name, column)
    )
    return "after_treatment" if any(map(_AFTER_TREATMENT.search, names)) else "before_treatment"
