"""Eigengrade: a grader for NumPy assignments."""
