"""Turns each kind of task into jobs. `catalog.SCENARIOS` names these modules."""
