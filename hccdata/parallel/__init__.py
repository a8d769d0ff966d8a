"""The fan-out over patients and folds."""
