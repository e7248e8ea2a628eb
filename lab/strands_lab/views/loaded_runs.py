"""Shows the runs that `view` has loaded from a file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from strands_testkit import Trace
from strands_testkit.model.request import tokens_in
from strands_testkit.traces.calls import UNLISTED, UNNAMED

from ..analysis.sightings import Sightings
from .terminal import say, say_table


@dataclass(frozen=True)
class LoadedRun:
    number: int
    trace: Trace
    sightings: Sightings

    @property
    def title(self) -> str:
        return f"run {self.number} ({self.trace.name})"

    @property
    def gaps(self) -> list[str]:
        return list(self.trace._gaps.values())

    @property
    def failure(self) -> str | None:
        return self.sightings.record.failure or None

    @property
    def remark(self) -> str:
        if self.gaps:
            return f"An agent may have seen more than is shown, because {self.gaps[0]}."
        for agent, why in self.trace._unseen.items():
            who = "A helper" if agent == UNLISTED else f"The {agent}"
            return f"{who} may have seen more than is shown, because {why}."
        is_mixed = len(self.trace._agents_by_name.get(UNNAMED, ())) > 1
        return (
            "Several unnamed agents are shown as one. Give each a name, with Agent(name=...)."
            if is_mixed
            else ""
        )

    @property
    def totals(self) -> dict[str, int]:
        """The run's calls and tokens. Tokens are estimated for a call that has no counts."""
        replies = [(call, call.reply) for call in self.sightings.calls if call.reply]
        return {
            "model_calls": len(replies),
            "input_tokens": sum(call.size for call, _ in replies),
            "output_tokens": sum(r.output_tokens or tokens_in(r.content) for _, r in replies),
            "estimated_calls": sum(not call.input_tokens for call, _ in replies),
        }

    def who_saw_each_text(self) -> Iterator[tuple[str, str]]:
        """Yield each `--find` text with each agent that saw it, or with a note if none did."""
        for text, cells in self.sightings.seen.items():
            agents = [agent for agent, cell in cells.items() if cell != "no"]
            nobody = "(cannot tell)" if self.gaps or self.trace._unseen else "(nobody)"
            yield from ((text, agent) for agent in agents or [nobody])


def show_totals(runs: int, totals: Mapping[str, int]) -> None:
    figures = "{model_calls:,} model call(s), {input_tokens:,} tokens in and {output_tokens:,} out."
    guessed = totals["estimated_calls"]
    remark = f" {guessed:,} call(s) had no token counts, so their tokens are estimated." * bool(
        guessed
    )
    say(f"In all{f' {runs:,} runs' * (runs > 1)}: {figures.format_map(totals)}{remark}")


def show_runs(runs: Sequence[LoadedRun], total: int, saw: Mapping[tuple[str, str], int]) -> None:
    rows = [["run", "id", "agents", "calls", "input", "peak"]]
    for run in runs:
        sizes = [call.size for call in run.sightings.calls]
        figures = (f"{figure:,}" for figure in (len(sizes), sum(sizes), max(sizes, default=0)))
        rows.append(
            [str(run.number), run.trace.name[:16], ", ".join(run.sightings.agents), *figures]
        )
    say_table(rows)
    if saw:
        say()
        counts = ([text, agent, f"{count:,}"] for (text, agent), count in sorted(saw.items()))
        say_table([["text", "seen by", f"in runs, of {total:,}"], *counts])
    say()
    say("--run N shows one run.", "dim")
