"""What each asset does: read snapshots, call the layers below, commit."""
