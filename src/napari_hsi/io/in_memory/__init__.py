"""Cubes and tables from arrays and DataFrames that a program already holds."""
