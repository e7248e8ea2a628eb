"""One request, several systems: sequential work with side effects and an approval."""
