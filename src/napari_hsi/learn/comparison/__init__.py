"""Several recipes on identical folds."""
