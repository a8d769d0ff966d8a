"""Training sets, splits, selection, learners and scoring."""
