"""Which bands matter, and searches for fewer of them."""
