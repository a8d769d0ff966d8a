"""Measurements of nuclei, and the features of an ROI that summarise them."""
