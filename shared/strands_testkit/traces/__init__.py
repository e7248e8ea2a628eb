"""Traces of a run, the assertions on them, and recordings that can be replayed."""
