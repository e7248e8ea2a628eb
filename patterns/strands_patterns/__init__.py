"""The same jobs, wired in six ways with the Strands Agents SDK."""
