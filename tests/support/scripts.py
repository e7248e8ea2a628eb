"""Scripted models for a pattern's team.py."""

from strands_lab.engine.job import wiring
from strands_testkit import OfflineModel, Trace, output


class Scripts:
    """A script for each agent. Its last step is given again and again."""

    def __init__(self, **scripts):
        self.scripts, self.trace = scripts, Trace()

    def model_for(self, role):
        steps = self.scripts[role]
        return self.trace.wrap(
            role, OfflineModel(lambda _: steps.pop(0) if steps[1:] else steps[0])
        )

    def team(self, pattern, *roles, **more):
        return wiring(pattern, "team").build(roles, self.model_for, **more)

    @property
    def path(self):
        return [made.agent for made in self.trace.calls]


def route(*roles, reply=""):
    return output(roles=list(roles), reply=reply)
