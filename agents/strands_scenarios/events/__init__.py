"""The events task: turn large web pages, which can be read in parallel, into a calendar."""
