"""Seeded random Strands apps that know who tells whom: python random_apps.py FOLDER FIRST COUNT

Each writes SEED.jsonl, which has its spans, SEED.recording, and SEED.truth. That has the pairs of
agents between which text really passes, and the lines that a live watcher printed.
"""

import asyncio
import json
import random
import sys
from itertools import count, pairwise
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from strands import Agent, ModelRetryStrategy, tool
from strands.multiagent import GraphBuilder, Swarm

from strands_scenarios.python_node import PythonNode
from strands_testkit import Offline, call, handoff, throttle
from strands_testkit.traces.record.recorder import Recorder
from strands_testkit.traces.watching.lines import lines_of

SPICES = "", ' Zoë said "ja".', "\nOn a second line.", " 担当は山田です。", " In C:\\new."


class App:
    """A builder returns a function to run, the agents that get its task, and those that answer."""

    def __init__(self, seed):
        self.chance, self.kit, self.numbers = random.Random(seed), Offline(), count(1)
        self.pairs, self.texts = set(), []

    def text(self, kind):
        self.texts.append(mark := f"{kind}-{next(self.numbers):03}é")
        return f"{mark} is the {kind} of note{self.chance.choice(SPICES)}"

    def name(self):
        return f"agent{next(self.numbers)}"

    def agent(self, name, *steps, tools=()):
        found = self.text("result")
        look = tool(name="look", description=self.text("description"))(lambda: found)
        first = [call("look")] * self.chance.randint(0, 1)
        self.kit.script(name, *[throttle()] * (self.chance.random() < 0.1), *first, *steps)
        options = {"system_prompt": self.text("prompt"), "tools": [look, *tools]}
        options["retry_strategy"] = ModelRetryStrategy(initial_delay=0)
        return Agent(self.kit.model(name), name=name, callback_handler=None, **options)

    def member(self, depth):
        """An agent, which may have sub-agents and teams in its tools."""
        name, tools, asks = self.name(), [], []
        for number in range(self.chance.randint(0, 2) if depth else 0):
            run, askers, answerers = self.any(depth - 1)
            way = self.chance.choice(["plain", "plain", "template", "silent"])
            tools.append(self.tool_for(f"ask{number}", run, way))
            asks.append(call(f"ask{number}", question=self.text("brief")))
            self.pairs |= {(name, other) for other in askers}
            self.pairs |= {(other, name) for other in answerers if way != "silent"}
        steps = [asks] if asks and self.chance.random() < 0.5 else asks
        return self.agent(name, *steps, self.text("answer"), tools=tools)

    def tool_for(self, name, run, way):
        before, after = self.text("template"), self.text("wrapper")

        async def ask(question: str) -> str:
            answers = await run(f"{before}\n{question}" if way == "template" else question)
            wrapped = json.dumps({"note": after, "answers": answers})
            return {"plain": "\n".join(answers), "template": wrapped, "silent": after}[way]

        return tool(name=name, description="Ask.")(ask)

    def any(self, depth):
        return self.chance.choice([self.single, self.pipeline, self.swarm, self.graph])(depth)

    def single(self, depth):
        agent = self.member(depth)

        async def run(task):
            return [str(await agent.invoke_async(task))]

        return run, [agent.name], [agent.name]

    def pipeline(self, depth):
        agents = [self.member(depth) for _ in range(self.chance.randint(2, 3))]
        passes = [self.chance.random() < 0.7 for _ in agents[1:]]
        orders = [self.text("order") for _ in passes]
        self.pairs |= {
            (a.name, b.name) for (a, b), on in zip(pairwise(agents), passes, strict=True) if on
        }

        async def run(task):
            answer = await agents[0].invoke_async(task)
            for agent, is_passed, order in zip(agents[1:], passes, orders, strict=True):
                answer = await agent.invoke_async(f"{order}\n{answer}" if is_passed else order)
            return [str(answer)]

        return run, [agents[0].name], [agents[-1].name]

    def swarm(self, depth):
        names, agents = [self.name() for _ in range(self.chance.randint(2, 3))], []
        for number, (name, following) in enumerate(pairwise(names)):
            context = {"found": self.text("context")} if self.chance.random() < 0.5 else None
            agents.append(self.agent(name, handoff(following, self.text("note"), context), "Over."))
            self.pairs |= {
                (name, other) for other in names[number + 1 : None if context else number + 2]
            }
        team = Swarm([*agents, self.agent(names[-1], self.text("answer"))])

        async def run(task):
            return [str((await team.invoke_async(task)).results[names[-1]].result)]

        return run, names[:1], names[-1:]

    def graph(self, depth):
        """It is built in layers, so that a join runs once. Node ids are not the agents' names."""
        builder, layers = GraphBuilder(), []
        for _ in range(self.chance.randint(2, 3)):
            layer = [self.member(depth and not layers) for _ in range(self.chance.randint(1, 2))]
            for agent in layer:
                builder.add_node(agent, f"{agent.name}_node")
            for agent in layer if layers else ():
                for parent in self.chance.sample(
                    layers[-1], self.chance.randint(1, len(layers[-1]))
                ):
                    condition = self.chance.choice([None, lambda state: True])
                    builder.add_edge(f"{parent.name}_node", f"{agent.name}_node", condition)
                    self.pairs.add((parent.name, agent.name))
            layers.append(layer)
        if self.chance.random() < 0.4:
            summary, last = self.text("summary"), self.member(0)
            builder.add_node(PythonNode(lambda _: asyncio.sleep(0, summary)), "summarise")
            builder.add_node(last, f"{last.name}_node")
            builder.add_edge(f"{layers[-1][0].name}_node", "summarise")
            builder.add_edge("summarise", f"{last.name}_node")
            layers.append([last])
        team = builder.set_max_node_executions(20).build()

        async def run(task):
            results = (await team.invoke_async(task)).results
            return [str(results[f"{agent.name}_node"].result) for agent in layers[-1]]

        return run, *([agent.name for agent in layers[end]] for end in (0, -1))


def write(seed, stem, memory):
    app, recorder, live = App(seed), Recorder(), []
    run, _, _ = app.any(depth=seed % 3)
    app.kit.trace._on_call = lambda made: live.extend(recorder.add(made))
    with app.kit.trace.tracking(), trace.get_tracer("web").start_as_current_span("POST /ask"):
        asyncio.run(run(app.text("task")))
    app.kit.verify()
    lines = [line for entry in [*live, *recorder.end_turn()] for line in lines_of(entry, 999)]
    truth = {"pairs": sorted(app.pairs), "texts": app.texts, "live": lines}
    Path(f"{stem}.truth").write_text(json.dumps(truth))
    app.kit.trace.save(f"{stem}.recording")
    FileSpanExporter(f"{stem}.jsonl").export(memory.get_finished_spans())
    memory.clear()


if __name__ == "__main__":
    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(SimpleSpanProcessor(memory := InMemorySpanExporter()))
    first, many = map(int, sys.argv[2:])
    for seed in range(first, first + many):
        write(seed, Path(sys.argv[1], str(seed)), memory)
