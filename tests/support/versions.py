from importlib.metadata import version

STRANDS = tuple(map(int, version("strands-agents").split(".")[:2]))
