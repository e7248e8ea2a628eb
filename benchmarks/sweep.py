"""The CPU time of a fault sweep, against the same number of clean runs.

Each scenario's sample is swept in one agent and in the Graph, with the rules off and on.
"""

import time

from targets import figure, finish, target

from strands_lab.catalog import PATTERNS, Settings
from strands_lab.engine.inputs import load_all
from strands_lab.engine.quiet import silence_the_sdk
from strands_lab.engine.runner import execute
from strands_lab.engine.sweep import batches

silence_the_sdk()
for job in load_all(None, [], PATTERNS):
    clean = total = 0.0
    for batch in (b for name in ("single", "graph") for b in batches(job, name, Settings(), None)):
        execute(job, batch.pattern, batch.settings)  # Does the imports.
        total -= time.process_time()
        for _ in batch.runs():  # One clean run after each faulty one.
            clean -= time.process_time()
            execute(job, batch.pattern, batch.settings)
            clean += time.process_time()
        total += time.process_time()
    what, ratio = f"{job.scenario}, sweep / clean runs", (total - clean) / clean
    if job.scenario == "article":  # A fault in its review loop makes the run itself longer.
        figure(what, ratio)
    else:
        target(what, ratio, at_most=1.5)
finish()
