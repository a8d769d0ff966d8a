# Copied into each workspace's dagster_home/, where it can be edited.

telemetry:
  enabled: false
nux:
  enabled: false

# Libraries print file names, and file names hold patient ids, so raw output is not kept.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# Each step fans out over all cores, so more runs at once would only queue for them.
concurrency:
  runs:
    max_concurrent_runs: 2

run_monitoring:
  enabled: true
  cancel_timeout_seconds: 60
  free_slots_after_run_end_seconds: 60
