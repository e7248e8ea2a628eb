"""Analyses finished runs: their cost, the advice, who saw what, fault grids and baselines."""
