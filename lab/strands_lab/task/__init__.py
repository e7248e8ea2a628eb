"""Everything to do with a user's task file.

`reading` parses the file, `simulation` runs its examples offline and judges each run, and `writing`
generates task files and projects.
"""
