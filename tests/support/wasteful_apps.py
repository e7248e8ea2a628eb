"""Apps that waste tokens, one for each finding, and a way to apply the change that `view` prints.

As a script it writes NAME.jsonl, with each app's spans, and NAME.json: python wasteful_apps.py DIR
Any further words name the only apps to run.
"""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from strands import Agent, tool
from strands.models import CacheConfig
from strands.multiagent import GraphBuilder, Swarm

from strands_testkit import OfflineModel, Trace, call, handoff
from support.caching_provider import CachingProvider

HOUSE_RULES = " ".join(f"Shelf {n} is for loans of up to {n + 6} days." for n in range(140))


@dataclass
class App:
    """Runs as it was written, or with the code of some findings pasted in."""

    pasted: list[str] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)
    clock: int = 0
    news: int = 0
    """How many more sentences change with the time."""

    def apply(self, **names):
        """Run the pasted code, and return what it gives to an Agent and to its model."""
        given = SimpleNamespace(agent={}, model={})
        names |= {
            "Agent": lambda _, **options: given.agent.update(options),
            "the_text_that_changes": self.time,
        }
        with patch("strands.models.BedrockModel", lambda _, **o: given.model.update(o)):
            for code in self.pasted:
                exec(code, names)
        return given

    def time(self):
        return f"The time is 09:{self.clock:02}." + self.news * f" Queue {self.clock} is open."

    def agent(self, name, policy, system_prompt="", tools=(), *, is_changed=False, **settings):
        options = {"system_prompt": system_prompt, "tools": list(tools)}
        if is_changed:
            given = self.apply(**options)
            options, settings = options | given.agent, settings | given.model
        model = CachingProvider(policy, **settings) if is_changed else OfflineModel(policy)
        return Agent(self.trace.wrap(name, model), name=name, callback_handler=None, **options)


@tool
def find_book(title: str) -> str:
    """Find a book in the catalogue."""
    return f"{title} is on shelf 12. " + "It is a hardback in good condition. " * 8


@tool
def renew(title: str) -> str:
    """Renew a loan."""
    return "Renewed."


@tool
def list_loans(branch: str) -> str:
    """List all of a branch's loans."""
    return "\n".join(f"{branch} loan {n} is due on day {n % 28 + 1}" for n in range(700))


def is_new_message(request):
    return "toolResult" not in request.messages[-1]["content"][0]


def asked(request):
    return request.messages[-1]["content"][0]["text"]


def look_up(request):
    if is_new_message(request):
        return call("find_book", title=asked(request))
    return "You will find it on shelf 12, and you may keep it for eighteen days."


def caching_on():
    return {"cache_config": CacheConfig(strategy="auto")}


def uncached(app):
    desk = app.agent("desk", look_up, HOUSE_RULES, [find_book, renew], is_changed=True)
    for number in range(5):
        desk(f"Volume {number}")


def timestamp(app, turns=6, **settings):
    desk = app.agent("desk", look_up, HOUSE_RULES, [find_book], is_changed=True, **settings)
    for app.clock in range(turns):
        if not any("ContextInjector" in code for code in app.pasted):
            desk.system_prompt = f"{app.time()} {HOUSE_RULES}"
        desk(f"Volume {app.clock}")


def timestamp_with_caching(app):
    timestamp(app, **caching_on())


def much_that_changes(app):
    app.news = 55
    timestamp_with_caching(app)


def timestamp_in_a_sliding_window(app):
    timestamp(app, 25, **caching_on())


def sliding_window(app):
    desk = app.agent("desk", look_up, HOUSE_RULES, [find_book], is_changed=True, **caching_on())
    for number in range(22):
        desk(f"Volume {number}")


def tool_order(app):
    tools, messages, model = [find_book, renew, list_loans], [], None
    for number in range(5):
        tools = [*tools[1:], tools[0]]
        desk = app.agent("desk", look_up, HOUSE_RULES, tools, is_changed=True, **caching_on())
        desk.model, desk.messages = (model := model or desk.model), messages
        desk(f"Volume {number}")


def swarm(app):
    def member(name, successor):
        def policy(request):
            if not successor:
                return "The book is reserved for you."
            if not request.results():
                return call("find_book", title="Tides")
            return "Passed on." if request.results()[1:] else handoff(successor, "It is on 12.")

        return app.agent(name, policy, f"You are at the {name} desk.", [find_book], is_changed=True)

    Swarm([member("front", "stacks"), member("stacks", "loans"), member("loans", None)])("Tides?")


def lead_repeats(app):
    def lead(request):
        if is_new_message(request):
            return call("catalogue", input=asked(request))
        return request.results()[-1].result

    catalogue = app.agent("catalogue", lambda r: f"On {asked(r)}: " + "It is on loan. " * 40)
    # The change is an expression, which takes the tool's place.
    tools = [eval(code, {"catalogue": catalogue}) for code in app.pasted] or [catalogue.as_tool()]
    desk = app.agent("desk", lead, "You pass each question on. " * 20, tools)
    for title in ("Tides", "Salt", "Rope"):
        desk(title)


def large_results(app, **settings):
    def policy(request):
        done = len(request.results())
        if done in (0, 3):
            return call("list_loans", branch="East" if done else "West")
        return call("renew", title=f"Volume {done}") if done < 14 else "All are renewed."

    tools = [list_loans, renew]
    app.agent("desk", policy, "Renew them.", tools, is_changed=True, **settings)("Renew all.")


def large_result_in_a_long_chat(app):
    def policy(request):
        if not is_new_message(request):
            return "That is done."
        return (
            call("list_loans", branch="West") if "7" in asked(request) else call("renew", title="A")
        )

    desk = app.agent("desk", policy, "Help.", [list_loans, renew], is_changed=True)
    for number in range(20):
        desk(f"Request {number}")


def graph(app, edges, into_joins, name_of=str):
    """The pasted code takes the place of the edges `into_joins`."""
    builder = GraphBuilder()

    def policy(node):
        return lambda request: f"{node} read {request.tokens} tokens. " + "All is well. " * 30

    for node in dict.fromkeys(" ".join([*edges, *into_joins]).split()):
        builder.add_node(app.agent(name_of(node), policy(node), f"You {node} books. " * 25), node)
    for edge in edges if app.pasted else [*edges, *into_joins]:
        builder.add_edge(*edge.split())
    app.apply(builder=builder)
    result = builder.set_entry_point("unpack").set_max_node_executions(30).build()("A new box.")
    assert result.results.keys() == builder.nodes.keys()


def early_join(app, name_of=str):
    edges = "unpack stamp", "stamp cover", "cover index", "label shelve"
    graph(app, edges, ["unpack label", "index label"], name_of)


def join_with_other_names(app):
    early_join(app, lambda node: f"The {node} clerk")


def two_joins(app):
    edges = "unpack stamp", "stamp cover", "label index", "index bind"
    graph(app, edges, ["unpack label", "cover label", "label shelve", "bind shelve"])


def repeated_call(app):
    def policy(request):
        steps = [call("find_book", title="Tides"), call("renew", title="Tides")]
        steps += [] if "Do not repeat" in request.system_prompt else steps[:1]
        steps += [call("renew", title="Salt"), "Both are renewed."]
        return steps[len(request.results())]

    app.agent("desk", policy, "Renew loans. " * 60, [find_book, renew], is_changed=True)("Renew.")


APPS = {  # Each with the kind of finding that it is for.
    uncached: "caching-off",
    timestamp: "cache-defeated",
    timestamp_with_caching: "cache-defeated",
    much_that_changes: "cache-defeated",
    timestamp_in_a_sliding_window: "cache-defeated",
    sliding_window: "cache-defeated",
    tool_order: "cache-defeated",
    swarm: "call-after-handoff",
    lead_repeats: "lead-repeats",
    large_results: "large-result",
    large_result_in_a_long_chat: "large-result",
    early_join: "ran-twice",
    two_joins: "ran-twice",
    join_with_other_names: "ran-twice",
    repeated_call: "repeated-call",
}


def ran(code, *pasted):
    app = App(list(pasted))
    with app.trace.tracking():
        code(app)
    return app.trace


if __name__ == "__main__":
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(SimpleSpanProcessor(memory := InMemorySpanExporter()))
    for code in (app for app in APPS if app.__name__ in (sys.argv[2:] or [app.__name__])):
        stem = Path(sys.argv[1], code.__name__)
        ran(code).save(f"{stem}.json")
        FileSpanExporter(f"{stem}.jsonl").export(memory.get_finished_spans())
        memory.clear()
