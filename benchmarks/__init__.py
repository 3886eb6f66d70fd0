"""Measurements of Eigengrade on Linux. Run `python -m benchmarks --help` in a checkout."""
