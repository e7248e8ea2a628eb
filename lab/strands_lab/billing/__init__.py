"""How providers count tokens, cache prompts and charge for them."""
