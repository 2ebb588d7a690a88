"""Fitted models: their predictors, their file, and their use on cubes and tables."""
