"""Editions of a course: for students, for nbgrader and for Gradescope."""
