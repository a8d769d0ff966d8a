"""Looks at a heap of files and drafts the cohort file that describes them."""
