"""What is written for the user: a draft of a task file, and a project."""
