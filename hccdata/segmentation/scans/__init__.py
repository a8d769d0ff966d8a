"""Liver and lesions from CT or MRI, with the U-Net: into it, out of it, and against manual masks."""

ALGORITHM_VERSION = 2
"""Raise it when the same weights come to give other masks."""
