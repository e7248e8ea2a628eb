"""Records each step of a message, or replays it from the journal.

A step runs "live" when it really calls the model or the tool. A recorded step is "lost" when the
replay has gone another way and will not reach it, for example after a change of code.
"""
