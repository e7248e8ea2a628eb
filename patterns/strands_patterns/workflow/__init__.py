"""Workflow: an agent runs a fixed set of steps as one tool."""
