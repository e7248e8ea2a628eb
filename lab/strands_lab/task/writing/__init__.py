"""Generates code for the user: a task file from a real run, proposed rules, and a project."""
