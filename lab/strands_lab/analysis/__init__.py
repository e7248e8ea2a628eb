"""What the runs say: cost, the verdict, who saw what, grids, choose and baselines."""
