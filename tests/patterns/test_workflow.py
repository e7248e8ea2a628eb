import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strands_patterns.workflow.dag import Task, graph_of
from strands_scenarios.python_node import PythonNode


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([Task("a", "", ("b",)), Task("b", "", ("a",))], "cycle: a -> b -> a"),
        ([Task("a", "", ("z",))], "needs 'z', which is not a task"),
        ([Task("a", ""), Task("a", "")], "same name"),
    ],
)
def test_a_bad_dag_is_refused_before_a_node_is_built(tasks, message):
    with pytest.raises(ValueError, match=message):
        graph_of(tasks, pytest.fail)


@given(st.lists(st.sets(st.integers(0, 6)), min_size=1, max_size=7))
def test_each_task_of_any_dag_runs_once_with_all_its_inputs(needs):
    tasks = [
        Task(str(n), "", tuple(str(parent) for parent in sorted(parents) if parent < n))
        for n, parents in enumerate(needs)
    ]
    runs = []

    def node_for(task):
        async def work(inputs):
            runs.append((task.name, tuple(sorted(text.strip() for text in inputs))))
            return task.name

        return PythonNode(work)

    async def run():
        await graph_of(tasks, node_for).build().invoke_async("Go")

    asyncio.run(run())
    assert sorted(runs) == [(task.name, task.needs) for task in tasks]


async def test_a_builder_can_build_again():
    tasks = [
        Task("a", ""),
        Task("b", "", ("a",)),
        Task("c", "", ("b",)),
        Task("join", "", ("a", "c")),
    ]

    async def work(inputs):
        return "Done."

    builder = graph_of(tasks, lambda task: PythonNode(work))
    for _ in range(2):
        result = await builder.build().invoke_async("Go")
        assert [node.node_id for node in result.execution_order] == ["a", "b", "c", "join"]
