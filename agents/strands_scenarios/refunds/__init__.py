"""The refunds task: a sequence of steps with side effects, one of which may need approval."""
