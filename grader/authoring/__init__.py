"""Making assignments, and proving their checks fair."""
