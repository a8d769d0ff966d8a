"""Volumes, masks and their geometry."""
