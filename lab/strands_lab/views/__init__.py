"""Results as text, Markdown and HTML. Nothing is measured here."""
