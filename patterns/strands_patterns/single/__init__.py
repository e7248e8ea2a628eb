"""The baseline: one agent with all the tools."""
