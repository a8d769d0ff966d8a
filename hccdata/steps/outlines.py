"""Which outlines of a cohort a feature set measures."""

import polars as pl

from hccdata.errors import DefinitionError
from hccdata.segmentation.whole import WHOLE_IMAGE, WHOLE_LIVER, WHOLE_REGIONS
from hccdata.steps.chosen_masks import Chosen
from hccdata.workspace.feature_set import FEWEST_READ_TWICE, PERTURBED, FeatureSet


def outlines_of(chosen: Chosen, definition: FeatureSet, label: str) -> pl.DataFrame:
    """A row per lesion that counts; with no region of a lesion, a row per liver or scan.

    `other_blobs` are the other lesions on its image, where a region needs them.
    """
    regions = set(definition.regions)
    if regions == {WHOLE_IMAGE}:
        return chosen.images
    if regions <= set(WHOLE_REGIONS):
        return _livers(chosen)
    return _lesions(chosen.masks, definition, label)


def _livers(chosen: Chosen) -> pl.DataFrame:
    keys = ["image_id", "reader"]
    lesions = chosen.masks.group_by(keys).agg(other_blobs=pl.col("blob").sort(), other_digests="digest")
    livers = chosen.livers.rename({"blob": "liver_blob", "digest": "liver_digest"})
    return livers.join(lesions, keys, "left", nulls_equal=True, maintain_order="left").with_columns(
        pl.col("other_blobs", "other_digests").fill_null([])
    )


def _lesions(masks: pl.DataFrame, definition: FeatureSet, label: str) -> pl.DataFrame:
    """With the perturbed reader's, which `is_perturbed` marks."""
    others = pl.col("blob").implode().over("image_id", "patient_id", "reader")
    others = others.list.set_difference(pl.concat_list("blob")).list.sort()
    masks = masks.with_columns(
        other_blobs=others
        if {"liver", WHOLE_LIVER} & {*definition.regions}
        else pl.lit([], pl.List(pl.String)),
        is_perturbed=False,
    )
    if definition.lesions == "largest":
        # Judged over all its phases and readers, so that they all describe the same lesion.
        size = pl.col("volume_ml").mean().over("patient_id", "lesion")
        largest = (
            pl.col("lesion").sort_by("size", "lesion", descending=[True, False]).first().over("patient_id")
        )
        masks = masks.with_columns(size=size).filter(pl.col("lesion") == largest).drop("size")
    read_twice = masks.filter(pl.len().over("patient_id", "image_id", "lesion") > 1)["patient_id"].n_unique()
    is_needless = definition.perturbed_reader == "if_needed" and read_twice >= FEWEST_READ_TWICE
    if is_needless or not definition.perturbed_reader:
        return masks
    if PERTURBED in masks["reader"]:
        raise DefinitionError(f'{label}: the cohort already has a reader "{PERTURBED}". Rename that reader.')
    first = masks.sort("reader", maintain_order=True).unique(
        ["patient_id", "image_id", "lesion"], keep="first", maintain_order=True
    )
    return pl.concat([masks, first.with_columns(reader=pl.lit(PERTURBED), is_perturbed=True)])
