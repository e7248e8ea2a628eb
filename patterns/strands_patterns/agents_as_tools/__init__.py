"""Agents as tools: a lead agent calls sub-agents as it would call any tool."""
