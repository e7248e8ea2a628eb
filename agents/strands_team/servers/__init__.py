"""Three ways to serve a `send`. Each needs its extra: `a2a`, `ag-ui` or `agentcore`."""
