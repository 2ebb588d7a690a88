"""A model on a whole experiment: runs that resume, and what they leave behind."""
