"""The automatic recipe."""
