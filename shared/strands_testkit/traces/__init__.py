"""The record of a run, the assertions on it, and recordings."""
