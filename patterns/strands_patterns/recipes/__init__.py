"""One short file for each step towards production."""
