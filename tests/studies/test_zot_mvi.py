import re
from html import unescape

import numpy as np
import polars as pl
import pytest
from PIL import Image
from scipy import special

import hccdata
from benchmarks.edge_phantoms import edge_phantom
from hccdata.errors import DefinitionError
from hccdata.imaging.thumbnail import REGION_OUTLINE
from hccdata.steps.recipe import Recipe
from hccdata.steps.region_pictures import draw_regions
from hccdata.workspace.folder import WorkspaceFolder
from tests.support import Project, write_image

PATIENTS, TOO_LARGE, UNSEEN = 44, "P00", "P01"
STUDY = "preset: zot-mvi\ntrain_on: main\noversampling: {draws: 200}\ntuning: {trials: 3}\nvalidation: {bootstraps: 20}\n"
RADIOMICS = "extractor: radiomics\nimages: {phase: arterial}\nparams: {featureClass: {firstorder: }}\n"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two lesions a patient. Those with invasion have a fainter edge, and one cannot be seen at all."""
    project, images, lesions = Project(tmp_path_factory.mktemp("zot")), [], []
    for number in range(2 * PATIENTS):
        patient, lesion, has_invasion = f"P{number // 2:02}", "AB"[number % 2], number % 5 < 2
        contrast = 0 if (patient, lesion) == (UNSEEN, "A") else 50 if has_invasion else 80
        radius_mm = 20 if (patient, lesion) == (TOO_LARGE, "A") else 10
        for phase, share in (("arterial", 1), ("Venous", 0.8)):
            phantom = edge_phantom(number, share * contrast, 6 * share, (1.6, 1.6), radius_mm)
            names, grid = [f"{number}{phase}.nrrd", f"{number}.nrrd"], phantom.volume.grid
            for name, array in zip(
                names, (phantom.volume.array, phantom.drawn().to_array().view(np.uint8)), strict=True
            ):
                write_image(project.root / name, array, grid)
            images.append([patient, *names, "CT", phase, lesion])
        lesions.append([patient, lesion, int(has_invasion)])
    header = ["patient_id", "image", "mask", "modality", "phase", "lesion"]
    pl.DataFrame(images, header, orient="row").write_csv(project.root / "images.csv")
    pl.DataFrame(lesions, ["id", "nodule", "MVI"], orient="row").write_csv(project.root / "lesions.csv")
    project.write(
        "cohorts/main.yaml",
        "images: [images.csv]\nclinical: [{file: lesions.csv, patient_id: id, lesion: nodule, outcomes: {mvi: {event: MVI}}}]",
    )
    project.write("studies/mvi.yaml", STUDY)
    project.run()
    return project


def table(project, name):
    return pl.read_csv(project.root / f"reports/mvi/main/tables/{name}.csv")


def test_the_preset_finds_the_signal_in_lesions_of_unseen_patients(study):
    assert (
        study.one(
            "select value from metrics where metric = 'auc' and estimate = 'holdout' and subgroup is null"
        )
        > 0.9
    )
    rows, tested = hccdata.open(study.root).training_set("mvi", "main"), study.sql("from predictions")
    assert rows.select("^zot_features.*$").width == 654
    assert rows.join(tested, "patient_id", "semi").height == tested.height


def test_large_and_unseen_lesions_are_counted_out(study):
    assert table(study, "lesion_flow")["Lesions"].to_list() == [88, 1, 1, 86]
    assert study.rows("select patient_id from exclusions where reason like 'not %up to 3 cm%'") == [
        (TOO_LARGE,)
    ]
    [(patient, message)] = study.rows("select patient_id, message from failures")
    assert (patient, "of the rays" in message) == (UNSEEN, True)
    assert 0.4 <= study.one("select min(ray_share) from features.zot_features") < 1


def test_the_printed_signature_gives_the_stored_risks(study):
    page = unescape((study.root / "reports/mvi/main/index.html").read_text("utf-8")).replace("−", "-")
    formula, link = (re.search(pattern, page)[1] for pattern in (r"g\(x\) = ([^<]*)", r"exp\(-\((.*?)\)\)\)"))
    intercept, *weights = (float(one.replace(" ", "")) for one in re.findall(r"(?:[-+] ?)?\d+\.\d+", formula))
    slope, shift = (float(one.replace(" ", "")) for one in re.findall(r"(?:[-+] )?\d+\.\d+", link))
    rows = (
        hccdata.open(study.root)
        .training_set("mvi", "main")
        .join(study.sql("from predictions"), ["patient_id", "lesion"])
    )
    score = intercept + sum(
        weight * (rows[name].to_numpy().clip(low, high) - centre) / scale
        for weight, (name, low, high, centre, scale) in zip(
            weights, table(study, "signature").rows(), strict=True
        )
    )
    assert special.expit(slope * score + shift) == pytest.approx(rows["risk"].to_numpy(), abs=0.005)
    assert table(study, "oversampling").shape == (len(weights), 5)
    assert all(words in page for words in ("Holm's correction", "Latin hypercube", "Hosmer-Lemeshow", "PSI"))


def test_every_scan_gets_an_overlay_even_where_its_zone_fails(study):
    page = draw_regions(study.context(), "main", "zot_features")
    has_zone = [
        bool((np.asarray(Image.open(picture)) == REGION_OUTLINE).all(axis=2).any())
        for picture in page.parent.glob("*.png")
    ]
    assert len(has_zone) == 4 * PATIENTS
    assert has_zone.count(False) in (1, 2)


def test_the_zones_settings_are_part_of_the_version(project):
    def version(text):
        project.write("features/zone.yaml", RADIOMICS + text)
        return Recipe.load(WorkspaceFolder(project.root), "zone").version

    assert (
        version("regions: zot")
        == version("regions: zot\nzone: {floor: 0.2}")
        != version("regions: zot\nzone: {floor: 0.3}")
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extractor: zot\nregions: [tumor]", 'cannot measure the region "tumor"'),
        ("extractor: zot\nparams: {venous: t2}", "portal"),
        (RADIOMICS + "zone: {floor: 0.3}", '"zone" has no effect'),
        (RADIOMICS + "regions: [zot_all]", "zot_all_slices"),
    ],
)
def test_mistakes_in_a_feature_set_are_explained(project, text, message):
    project.write("features/zone.yaml", text)
    with pytest.raises(DefinitionError, match=message):
        Recipe.load(WorkspaceFolder(project.root), "zone")
