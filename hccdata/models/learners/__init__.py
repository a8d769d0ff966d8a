"""The learners. Each is a set of parameters that fits a scorer, with defaults for about a hundred patients."""
