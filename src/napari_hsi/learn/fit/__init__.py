"""Libraries fit; these modules keep the result as plain arrays."""
