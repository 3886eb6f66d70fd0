"""The student's side: starting an assignment, checking it, debugging it and running its demo."""
