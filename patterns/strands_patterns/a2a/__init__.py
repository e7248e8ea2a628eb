"""A2A: an agent runs as a service, and another agent calls it over HTTP."""
