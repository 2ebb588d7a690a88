"""Extracting samples, training, validation, tuning and band selection."""
