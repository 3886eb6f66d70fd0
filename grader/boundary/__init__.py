"""How tests and student code, in two processes, use each other's values.

Data is copied exactly, and a mutable value that both sides hold is kept equal. Any other object
stays where it is, and the other side gets a handle to it. `peer.py` is the place to start.
"""
