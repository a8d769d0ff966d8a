"""Simulated patients, whose risk of recurrence is known by construction."""

import numpy as np
import polars as pl

# Hazard ratios of recurrence per standard deviation. The first is visible only in the images.
HETEROGENEITY_HAZARD_RATIO = 3.0
LOG_AFP_HAZARD_RATIO = 1.4
MEDIAN_MONTHS_TO_RECURRENCE = 26.0


def simulate(count: int, random: np.random.Generator) -> pl.DataFrame:
    """Clinical values and outcomes, with the hidden `heterogeneity` and the true `log_hazard`."""
    heterogeneity, afp = random.standard_normal((2, count))
    log_hazard = np.log(HETEROGENEITY_HAZARD_RATIO) * heterogeneity + np.log(LOG_AFP_HAZARD_RATIO) * afp
    recurrence = random.exponential(MEDIAN_MONTHS_TO_RECURRENCE / np.log(2) / np.exp(log_hazard))
    follow_up = random.uniform(12, 96, count)
    return pl.DataFrame(
        {
            "patient_id": [f"SYNTHETIC-{number:03}" for number in range(1, count + 1)],
            "age": random.normal(61, 10, count).clip(30, 88).round(),
            "sex": random.choice(["male", "female"], count, p=[0.8, 0.2]),
            "afp": np.exp(3.5 + 1.8 * afp).round(1) + 1,
            "albumin": random.normal(40, 4.5, count).round(1),
            "bilirubin": np.exp(random.normal(2.6, 0.4, count)).round(1),
            "tumor_size": random.uniform(22, 44, count).round(),
            "rfs_months": np.minimum(recurrence, follow_up).round(1) + 0.1,
            "recurred": (recurrence <= follow_up).astype(int),
            "ggt": np.exp(random.normal(3.9, 0.6, count)).round(),
            "heterogeneity": heterogeneity,
            "log_hazard": log_hazard,
        }
    )
