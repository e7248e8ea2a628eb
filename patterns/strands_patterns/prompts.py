"""Puts an agent's system prompt together. `new` copies it into a project."""


def prompt_of(*parts: str) -> str:
    """Join the parts of a system prompt, less any that is empty or repeated."""
    return "\n".join(dict.fromkeys(part.strip() for part in parts if part.strip()))
