"""Two cameras as one cube: registration, the join of the spectra, and pairs of files."""
