"""Research, write, review and publish: a job that is nothing but a task file."""
