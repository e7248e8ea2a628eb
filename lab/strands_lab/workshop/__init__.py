"""The workshop: checking its exercises, and rendering its slides and handout."""
