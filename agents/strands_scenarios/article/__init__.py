"""The article task: research, write, review and publish. It is defined wholly by task.py."""
