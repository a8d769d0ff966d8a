"""How well found nuclei agree with outlined ones."""

import numpy as np
from scipy.sparse import coo_array


def agreement(outlined: np.ndarray, found: np.ndarray) -> dict[str, float]:
    """Dice over pixels, Kumar's aggregated Jaccard index (AJI), and F1 over nuclei that overlap by more than half."""
    if not (outlined.any() and found.any()):
        return dict.fromkeys(("dice", "aji", "f1"), float(outlined.any() == found.any()))
    outlined_areas, found_areas = (np.bincount(labels[labels > 0]) for labels in (outlined, found))
    both = (outlined > 0) & (found > 0)
    pairs = coo_array(
        (np.ones(both.sum()), (outlined[both], found[both])), (len(outlined_areas), len(found_areas))
    )
    pairs.sum_duplicates()
    (ours, theirs), shared = pairs.coords, pairs.data
    jaccard = shared / (outlined_areas[ours] + found_areas[theirs] - shared)
    by_jaccard = np.argsort(-jaccard, kind="stable")
    best = by_jaccard[np.unique(ours[by_jaccard], return_index=True)[1]]
    # A found nucleus counts once for each outline whose best match it is, and once if it is nobody's.
    uses = np.maximum(np.bincount(theirs[best], minlength=len(found_areas)), 1)
    union = outlined_areas.sum() + uses @ found_areas - shared[best].sum()
    return {
        "dice": float(2 * shared.sum() / (outlined_areas.sum() + found_areas.sum())),
        "aji": float(shared[best].sum() / union),
        "f1": float(
            2 * (jaccard > 0.5).sum() / (np.count_nonzero(outlined_areas) + np.count_nonzero(found_areas))
        ),
    }
