"""Dagster definitions, generated from a workspace's files."""
