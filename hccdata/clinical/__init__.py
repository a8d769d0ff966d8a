"""Clinical variables and outcomes."""
