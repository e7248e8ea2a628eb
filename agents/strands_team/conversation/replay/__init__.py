"""Records each step of a message, or answers it from the journal."""
