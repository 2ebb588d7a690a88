"""The description of an analysis: the recipe, its classifiers and the presets."""
