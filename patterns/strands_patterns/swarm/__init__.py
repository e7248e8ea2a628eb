"""Swarm: the agent at work decides which agent is next."""
