import time

import pytest

from strands_scenarios import RunFailed
from strands_scenarios.events.policies import POLICIES
from strands_scenarios.events.sample import generate_pages, sample_answer
from strands_testkit import OfflineModel, outage


@pytest.mark.real_model  # The legacy wiring has a Model class of its own, which the guard blocks.
class TestLegacy:
    @pytest.fixture(autouse=True)
    def legacy(self, monkeypatch, tmp_path):
        monkeypatch.setenv("STRANDS_WORKFLOW_DIR", str(tmp_path))
        pytest.importorskip("strands_tools")
        from strands_patterns.recipes import legacy_workflow

        monkeypatch.setattr("random.uniform", min)  # The tool waits up to 1 s before each task.

        async def run(seconds, **policies):
            pages, _ = generate_pages(tmp_path, 1, 10)
            roles = POLICIES | policies
            return await legacy_workflow.run(pages, lambda role: OfflineModel(roles[role]), seconds)

        return run

    def test_the_tool_says_that_it_is_deprecated(self):
        from strands_tools.workflow import workflow

        with pytest.warns(DeprecationWarning, match="workflow is deprecated"):
            workflow(action="list")

    def test_it_gives_the_same_calendar(self, cli):
        run = cli("run", "workflow-legacy", "--format", "json").json
        assert run["result"] == sample_answer().model_dump()
        assert run["metrics"]["depth"] == 4  # The eight pages are read in parallel threads.

    async def test_a_failed_task_fails_the_run_and_does_not_hang(self, legacy):
        with pytest.raises(RunFailed, match="provider is down"):
            await legacy(30, extractor=lambda request: outage())

    async def test_it_has_a_deadline(self, legacy):
        with pytest.raises(RunFailed, match=r"deadline of 0\.05 s"):
            await legacy(0.05, extractor=lambda request: time.sleep(0.3) or "Late.")
