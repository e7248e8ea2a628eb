"""The offline model that follows a task's example, and the judge that checks each run."""
