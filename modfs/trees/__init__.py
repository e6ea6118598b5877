"""Copying, moving and removing files and whole trees, within a store or between two."""
