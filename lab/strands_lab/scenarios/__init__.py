"""All that the lab knows of each job. `catalog.SCENARIOS` names these modules."""
