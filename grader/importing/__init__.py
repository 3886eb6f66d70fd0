"""An instructor's notebook, or a module with its tests, becomes an assignment's files."""
