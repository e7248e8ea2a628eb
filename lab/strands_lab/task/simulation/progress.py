"""Tracks an offline agent's progress: which steps are assigned to it, and which are done."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, takewhile

from strands_team.rules.reminders import ASK_TO_FIX, WITH_THE_IDS
from strands_team.stop_reasons import SAY_SOMETHING
from strands_testkit.model.request import Request, ToolUse
from strands_testkit.sdk.wording import GRAPH_TASK, path_in

from ..reading.steps import ExampleTurn, Step, are_parallel, key_of
from ..reading.values import leaves
from . import phrases
from .assignment import AgentKind, Assignment
from .offered_tools import calls_a_sub_agent
from .script import Script, written_in


class Progress:
    def __init__(self, script: Script, request: Request, assignment: Assignment) -> None:
        self.script, self.example = script, script.example
        self.request, self.assignment = request, assignment
        self.roles, self.turn, self.asked_steps = (
            assignment.roles,
            assignment.turn,
            assignment.asked_steps,
        )
        self.is_in_swarm = assignment.kind is AgentKind.MEMBER
        self.is_one_of_several = assignment.kind in (AgentKind.SUB_AGENT, AgentKind.NODE)
        self._start, self._inputs = assignment.start, assignment.inputs
        self._steps = self.turn.steps if self.turn else []

    @cached_property
    def recent(self) -> list[ToolUse]:
        """Return the agent's tool calls since it was given this work."""
        return Request("", self.request.messages[self._start :]).results()

    @cached_property
    def job(self) -> list[Step]:
        """Return the steps that the agent must take itself or delegate."""
        if self.is_in_swarm:
            return [step for run in self._runs_left() for step in run]
        if self.assignment.only is not None:
            return self.assignment.only
        if self.asked_steps and self._last_input == self._start:
            return self.asked_steps
        if not self.is_one_of_several:
            return self._steps
        earlier = Request("", self.request.messages[self._start : self._last_input])
        over = self.reported | self._taken(self._steps, earlier).keys()
        own = [step for step in self._steps if step.role in self.roles and step not in over]
        later = (s for s in self._steps if own and s.batch >= own[0].batch and s not in over)
        others = (step for step in later if not are_parallel(step.lane, own[0].lane))
        end = next(
            (step.batch for step in others if not (step.is_implicit or step.role in self.roles)),
            len(self._steps),
        )
        now = {step for step in own if step.batch <= end} | over
        return [s for s in own if s in now or (s.is_look_up and now.issuperset(s.after))]

    @cached_property
    def taken(self) -> dict[Step, ToolUse | None]:
        """Return the steps of its job that the agent has taken itself, each with its call."""
        since = self._last_input if self.is_one_of_several else self._start
        steps = [step for step in self.job if self._is_given or step not in self.reported]
        return self._taken(steps, Request("", self.request.messages[since:]))

    @property
    def _is_given(self) -> bool:
        """Return whether the job was stated, and not inferred from other agents' reports."""
        return bool(self.asked_steps) or self.assignment.only is not None

    @cached_property
    def taken_earlier(self) -> list[Step]:
        """Return the steps of the agent's earlier visits in this turn, if it kept that history."""
        earlier = Request("", self.request.messages[self._start : self._last_input])
        if not (earlier.messages and self.is_one_of_several):
            return []
        return list(self._taken([step for step in self._steps if step.role in self.roles], earlier))

    @cached_property
    def left(self) -> list[Step]:
        """Return the steps still to do.

        A sub-agent that answered is assumed to have done its task.
        """
        asked = (step for use in self.recent if use.ok for step in self.asked_in(use))
        over = {*self.taken, *asked, *(() if self.is_one_of_several else self.reported)}
        return [step for step in self.job if step not in over]

    @cached_property
    def reported(self) -> set[Step]:
        """Return the steps that other agents reported, and those that had to come before them."""
        steps: set[Step] = set()
        for text in () if self.is_in_swarm else self._received:
            named = self.example.steps_named(phrases.parse(text).done)
            steps |= {step for step in named if self.turn and step.turn == self.turn.number}
            for same in written_in(text, self._steps):
                steps |= self._next_of(same, steps)
        ordered = (step for step in steps if not (step.is_look_up or step.is_implicit))
        if not (last := max(ordered, key=lambda step: step.batch, default=None)):
            return steps
        before = (step for step in self._steps if step.batch < last.batch)
        return steps | {step for step in before if not are_parallel(step.lane, last.lane)}

    @cached_property
    def gave_up(self) -> list[str]:
        """Return the things that other agents have said, in this turn, that they are missing."""
        news = () if self.is_in_swarm else self._received
        return [lack for text in news for lack in phrases.parse(text).lacks]

    @cached_property
    def failures(self) -> Counter[str]:
        """Count the failed calls, both by key and by tool name."""
        failed = [use for use in self.recent if not use.ok]
        return Counter(k for use in failed for k in (use.name, key_of(use.name, use.arguments)))

    def asked_in(self, use: ToolUse) -> list[Step]:
        if not calls_a_sub_agent(self.example.team, use):
            return []
        tasks = (leaf for _, leaf in leaves(use.arguments) if isinstance(leaf, str))
        asked = (step for task in tasks for step in self.script.asked_in(task))
        own = self.request.tools  # An agent never delegates a step that it has the tool for.
        return list(takewhile(lambda step: not (step.call and step.call.tool in own), asked))

    @cached_property
    def _received(self) -> list[str]:
        """Return the texts that the agent has received since the user's last message."""
        message = self.turn.message if self.turn else ""
        texts = [text for _, text in self._inputs]
        ours = [text.rpartition(message)[2] if text.count(message) else text for text in texts[:1]]
        asked = (use for use in self.recent if calls_a_sub_agent(self.example.team, use))
        answers = (use.result or "" for use in asked if use.ok)
        is_history = texts and any(t.message in texts[0] for t in self._turns_before)
        return [*(ours if is_history else texts[:1]), *texts[1:], *answers]

    @property
    def _turns_before(self) -> list[ExampleTurn]:
        return self.example.turns[: self.turn.number] if self.turn else []

    @cached_property
    def _last_input(self) -> int:
        """Return the index of the last message that brought work, and was not just a reminder."""
        for index, text in reversed(self._inputs):
            is_reminder = self.request.output_tool and not text.startswith(GRAPH_TASK)
            is_reminder = is_reminder or text.endswith((WITH_THE_IDS, ASK_TO_FIX, SAY_SOMETHING))
            if index <= self._start or not is_reminder or written_in(text, self._steps):
                return max(index, self._start)
        return self._start

    def _next_of(self, same: list[Step], known: set[Step]) -> set[Step]:
        """Return the first step with this text that is not known yet.

        A repeat of the text counts as a later step only once the agent has done its own work in
        between.
        """
        for step in (step for step in same if step not in known):
            between = (s for s in self._steps if same[0].number < s.number < step.number)
            own = {s for s in between if s.role in self.roles and self.is_one_of_several}
            is_new = own <= known | set(self.taken_earlier)
            return {*(step.report.steps if step.report else [step])} if is_new else set()
        return set()

    def _runs_left(self) -> list[list[Step]]:
        """Return the runs of steps still to do in a Swarm.

        The Swarm lists the members that have run, and each is assumed to have done its part if that
        part was next.
        """
        runs = runs_of(self._steps)
        for name in path_in(self.request.prompt):
            runs = runs[1:] if runs and runs[0][0].role == name else runs
        return runs

    def _taken(self, steps: Sequence[Step], part: Request) -> dict[Step, ToolUse | None]:
        taken: dict[Step, ToolUse | None] = {}
        left: dict[str, list[Step]] = {}
        for step in steps:
            left.setdefault(step.call.tool if step.call else "", []).append(step)
        made: set[str] = set()
        for use in (use for use in part.results() if left.get(use.name)):
            key, open_ones = key_of(use.name, use.arguments), left[use.name]
            same = next(
                (s for s in open_ones if s.call and s.call.arguments == use.arguments), None
            )
            found = same or (None if key in made else open_ones[0])
            is_meant = same and same.call and (same.call.is_refused or same.call.text == use.result)
            if found and (use.ok or is_meant):
                taken[found] = use
                open_ones.remove(found)
                made.add(key)
        own = (b for m in part.messages if m["role"] == "assistant" for b in m["content"])
        text = "\n".join(block["text"] for block in own if "text" in block)
        for step in (step for step in left.get("", ()) if step.text and step.text in text):
            taken[step], text = None, text.replace(step.text, "", 1)
        return taken


def runs_of(steps: Sequence[Step]) -> list[list[Step]]:
    """Group the steps into runs by one role, in an order that one agent at a time can follow."""
    first: dict[tuple[object, str], int] = {}
    for step in steps:
        first.setdefault((step.lane or step.batch, step.role), step.number)
    in_turn = sorted(steps, key=lambda step: first[step.lane or step.batch, step.role])
    return [list(run) for _, run in groupby(in_turn, key=lambda step: step.role)]
