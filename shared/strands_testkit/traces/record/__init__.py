"""Works out who told whom. The diagram, `--watch`, the tables and drafts are views of this record.

The new content of each request is cut into pieces, and each piece is traced to its source. The
pieces are slices of the request itself, so an arrow cannot show text that did not arrive.

A visit is one piece of work that an agent was given, with all its model calls. `visits` groups the
calls into visits. `openings` finds the sources of a visit's first message, and `results` those of
its tool results. `completion` says how each agent, team and turn ended. `recorder` runs these steps
in order, and `outline` runs only the first.
"""
