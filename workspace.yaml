# The code location for Dagster's own tools. It serves the workspace that HCCDATA_WORKSPACE names.
load_from:
  - python_module: hccdata_assets.definitions
