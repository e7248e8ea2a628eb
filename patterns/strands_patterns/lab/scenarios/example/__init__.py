"""A task that is given as roles and one good run, and the offline model that follows it."""
