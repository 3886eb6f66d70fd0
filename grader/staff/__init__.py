"""A class's output folder: stored results, late policy and overrides."""
