"""Searching for the parameters of a classifier."""
