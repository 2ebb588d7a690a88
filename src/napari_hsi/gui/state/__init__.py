"""What the docks show and do, with no Qt."""
