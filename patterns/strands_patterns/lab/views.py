"""Results as text and Markdown. Nothing is measured here."""

import json
from typing import Any

from strands_testkit.calls import ModelCall
from strands_testkit.request import texts_of, to_json

from . import grid
from .comparison import COLUMNS, COST_NOTE, Comparison
from .runner import Run
from .sightings import Sightings
from .terminal import markdown, markdown_table, say, say_table

Json = dict[str, Any]

_SHORT = {
    "correct": "ok",
    "reported": "rep",
    "silent": "SILENT",
    "harmful": "HARM",
    "runaway": "LOOP",
}


def show_run(run: Json) -> None:
    verdict = {True: ", correct", False: ", not correct", None: ""}[run["correct"]]
    say(f"{run['pattern']} on {run['scenario']}: {run['status']}{verdict}", "bold")
    result = run["result"] or {}
    if run["scenario"] == "events" and result:
        if result["events"]:
            keys = ["start", "title", "venue"]
            say()
            say_table([keys, *([event[key] or "" for key in keys] for event in result["events"])])
            say()
        for skipped in result["skipped"]:
            say(f"Skipped {skipped['source']}: {skipped['reason']}")
    elif run["scenario"] == "refunds" and result:
        for refund in result["refunds"]:
            say(f"Paid {refund['amount']} for order {refund['order']}.")
        for message in result["confirmations"]:
            say(f"Sent to {message['to']}: {message['text']}")
    elif result:
        say(json.dumps(result, indent=2, ensure_ascii=False))
    if "pending" in run:
        say("A refund of {amount} for order {order} needs approval.".format(**run["pending"]))
    say()
    figures = [f"{name} {run['metrics'][key]:,}" for name, key in COLUMNS.items()]
    say(", ".join(figures + ([f"USD {run['cost_usd']:.4f}"] if "cost_usd" in run else [])), "dim")


def show_comparison(comparison: Comparison) -> None:
    say(comparison.title, "bold")
    for table in filter(None, (comparison.table(), comparison.repeats_table())):
        say()
        say_table(table)
    say()
    for line in comparison.verdict():
        say(line)
    say()


def comparison_markdown(comparison: Comparison) -> str:
    tables = map(markdown_table, filter(None, (comparison.table(), comparison.repeats_table())))
    verdict = "\n".join(f"- {markdown(line)}" for line in comparison.verdict())
    return "\n\n".join([f"### {markdown(comparison.title)}", *tables, verdict]) + "\n"


def show_context(run: Run, sightings: Sightings) -> None:
    say(f"{run.pattern} on {run.job.scenario} ({run.job.case}): who saw what", "bold")
    if matrix := sightings.matrix():
        say()
        rows = [[fact, *cells.values()] for fact, cells in matrix.items()]
        say_table([["fact", *sightings.agents], *rows])
        if hops := sightings.hops():
            say()
            rows = [
                [
                    f"{h.sender} > {h.receiver}",
                    ", ".join(h.carried) or "-",
                    ", ".join(h.dropped) or "-",
                ]
                for h in hops
            ]
            say_table([["hop", "carried", "dropped"], *rows])
    say()
    calls = enumerate(sightings.calls, 1)
    rows = [[str(n), c.agent, str(c.depth), f"{c.input_tokens:,}", gist(c)] for n, c in calls]
    say_table([["call", "agent", "depth", "input", "reply"], *rows])
    say()
    say("--call N prints a request in full, and --full prints them all.", "dim")


def gist(call: ModelCall) -> str:
    if not call.reply:
        return type(call.error).__name__
    names = [use.name for use in call.tool_uses]
    counts = {name: names.count(name) for name in names}
    return ", ".join(name + (f" x{n}" if n > 1 else "") for name, n in counts.items()) or "text"


def show_call(number: int, call: ModelCall) -> None:
    request = call.request
    say(f"Call {number}: {call.agent}, {call.input_tokens:,} tokens in", "bold")
    sections = [("system", request.system_prompt)]
    sections += [("tool", json.dumps(spec, ensure_ascii=False)) for spec in request.tool_specs]
    sections += [(m["role"], "\n".join(texts_of(m["content"]))) for m in request.messages]
    reply = "\n".join(texts_of(call.reply.content)) if call.reply else repr(call.error)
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
            "input_tokens": call.input_tokens,
            **({"error": repr(call.error)} if call.error else {}),
        }

    hops = [vars(hop) for hop in sightings.hops()]
    whole = {"calls": list(map(entry, calls)), "seen": sightings.matrix(), "hops": hops}
    return dict(json.loads(to_json(whole)))


def grid_table(table: grid.Grid) -> list[list[str]]:
    def cell(kind: str, pattern: str) -> str:
        rows = table.cell(kind, pattern)
        if not rows or rows[0]["outcome"] == "correct":
            return "correct" if rows else "-"
        return f"{rows[0]['outcome']} {len(rows)}"

    rows = [[kind, *(cell(kind, pattern) for pattern in table.patterns)] for kind in table.kinds]
    return [["fault", *table.patterns], *rows]


def show_grids(rows: list[grid.Row]) -> None:
    for table in grid.grids(rows):
        say(table.title, "bold")
        say()
        heading, *body = grid_table(table)
        short = [[kind, *(_shorter(c) for c in cells)] for kind, *cells in body]
        say_table([[name.replace("agents-as", "as") for name in heading], *short], tight=True)
        say()
        say(table.totals)
        say("One of the worst, alone and with its trace:")
        say(f"  {grid.worst(table.rows)[0]['rerun']}", wrap=False)
        say()
    say(grid.LEGEND, "dim")
    say(", ".join(f"{short} = {word}" for word, short in _SHORT.items()) + ".", "dim")
    say("Give one --pattern and one --fault to list that cell's runs and their commands.", "dim")
    say(grid.NOTE)


def _shorter(cell: str) -> str:
    """So that six patterns fit in 80 columns."""
    for word, short in _SHORT.items():
        cell = cell.replace(word, short)
    return cell


def choice_table(advice: Json) -> list[list[str]]:
    rows = [["pattern", "cost", "peak", "depth", "why"]]
    for entry in advice["ranking"]:
        usage = entry["metrics"] or {}
        values = entry["cost"], usage.get("peak_context_tokens"), usage.get("depth")
        rows.append([entry["pattern"], *(f"{v:,}" if v else "-" for v in values), entry["reason"]])
    return rows


def choice_lines(advice: Json) -> list[str]:
    """The answer, then where it changes."""

    def named(pattern: str | None) -> str:
        return {None: "nothing that fits", "single": "one agent"}.get(pattern, str(pattern))

    winner = advice["winner"]
    first = f"Use {named(winner)}." if winner else "Nothing fits the window. Cut the work smaller."
    changes = [
        f"At {c['items']:,} items the winner changes from {named(c['from'])} to {named(c['to'])}."
        for c in advice["changes"]
    ]
    return [first, *(changes or [f"That holds from 1 to {advice['searched_up_to']:,} items."])]


def show_choice(advice: Json) -> None:
    answer, *changes = choice_lines(advice)
    say(answer, "bold")
    say()
    say_table(choice_table(advice))
    say()
    for line in changes:
        say(line)
    say(COST_NOTE, "dim")
