"""An orchestrator calls fresh sub-agents as tools."""
