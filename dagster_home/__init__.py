"""The settings that each workspace's Dagster instance starts from."""
