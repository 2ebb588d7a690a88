"""The project folder: cubes, classes, painted labels, recipe and model. It needs no Qt."""
