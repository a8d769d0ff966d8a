"""The hccdata command."""
