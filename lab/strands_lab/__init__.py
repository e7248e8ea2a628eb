"""What looks at the patterns: the runner, the comparisons and the command line."""
