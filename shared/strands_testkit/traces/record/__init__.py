"""The one record of who told whom. The diagram, `--watch`, the tables and drafts are views of it.

For each request it has the new content, cut into pieces, and the source of each piece. The pieces
are stretches of the request itself, so an arrow cannot show what did not arrive.

`visits` places each call in the run, `openings` and `results` find the sources of its content, and
`endings` says how each agent, team and turn ended. `recorder` takes the calls through them.
`outline` stops at the visits.
"""
