"""The drawing of each figure; ``qa.figures`` is where users find them."""
