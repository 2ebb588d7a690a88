"""Simulated and real sample data."""
