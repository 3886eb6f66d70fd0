"""Prove a mistake by repairing it: the smallest edits that make the student's own code pass."""
