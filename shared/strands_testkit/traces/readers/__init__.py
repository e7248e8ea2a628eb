"""Loads saved runs. Each format has a small reader, and all of them produce a `LoadedRun`."""
