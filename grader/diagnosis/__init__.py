"""From wrong answers to their cause."""
