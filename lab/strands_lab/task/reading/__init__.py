"""Checks a task file, and turns each case into an `Example`: its steps and their dependencies."""
