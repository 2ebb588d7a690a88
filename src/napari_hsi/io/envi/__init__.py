"""ENVI files: headers, cubes, grids and spectral libraries."""
