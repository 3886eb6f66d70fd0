"""Making, proving and releasing assignments."""
