"""One run, and what its agents were shown."""

import json

from strands_testkit.model.request import texts_of, to_json
from strands_testkit.traces.calls import ModelCall
from strands_testkit.traces.invocations import described

from ..analysis.sightings import IF_REPEATED, NEVER, Sightings
from ..analysis.summary import FIGURES, Json
from ..engine.job import Job
from .terminal import say, say_table

WHO_SAW_LEGEND = (
    f"yes: the agent saw the fact in this run. {IF_REPEATED}: it would see the fact if other "
    f"agents repeated it, now or in a later turn. {NEVER}: no message in this pattern can carry "
    "the fact to it. no: it did not see the fact in this run, and we cannot tell whether it "
    "could."
)
TASK_LEGEND = (
    "in the task: the sender did not say the fact, but it is in the task that a Swarm or Graph "
    "sends to each agent."
)
HOP_LEGEND = (
    "left out: the sender knew the fact, and passes it on only with --hand-over everything. "
    "dropped: the fact is not passed on even then."
)


def show_run(run: Json, job: Job) -> None:
    verdict = {True: ", correct", False: ", not correct", None: ""}[run["correct"]]
    say(f"{run['pattern']} on {run['scenario']}: {run['status']}{verdict}", "bold")
    if result := run["result"]:
        for part in job.results.shown(result) or (
            []
            if job.results.produced(result)
            else [json.dumps(result, indent=2, ensure_ascii=False)]
        ):
            if isinstance(part, str):
                say(part)
            else:
                say()
                say_table(part)
                say()
    if "pending" in run:
        say(job.results.question(run["pending"]))
    if run.get("why") not in (None, run.get("error")):
        say(run["why"])
    if len(run.get("turns", ())) > 1:
        names = "calls", "input", "output", "peak", "cost", "seconds"
        rows = [
            [str(t["turn"]), *(FIGURES[n].form.format(FIGURES[n].of(t)) for n in names)]
            for t in run["turns"]
        ]
        say()
        say_table([["turn", *names], *rows])
    values = {name: figure.of(run) for name, figure in FIGURES.items()}
    say()
    say(
        ", ".join(f"{n} {FIGURES[n].form.format(v)}" for n, v in values.items() if v is not None),
        "dim",
    )


def matrix_table(sightings: Sightings) -> list[list[str]]:
    rows = [[fact, *cells.values()] for fact, cells in sightings.matrix().items()]
    return [["fact", *sightings.agents], *rows] if rows else []


def hops_table(sightings: Sightings) -> list[list[str]]:
    hops = sightings.hops()
    if not sightings.facts:
        return [["hand-off"], *([f"{hop.sender} > {hop.receiver}"] for hop in hops)] if hops else []
    columns = {
        "carried": [[f for f in hop.carried if f not in hop.in_the_task] for hop in hops],
        "in the task": [hop.in_the_task for hop in hops],
        # Only a second run, in which agents pass on everything, shows what cannot get through.
        "dropped" if sightings.other else "not passed on": [hop.dropped for hop in hops],
        "left out": [hop.left_out for hop in hops],
    }
    for name in ("in the task", "left out"):
        if not any(columns[name]):
            del columns[name]
    rows = [
        [f"{hop.sender} > {hop.receiver}", *(", ".join(facts) or "-" for facts in cells)]
        for hop, *cells in zip(hops, *columns.values(), strict=True)
    ]
    return [["hand-off", *columns], *rows] if rows else []


def show_context(title: str, sightings: Sightings) -> None:
    say(f"{title}: who saw what", "bold")
    if matrix := matrix_table(sightings):
        say()
        say_table(matrix)
        if sightings.other:
            say(WHO_SAW_LEGEND, "dim")
    if hops := hops_table(sightings):
        say()
        say_table(hops)
        if "in the task" in hops[0]:
            say(TASK_LEGEND, "dim")
        if "left out" in hops[0]:
            say(HOP_LEGEND, "dim")
    say()
    calls = enumerate(sightings.calls, 1)
    rows = [[str(n), c.agent, str(c.depth), f"{c.size:,}", reply_summary(c)] for n, c in calls]
    say_table([["call", "agent", "depth", "input", "reply"], *rows])
    say()
    say("--call N prints a request in full, and --full prints them all.", "dim")


def reply_summary(call: ModelCall) -> str:
    if call.error:
        return "overflow" if call.overflowed else described(call.error).partition(":")[0]
    names = [use.name for use in call.tool_uses]
    counts = {name: names.count(name) for name in names}
    return ", ".join(name + (f" x{n}" if n > 1 else "") for name, n in counts.items()) or "text"


def show_call(number: int, call: ModelCall) -> None:
    request = call.request
    say(f"Call {number}: {call.agent}, {call.size:,} tokens in", "bold")
    sections = [("system", request.system_prompt)]
    sections += [("tool", json.dumps(spec, ensure_ascii=False)) for spec in request.tool_specs]
    sections += [(m["role"], "\n".join(texts_of(m["content"]))) for m in request.messages]
    reply = described(call.error) if call.error else ""
    reply += "\n".join(texts_of(call.reply.content if call.reply else ()))
    for label, text in [*sections, ("reply", reply)]:
        say(f"--- {label}", "cyan")
        say(text, wrap=False)
    say()


def context_json(sightings: Sightings, calls: list[ModelCall]) -> Json:
    def entry(call: ModelCall) -> Json:
        request = call.request
        return {
            "agent": call.agent,
            "system_prompt": request.system_prompt,
            "messages": request.messages,
            "tools": request.tools,
            "tool_specs": request.tool_specs,
            "reply": {"role": "assistant", "content": call.reply.content} if call.reply else None,
            "depth": call.depth,
            "input_tokens": call.size,
            **({"error": described(call.error)} if call.error else {}),
        }

    whole: Json = {"calls": list(map(entry, calls)), "seen": sightings.seen}
    whole["hops"] = [vars(hop) for hop in sightings.hops()]
    if sightings.other:
        whole["exposure"] = sightings.matrix()
    return dict(json.loads(to_json(whole)))
