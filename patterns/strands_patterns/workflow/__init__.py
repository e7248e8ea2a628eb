"""A fixed DAG that an agent runs as one tool."""
