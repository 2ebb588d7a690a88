"""A row of traits for each object of a cube."""
