"""Checking results: overlays, figures and reports."""
