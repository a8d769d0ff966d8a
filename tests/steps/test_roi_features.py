import json
import shutil

import duckdb
import numpy as np
import polars as pl
import pytest
import shapely
from PIL import Image
from polars.testing import assert_frame_equal
from skimage.measure import regionprops_table

from hccdata.demo.patients import simulate
from hccdata.demo.slides import write_slides
from hccdata.errors import DefinitionError
from hccdata.features.nuclei.extractors import Nuclei
from hccdata.features.nuclei.roi import summarise
from hccdata.steps import fan_out, feature_sets, roi_features
from hccdata.steps.review import draw_thumbnails
from hccdata.steps.roi_features import RoiFeatures
from hccdata.steps.scoring import Scoring
from hccdata.steps.slide_export import export_geojson
from hccdata.steps.slide_review import overlays
from hccdata.store.sources import file_digest
from tests.ingest.slide_files import feature, stained, write_geojson, write_pyramid, write_scn
from tests.support import DATA, needs_data

NUCLEI = "select * exclude (feature_version) from features.{} order by cohort, patient_id, roi, nucleus"


def add_slides(project, name="main", patients=2, seed=0, rois="tumor: 2, non_tumor: 1"):
    random, folder = np.random.default_rng(seed), project.root / name
    folder.mkdir()
    simulated = simulate(patients, random)
    write_slides(folder, simulated, random)
    simulated.select("patient_id", high=(pl.col("atypia") + pl.col("heterogeneity") > 0).cast(int)).write_csv(
        folder / "clinical.csv"
    )
    project.write(
        f"cohorts/{name}.yaml",
        f"""
        slides: {name}/slides.csv
        rois: {{area_mm2: 0.01, {rois}}}
        clinical: {{file: {name}/clinical.csv, patient_id: patient_id, outcomes: {{high: {{event: high}}}}}}
        """,
    )
    for extractor in ("nuclei", "nuclei_roi"):
        project.write(f"features/{extractor}.yaml", f"extractor: {extractor}")
    return folder


def counts(result):
    return result.computed, result.reused, result.failed


def test_an_roi_is_segmented_once_for_both_tables(project, monkeypatch):
    add_slides(project)
    calls, segment = [], Nuclei.segment
    monkeypatch.setattr(Nuclei, "segment", lambda *arguments: calls.append(1) or segment(*arguments))
    monkeypatch.setattr(roi_features, "ROIS_AT_ONCE", 4)
    assert counts(project.run(features=["nuclei_roi"])["features/nuclei_roi"]) == (6, 0, 0)
    result = project.run()["features/nuclei"]
    nuclei = project.sql(NUCLEI.format("nuclei"))
    assert (len(calls), counts(result), result.snapshot.row_count) == (6, (0, 6, 0), nuclei.height)
    assert project.one("select count(*) from feature_catalog where feature_set = 'nuclei'") == 81
    assert project.rows("select distinct known from feature_catalog") == [("after_treatment",)]
    assert project.one(
        "select bool_and(n.tissue = r.tissue and n.x_um - r.x_um between 0 and 100 and n.y_um - r.y_um between 0 and 100) "
        "from features.nuclei n join rois r using (patient_id, slide_id, roi)"
    )
    for row in project.sql("from features.nuclei_roi").iter_rows(named=True):
        expected = summarise(nuclei.filter(patient_id=row["patient_id"], roi=row["roi"]), 0.01)
        assert [row[name] for name in expected] == pytest.approx(list(expected.values()), rel=1e-6)
    store = project.context().store
    for rows in (
        feature_sets.read(store, result.snapshot).rows,
        feature_sets.scan(store, result.snapshot).collect(),
    ):
        assert_frame_equal(rows.drop("feature_version", "fingerprint"), nuclei, check_row_order=False)


def test_nuclei_keep_their_patient_through_checkpoints_tails_and_cohorts(project, tmp_path, monkeypatch):
    monkeypatch.setattr(fan_out, "CHECKPOINT_ITEMS", 5)
    folder = add_slides(project, patients=4)
    project.run(features=["nuclei"])
    before = project.sql(NUCLEI.format("nuclei"))
    add_slides(project, "other", patients=1, seed=1, rois="tumor: 1, non_tumor: 0")
    project.run("other", ["nuclei"])
    project.write("cohorts/both.yaml", "from: [main, other]")
    project.run("both", ["nuclei"])
    assert counts(project.run("both", ["nuclei"])["features/nuclei"]) == (0, 13, 0)
    assert len(list(project.root.glob("store/features/*/tail-*"))) >= 1
    after = project.sql(NUCLEI.format("nuclei"))
    assert_frame_equal(after.filter(cohort="main"), before)
    own = after.filter(pl.col("cohort") != "both").with_columns(
        patient_id=pl.format("{}/{}", "cohort", "patient_id")
    )
    assert_frame_equal(after.filter(cohort="both").drop("cohort"), own.drop("cohort"))
    assert own.select(pl.col("outlines_blob").n_unique().over("patient_id", "roi").max()).item() == 1
    with duckdb.connect(project.root / "hcc.duckdb", read_only=True) as outside:
        assert outside.sql("select count(*) from feature_history.nuclei").fetchall() == [(after.height,)]

    definition = project.root / "cohorts/main.yaml"
    definition.write_text(definition.read_text().replace("tumor: 2", "tumor: 3"))
    shutil.move(folder, tmp_path / "moved")
    definition.write_text(definition.read_text().replace(" main/", f" {tmp_path}/moved/"))
    assert counts(project.run(features=["nuclei"])["features/nuclei"]) == (4, 12, 0)


def test_a_forgotten_patients_nuclei_go_and_the_others_stay(project):
    add_slides(project)
    project.run()
    before = project.sql(NUCLEI.format("nuclei"))
    assert project.cli("forget", "main", "SYNTHETIC-002", "--yes").status == 0
    stored = [
        path
        for blob in before["outlines_blob"].unique()
        for path in project.root.glob(f"store/blobs/*/{blob}")
    ]
    assert len(stored) == 3
    assert counts(project.run()["features/nuclei"]) == (0, 3, 0)
    assert_frame_equal(project.sql(NUCLEI.format("nuclei")), before.filter(patient_id="SYNTHETIC-001"))


def test_imported_nuclei_are_measured_where_they_lie(project):
    labels = np.zeros((240, 300), np.uint16)
    shapes = {1: (20, 30, 32, 50), 2: (100, 100, 120, 112), 3: (0, 150, 15, 170), 4: (200, 200, 204, 204)}
    for label, (left, top, right, bottom) in shapes.items():
        labels[top:bottom, left:right] = label
    Image.fromarray(labels).save(project.root / "labels.png")
    write_geojson(
        project.root / "a.geojson", *(feature(one, objectType="detection") for one in shapes.values())
    )
    write_geojson(project.root / "none.geojson")
    write_scn(project.root / "a.scn", stained(240, 300), origin=(1000, 2000))
    files = {"mask": "labels.png", "outlines": "a.geojson", "empty": "none.geojson", "unlisted": ""}
    rows = (f"{patient},a.scn,tumor,{file}" for patient, file in files.items())
    project.write("slides.csv", "\n".join(["patient_id,slide,tissue,nuclei", *rows]))
    project.write("cohorts/main.yaml", "slides: slides.csv")
    for extractor in ("nuclei", "nuclei_roi"):
        project.write(
            f"features/{extractor}.yaml", f"extractor: {extractor}\nparams: {{segmenter: imported}}"
        )
    assert {counts(result) for key, result in project.run().items() if "nuclei" in key} == {(2, 0, 2)}
    # The third touches the edge, and the fourth has 64 pixels at 0.25 µm.
    expected = [(13, 20, 60), (55, 53, 60)]
    for patient in ("mask", "outlines"):
        query = "select x_um, y_um, AreaShape_Area from features.nuclei where patient_id = ? order by nucleus"
        assert project.rows(query, patient) == expected
    failures = dict(
        project.rows("select patient_id, message from failures where step = 'features/nuclei_roi'")
    )
    assert "has no whole nucleus" in failures["empty"]
    assert '"nuclei" gives none' in failures["unlisted"]


def test_an_export_lies_in_place_and_can_be_listed_again(project):
    write_pyramid(project.root / "a.tif", stained(700, 900), (0.5, 0.4))
    project.write("slides.csv", "patient_id,slide,tissue\nP/1,a.tif,normal")
    project.write("cohorts/main.yaml", "slides: slides.csv\nrois: {area_mm2: 0.01, non_tumor: 2}")
    project.write("features/nuclei.yaml", "extractor: nuclei")
    project.run()
    before = project.sql(NUCLEI.format("nuclei"))
    [path] = export_geojson(project.context(), "main", [], None, project.root / "out")
    features = json.loads(path.read_text())["features"]
    assert [one["properties"].get("name") for one in features[:3]] == ["ROI 1", "ROI 2", None]
    outlines = [shapely.geometry.shape(one["geometry"]) for one in features[2:]]
    assert shapely.is_valid(outlines).all()
    centres = shapely.get_coordinates(shapely.centroid(outlines)) * (0.5, 0.4)
    assert centres == pytest.approx(before["x_um", "y_um"].to_numpy(), abs=0.05)

    project.write("slides.csv", f"patient_id,slide,annotations,nuclei\nP/1,a.tif,{path},{path}")
    project.write("features/again.yaml", "extractor: nuclei\nparams: {segmenter: imported}")
    project.run()
    again = project.sql(NUCLEI.format("again"))
    assert_frame_equal(
        again.drop("nucleus", "outlines_blob"), before.drop("nucleus", "outlines_blob"), check_row_order=False
    )
    path.write_text(path.read_text() + " ")
    assert "Choose one with --features" in project.cli("export", "main").err
    assert (
        "may be a correction"
        in project.cli("export", "main", "--features", "nuclei", "--out", path.parent).err
    )
    assert 'Did you mean "again"' in project.cli("export", "main", "--features", "agian").err


def test_a_slide_that_changes_after_ingest_is_not_measured_or_shown(project):
    folder = add_slides(project)
    snapshot = project.run(features=["nuclei"])["features/nuclei"].snapshot
    assert [caption[:11] for caption, _ in overlays(project.context(), snapshot, 2)] == [
        "A non-tumor",
        "A tumor ROI",
    ]
    assert draw_thumbnails(project.context(), "main").read_text().count("<img") == 6
    project.write(
        "cohorts/main.yaml", "slides: main/slides.csv\nrois: {area_mm2: 0.005, tumor: 1, non_tumor: 0}"
    )
    project.run(features=["clinical"])
    shutil.copy(folder / "SYNTHETIC-001_slide.tif", folder / "SYNTHETIC-002_slide.tif")
    assert counts(RoiFeatures("nuclei").run(project.context(), "main")) == (1, 0, 1)
    assert project.rows("select patient_id, message from failures") == [("SYNTHETIC-002", fan_out.CHANGED)]
    assert len(overlays(project.context(), snapshot, 6)) == 3


def test_a_model_scores_slides_by_its_own_definition_and_leads_back_to_them(project):
    folder = add_slides(project, patients=24, rois="tumor: 1, non_tumor: 1")
    project.write("features/nuclei_roi.yaml", "extractor: nuclei_roi\nslides: {tissue: tumor}")
    study = (
        "train_on: main\noutcome: high\nfeatures: nuclei_roi\npredict_at: after_treatment\nselection: none\n"
    )
    project.write("studies/s.yaml", study + "learners: logistic\nvalidation: {folds: 3, repeats: 1}")
    project.run(studies=["s"])
    assert project.one("select max(value) from metrics where metric = 'auc' and subgroup is null") > 0.8
    assert set(project.rows("select source, digest from lineage where patient_id = 'SYNTHETIC-003'")) >= {
        (f"main/{name}", file_digest(folder / name)) for name in ("SYNTHETIC-003_slide.tif", "areas.geojson")
    }
    add_slides(project, "other", seed=1)
    project.write("features/nuclei_roi.yaml", "extractor: nuclei_roi\nslides: {tissue: non_tumor}")
    project.run("other", ["nuclei_roi"])
    assert Scoring("s", on_request=True).run(project.context(), "other").computed == 2
    tissues = "select distinct tissue from {}.nuclei_roi where cohort = 'other' order by all"
    assert project.rows(tissues.format("features")) == [("non_tumor",)]
    assert project.rows(tissues.format("feature_history")) == [("non_tumor",), ("tumor",)]
    add_slides(project, "bland", seed=2, rois="tumor: 0, non_tumor: 1")
    project.run("bland", ["clinical"])
    with pytest.raises(DefinitionError, match='needs "nuclei_roi" from slides'):
        Scoring("s", on_request=True).run(project.context(), "bland")


def test_a_network_embeds_the_tiles_of_an_roi(project):
    import timm
    import torch

    from tests.features.cnn.test_cnn import save_network

    save_network(project.root / "network")
    rgb = stained(128, 192)
    rgb[:, 128:] = 244
    Image.fromarray(rgb).save(project.root / "a.png")
    project.write("slides.csv", "patient_id,slide,tissue,microns_per_pixel\nP1,a.png,tumor,0.5")
    project.write("cohorts/main.yaml", "slides: slides.csv")
    params = "{weights: network, size: 64, microns_per_pixel: 0.5}"
    project.write("features/deep.yaml", f"extractor: cnn\nslides: {{}}\nparams: {params}")
    project.run()
    network = timm.create_model(
        f"local-dir:{project.root / 'network'}", pretrained=True, num_classes=0
    ).eval()
    tiles = np.float32([rgb[y : y + 64, x : x + 64] / 255 for y in (0, 64) for x in (0, 64)])
    tiles = (tiles - network.pretrained_cfg["mean"]) / network.pretrained_cfg["std"]
    expected = network(torch.tensor(tiles).float().permute(0, 3, 1, 2)).mean(0).tolist()
    [(kind, embedding)] = project.rows("select kind, embedding from embeddings")
    assert (kind, embedding) == ("tumor", pytest.approx(expected, rel=1e-3, abs=1e-6))


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("extractor: nuclei\nregions: liver", '"regions" is for scans'),
        ("extractor: nuclei\nslides: {tissue: liver}", "tissue"),
        ("extractor: radiomics\nslides: {}", "measures scans"),
        ("extractor: nuclei\nparams: {segmenter: nothing}", "nothing"),
    ],
)
def test_a_feature_set_that_cannot_apply_to_slides_is_refused(project, definition, message):
    add_slides(project, patients=1)
    project.write("features/odd.yaml", definition)
    with pytest.raises(DefinitionError, match=message):
        project.run(features=["odd"])


@needs_data
def test_real_labels_come_through_as_scikit_image_measures_them(project):
    tile = DATA / "nuclei/test/TCGA-HC-7209-01A-01-TS1"
    project.write(
        "slides.csv", f"patient_id,slide,microns_per_pixel,nuclei\nP1,{tile}.png,0.25,{tile}_labels.png"
    )
    project.write("cohorts/main.yaml", "slides: slides.csv")
    project.write("features/nuclei.yaml", "extractor: nuclei\nparams: {segmenter: imported}")
    project.run()
    drawn = pl.DataFrame(
        regionprops_table(np.array(Image.open(f"{tile}_labels.png")), properties=("area", "bbox"))
    )
    whole = drawn.filter(pl.col("area") >= 80, pl.col("^bbox.*$").is_between(1, 999))
    count, area = project.rows("select count(*), sum(AreaShape_Area) from features.nuclei")[0]
    assert (count, area) == pytest.approx((whole.height, whole["area"].sum() / 16), rel=0.01)
