"""Reads runs from elsewhere: one small reader for each format, into one shape."""
