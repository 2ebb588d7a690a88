"""From cubes and labels to a table."""
