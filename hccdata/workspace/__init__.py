"""The files that users write, as validated models."""
