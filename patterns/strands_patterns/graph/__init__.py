"""Graph: agents are nodes, and conditions in Python decide which edges are taken."""
