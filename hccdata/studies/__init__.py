"""The published studies, as data: a folder per preset with its study.yaml and its feature sets."""
