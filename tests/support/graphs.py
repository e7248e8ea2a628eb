"""Seeded random Graphs with branches, joins, a loop and a router, and who should run in each."""

import random
from collections import Counter
from dataclasses import dataclass

from strands_patterns import Role
from strands_patterns.graph.plan import Plan

from .scripts import Scripts, route

ITERATIONS = 2


@dataclass
class RandomGraph:
    roles: list[Role]
    route: list[str]
    loop: tuple[str, ...]
    """Its first role and its last, if there is one."""
    runs: Counter

    def scripts(self):
        """A role's words are its name and the number of its run."""
        said = {role.name: [f"<{role.name} {n}>" for n in range(1, 9)] for role in self.roles}
        return Scripts(router=[route(*self.route)], **said)

    def last_inputs(self, name):
        needs = next(role.needs for role in self.roles if role.name == name)
        runs = self.runs.copy()
        if self.loop and name == self.loop[0]:  # The loop's last run comes after it.
            runs[self.loop[1]] -= 1
        return {f"<{need} {runs[need]}>" for need in needs if runs[need] > 0}


def random_graph(seed):
    rng, names = random.Random(seed), [f"r{n}" for n in range(7)]
    needs = {name: [n for n in names[:at] if rng.random() < 0.35] for at, name in enumerate(names)}
    holds = {name: rng.choice([None, None, True, False]) for name in names} | {"r0": None}
    when = {n: None if holds[n] is None else lambda _, n=n: holds[n] for n in names}
    loop = tuple(names[(at := rng.randrange(1, 5)) : at + 2]) if seed % 3 == 0 else ()
    if loop:
        head, tail = loop
        needs[tail], holds[head], holds[tail], when[tail] = [head], None, None, None
        when[head] = lambda reports: reports[tail] != f"<{tail} {ITERATIONS}>"
    back = {loop[0]: [loop[1]]} if loop else {}
    roles = [Role(n, "Work.", needs=needs[n] + back.get(n, []), when=when[n]) for n in names]
    named = set(names)
    if seed % 2:
        named = {name for name in names if rng.random() < 0.6} | {"r0", *loop}
        requirements = Plan(roles, routes=True).requirements
        while unmet := [one for one in requirements if not one.is_met_by(named)]:
            named.add(rng.choice(unmet[0].one_of))
    runs = Counter()
    for name in (name for name in names if name in named and holds[name] is not False):
        parents = [need for need in needs[name] if need in named]
        if not parents or any(runs[parent] for parent in parents):
            runs[name] = ITERATIONS if name in loop else 1
    return RandomGraph(roles, sorted(named) if seed % 2 else [], loop, runs)
