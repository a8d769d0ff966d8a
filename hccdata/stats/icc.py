"""Agreement between readers."""

import numpy as np


def icc(ratings: np.ndarray) -> np.ndarray:
    """Shrout and Fleiss's ICC(2,1), absolute agreement of single ratings, for every feature at once.

    `ratings` is subjects x readers x features. A subject with a gap in a feature is left out of that
    feature. NaN for a feature that does not vary, or has fewer than two subjects.
    """
    complete = np.isfinite(ratings).all(axis=1, keepdims=True)
    subjects, readers = complete.sum(axis=0)[0], ratings.shape[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        # Counting from one of the ratings makes a constant feature exactly 0, whatever rounding would do.
        values = np.where(complete, ratings - np.where(complete, ratings, np.inf).min(axis=(0, 1)), 0)
        centred = np.where(complete, values - values.sum(axis=(0, 1)) / (subjects * readers), 0)
        of_subjects = readers * (centred.mean(axis=1) ** 2).sum(axis=0)
        of_readers = (centred.sum(axis=0) ** 2).sum(axis=0) / subjects
        error = ((centred**2).sum(axis=(0, 1)) - of_subjects - of_readers) / ((subjects - 1) * (readers - 1))
        between_subjects, between_readers = of_subjects / (subjects - 1), of_readers / (readers - 1)
        total = between_subjects + (readers - 1) * error + readers * (between_readers - error) / subjects
        return np.where(subjects > 1, (between_subjects - error) / total, np.nan)
