"""The `strands-patterns` command, which compares the patterns and profiles recorded runs."""
