"""Polygons that were drawn in other programs, and the pixels that they cover."""
