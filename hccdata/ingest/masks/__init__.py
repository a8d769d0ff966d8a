"""Readers of masks, one per format."""
