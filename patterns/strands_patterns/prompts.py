"""Builds an agent's system prompt. `strands-patterns new` copies this into a project."""


def prompt_of(*parts: str) -> str:
    """Join the parts of a system prompt, leaving out any that is empty or repeated."""
    return "\n".join(dict.fromkeys(part.strip() for part in parts if part.strip()))
