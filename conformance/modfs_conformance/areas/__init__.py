"""The cases: one module for each area of behaviour."""
