"""Puts a finding into words: what was seen, what to change, and the Strands code for that."""

import keyword
import re
from dataclasses import dataclass

from strands_testkit.traces.scrubbing import scrubbed
from strands_testkit.traces.watching.lines import cut

from ..analysis.ranking import listed
from ..analysis.summary import Json
from ..profiler.breakdown import LARGE_RESULT, PREVIEW
from ..profiler.changes import Drift, Finding, Findings, Join, Kind
from .terminal import markdown, say

HEADING = "What to change"
OF_A_DRAFT = "What to change in your current app"
NOTHING = "None of the kinds of waste that we look for was found."
MAX_NAMED = 5

_CACHING = """\
from strands.models import BedrockModel, CacheConfig

BedrockModel(..., cache_config=CacheConfig(strategy="auto"))  # Or AnthropicModel."""

_INJECTOR = """\
from strands.vended_plugins.context_injector import ContextInjector

injector = ContextInjector(lambda context: the_text_that_changes(), trigger="everyTurn")
Agent(..., plugins=[injector])"""

_SORTED_TOOLS = "Agent(..., tools=sorted(tools, key=lambda tool: tool.tool_name))"

_SUMMARISING = """\
from strands.context_manager import ContextManager, Offload

when_full = Offload.summarize("*").when(context_utilization="85%", preserve_recent=4)
Agent(..., context_manager=ContextManager(strategies=[when_full], archive=False))"""

_STOP_AFTER_HANDOFF = """\
from strands.hooks import AfterToolsEvent

def stop_after_handoff(event: AfterToolsEvent) -> None:
    reply, results = event.agent.messages[-1], event.message
    uses = [b["toolUse"] for b in reply["content"] if "toolUse" in b]
    ids = {use["toolUseId"] for use in uses if use["name"] == "handoff_to_agent"}
    done = [b["toolResult"] for b in results["content"] if "toolResult" in b]
    if any(r["toolUseId"] in ids and r["status"] == "success" for r in done):
        event.end_turn = "Handed off."

Agent(..., hooks=[stop_after_handoff])"""

_TRUNCATE = f"""\
from strands.context_manager import ContextManager, Offload

cut = Offload.truncate("tool_results", {{"preview_tokens": {PREVIEW}}})
old_and_large = cut.when(block_threshold={LARGE_RESULT}, preserve_recent=1)
Agent(..., context_manager=ContextManager(strategies=[old_and_large]))"""

_DO_NOT_REPEAT = """\
reminder = " Do not repeat a tool call whose result you already have."
Agent(..., system_prompt=system_prompt + reminder)"""


@dataclass(frozen=True)
class FindingText:
    title: str
    seen: str
    advice: str
    change: str
    """Code, in which `...` stands for the arguments that the app has already."""
    limit: str


def worded(finding: Finding, of_calls: int) -> FindingText:
    who = _names(finding.agents)
    title = f"{finding.kind.value}, {who}: saves about {finding.share:.0%}"
    title += ", or nothing after the changes above" if finding.adds_nothing else ""
    some = f"{finding.calls:,} of your {of_calls:,} model calls"
    match finding.kind:
        case Kind.CACHING_OFF:
            seen = (
                f"{some} paid full price to resend the start of an earlier request, "
                f"{finding.tokens:,} tokens in all."
            )
            advice = f"Turn prompt caching on for {who}."
            return FindingText(title, seen, advice, _CACHING, _limits_of_caching(finding))
        case Kind.CACHE_DEFEATED:
            cause, advice, change, limit = _on_drift(finding)
            seen = f"{some} could not use the prompt cache, because {cause}"
            if finding.needs_caching:
                advice = (
                    f"{advice} Also turn prompt caching on. The saving assumes that you do both."
                )
                change = f"{change}\n\n{_CACHING}"
            limit = f"{limit} {_limits_of_caching(finding)}".strip()
            return FindingText(title, seen, advice, change, limit)
        case Kind.CALL_AFTER_HANDOFF:
            seen = (
                f"{some} came after the agent had already handed off. A Swarm does not pass on "
                "what an agent says after that."
            )
            advice = (
                "Give each agent in the Swarm a hook that ends its turn once it has handed off."
            )
            limit = (
                "If your code reads such an agent's final message, it will get the hook's text "
                "instead."
            )
            return FindingText(title, seen, advice, _STOP_AFTER_HANDOFF, limit)
        case Kind.LEAD_REPEATS:
            tool, sub_agent = finding.names
            seen = f"{some} only copied the answer of {sub_agent}, word for word."
            advice = (
                f"Let {sub_agent} answer directly, by changing the line that creates the tool "
                f"{tool}."
            )
            change = f"{_variable(sub_agent)}.as_tool(delegate=True)  # Keep any other arguments."
            limit = (
                f"Every call of that tool then ends the turn, so {who} cannot add anything to "
                "the answer. If the tool is a function that you wrote, replace it with "
                "`as_tool`, whose tool takes a single text argument."
            )
            return FindingText(title, seen, advice, change, limit)
        case Kind.LARGE_RESULT:
            source = f" from {_names(finding.names)}" if finding.names else ""
            size = f", of up to {finding.tokens:,} tokens" if finding.tokens else ""
            seen = f"{some} resent an old, large tool result{source}{size}."
            advice = "Shorten such a result to a preview once the model has read it."
            limit = (
                "A result is shortened as soon as the next tool has returned, which may be "
                "before the agent has replied. If the agent still needs the rest, fetching it "
                "takes another model call. In that case, give the tool to a sub-agent that "
                "reports only what matters."
            )
            return FindingText(title, seen, advice, _TRUNCATE, limit)
        case Kind.RAN_TWICE:
            seen = (
                f"{some} came from running {who} before all the parent nodes had finished. A "
                "Graph starts a node when any one parent finishes, so the node ran again later."
            )
            advice = "Replace the edges into that node with edges that wait for all its parents."
            change = "\n\n".join(map(_waiting_edges, finding.joins))
            limit = (
                "Leave out any parent that does not always run, or the node would never start. "
                "If an edge has a condition already, keep that too."
            )
            return FindingText(title, seen, advice, change, limit)
        case Kind.REPEATED_CALL:
            times = "once" if finding.calls == 1 else f"{finding.calls:,} times"
            seen = (
                f"A call of {_names(finding.names)} was repeated {times} within a turn, with the "
                "same arguments and the same result."
            )
            advice = "Tell the model to use the result that it already has."
            limit = (
                "A real model may ignore this. If a step in between could have changed the "
                "result, the repeated call was reasonable."
            )
            return FindingText(title, seen, advice, _DO_NOT_REPEAT, limit)


def _on_drift(finding: Finding) -> tuple[str, str, str, str]:
    """Return the cause, the advice, its code and its limit."""
    if finding.drift is Drift.SLIDING_WINDOW:
        return (
            "the oldest messages had been dropped. By default, Strands keeps about 40 messages.",
            "Keep the history, and summarise it only when the context window is nearly full.",
            _SUMMARISING,
            "Requests then grow, so in a much longer conversation this can cost more. An agent has "
            "one ContextManager, so put all its strategies in one list.",
        )
    if finding.drift is Drift.TOOL_ORDER:
        advice = "Always list the tools in the same order."
        return "the same tools came in another order.", advice, _SORTED_TOOLS, ""
    example = cut(scrubbed(finding.example), 60).removesuffix(".")
    return (
        f'a part of the system prompt had changed, such as "{example}".',
        "Take that part out of the system prompt, and add it to the newest message instead.",
        _INJECTOR,
        "",
    )


def _limits_of_caching(finding: Finding) -> str:
    limits = []
    if (share := finding.share_with_pauses) is not None:
        then = f"saves {share:.0%}" if share > 0 else f"costs {-share:.0%} more"
        then = then if round(share, 2) else "saves nothing"
        limits.append(
            f"If the cache expires between turns, as it may after 5 minutes, this change {then}."
        )
    if finding.model_is_unknown:
        limits.append(
            "The run does not name its model, so this assumes Claude Sonnet. OpenAI and Gemini "
            "cache automatically. To name your model, use `view --price MODEL`."
        )
    return " ".join(limits)


def _waiting_edges(join: Join) -> str:
    """Return code for edges that wait for all of a node's parents.

    The user may paste two such snippets together, so the condition must not read a variable.
    """
    lookup, node = "", repr(join.node)
    if not join.node:
        node, name = "join", repr(join.agent)
        lookup = (
            f"names = {{getattr(n.executor, 'name', id): id for id, n in builder.nodes.items()}}\n"
            f"join = names.get({name}, {name})  # The run has its agent's name, and not its id.\n"
        )
    parents = ", ".join(map(repr, join.parents))
    return (
        f"{lookup}for parent in [{parents}]:\n"
        f"    builder.add_edge(parent, {node}, lambda state: {{{parents}}} <= set(state.results))"
    )


def _variable(agent: str) -> str:
    name = re.sub(r"\W", "_", agent, flags=re.ASCII)
    return name if name.isidentifier() and not keyword.iskeyword(name) else "sub_agent"


def _names(names: tuple[str, ...]) -> str:
    more = len(names) - MAX_NAMED
    return listed([*names[:MAX_NAMED], f"{more:,} more"] if more > 1 else list(names))


def all_worded(findings: Findings) -> list[FindingText]:
    return [worded(finding, findings.of_calls) for finding in findings.largest_first]


def closing(findings: Findings) -> str:
    if not findings.largest_first:
        return NOTHING
    if not findings.largest_first[1:]:
        return "The saving is an estimate, based on the requests in these runs."
    return (
        f"Together these changes save about {findings.combined:.0%}. Savings can overlap, so "
        "they do not simply add up. All are estimates, based on the requests in these runs."
    )


def findings_json(findings: Findings) -> Json:
    each = [
        {
            "kind": finding.kind.value,
            "agent": ", ".join(finding.agents),
            "agents": list(finding.agents),
            "share": finding.share,
            "share_with_pauses": finding.share_with_pauses,
            "calls": finding.calls,
            **{key: getattr(words, key) for key in ("seen", "advice", "change", "limit")},
        }
        for finding, words in zip(findings.largest_first, all_worded(findings), strict=True)
    ]
    return {"findings": each, "combined_share": findings.combined}


def show_findings(findings: Findings, heading: str = HEADING) -> None:
    say(heading, "bold")
    for number, words in enumerate(all_worded(findings), 1):
        say(f"\n{number}. {words.title}", "bold")
        say(f"{words.seen} {words.advice}\n")
        say("\n".join(f"    {line}".rstrip() for line in words.change.split("\n")), wrap=False)
        if words.limit:
            say(f"\n{words.limit}", "dim")
    say(f"\n{closing(findings)}\n")


def findings_markdown(findings: Findings, heading: str) -> str:
    parts = [f"### {heading}"]
    for words in all_worded(findings):
        parts.append(f"**{markdown(words.title)}.** {markdown(f'{words.seen} {words.advice}')}")
        # An indented block, which no name in the code can close.
        parts.append("\n".join(f"    {line}".rstrip() for line in words.change.split("\n")))
        parts.append(markdown(words.limit))
    return "\n\n".join(filter(None, [*parts, closing(findings)])) + "\n"
