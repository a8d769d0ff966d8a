"""Slides, their annotations, and the ROIs on them."""
