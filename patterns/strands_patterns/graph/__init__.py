"""Conditional edges, a bounded cycle and plain-Python nodes."""
