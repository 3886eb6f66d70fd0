"""From a script or notebook to the definitions that the graded functions need."""
