"""Small parts for a wiring, each of which fills one gap in the SDK."""
