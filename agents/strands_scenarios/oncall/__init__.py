"""The on-call task: a conversation with large logs, a secret, and a step that needs approval."""
