"""Simulated patients, whose risk of recurrence is known by construction."""

import numpy as np
import polars as pl

# Hazard ratios of recurrence per standard deviation. Scans show only heterogeneity, and slides its sum with atypia.
HETEROGENEITY_HAZARD_RATIO = 5.0
ATYPIA_HAZARD_RATIO = 1.8
LOG_AFP_HAZARD_RATIO = 1.4
TRANSPLANT_HAZARD_RATIO = 0.5
MEDIAN_MONTHS_TO_RECURRENCE = 22.0
# Per standard deviation of a trait that shows only in the tumour's border on CT.
BORDER_ODDS_RATIO_OF_MVI = 20.0
HIDDEN = ("heterogeneity", "atypia", "border", "log_hazard")


def simulate(count: int, random: np.random.Generator) -> pl.DataFrame:
    """Clinical values and outcomes, with the `HIDDEN` truth behind them."""
    heterogeneity, atypia, border, afp = random.standard_normal((4, count))
    treatment = random.choice(["transplant", "resection", "ablation"], count)
    log_hazard = (
        np.log(HETEROGENEITY_HAZARD_RATIO) * heterogeneity
        + np.log(ATYPIA_HAZARD_RATIO) * atypia
        + np.log(LOG_AFP_HAZARD_RATIO) * afp
        + np.log(TRANSPLANT_HAZARD_RATIO) * (treatment == "transplant")
    )
    recurrence = random.exponential(MEDIAN_MONTHS_TO_RECURRENCE / np.log(2) / np.exp(log_hazard))
    follow_up = random.uniform(24, 120, count)
    return pl.DataFrame(
        {
            "patient_id": [f"SYNTHETIC-{number:03}" for number in range(1, count + 1)],
            "age": random.normal(61, 10, count).clip(30, 88).round(),
            "sex": random.choice(["male", "female"], count, p=[0.8, 0.2]),
            "afp": np.exp(3.5 + 1.8 * afp).round(1) + 1,
            "albumin": random.normal(40, 4.5, count).round(1),
            "bilirubin": np.exp(random.normal(2.6, 0.4, count)).round(1),
            "ggt": np.exp(random.normal(3.9, 0.6, count)).round(),
            "alt": np.exp(random.normal(3.5, 0.5, count)).round(),
            "ast": np.exp(random.normal(3.6, 0.4, count)).round(),
            "dcp": np.exp(random.normal(4.2, 1.2, count)).round(),
            "hbsag": random.choice(["positive", "negative"], count, p=[0.7, 0.3]),
            "tumor_size": random.uniform(18, 32, count).round(),
            "tumor_count": 1,
            "macrovascular_invasion": "no",
            "extrahepatic_spread": "no",
            "treatment": treatment,
            "grade": random.integers(1, 5, count),
            "mvi": (random.logistic(0.6, 1, count) < np.log(BORDER_ODDS_RATIO_OF_MVI) * border).astype(int),
            "rfs_months": np.minimum(recurrence, follow_up).round(1) + 0.1,
            "recurred": (recurrence <= follow_up).astype(int),
            "heterogeneity": heterogeneity,
            "atypia": atypia,
            "border": border,
            "log_hazard": log_hazard,
        }
    )
