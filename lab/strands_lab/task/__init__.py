"""A user's own task: reading its file, playing it in each pattern, and writing code for it."""
