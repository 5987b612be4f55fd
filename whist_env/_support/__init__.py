"""Plumbing with no Whist in it: files, argument checks, optional extras, imports by name and processes."""
