"""An on-call assistant: a conversation with heavy logs, a secret and an approval."""
