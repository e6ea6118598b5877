"""Races modfs against other libraries. Run `python -m benchmarks --help` in a checkout."""
