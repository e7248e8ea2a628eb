"""Short files to copy, for storage, memory and scale. docs/recipes.md describes them."""
