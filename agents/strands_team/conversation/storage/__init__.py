"""How a conversation is stored, and how earlier formats are read."""
