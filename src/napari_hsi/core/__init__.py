"""Conventions and plumbing that every other package builds on."""
