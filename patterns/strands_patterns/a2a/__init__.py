"""A specialist served over A2A, and its caller."""
