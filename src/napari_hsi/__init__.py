"""From raw hyperspectral scans of plants and food to validated class maps."""
