"""Runs one pattern on one job: models, limits, metrics, faults and storage."""
