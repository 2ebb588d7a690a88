"""Scores on samples that training has not seen."""
