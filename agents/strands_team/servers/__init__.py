"""Three HTTP servers for an app's `send` or `stream` function.

Each needs its own extra of the strands-team package: `a2a`, `ag-ui` or `agentcore`.
"""
