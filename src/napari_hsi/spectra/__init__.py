"""What is done to each spectrum: calibration, steps, indices, scaling and features."""
