"""The offline team that follows an example, and the judge of a run."""
