"""What holds for any team, on seeded random ones with loops, sums and prose."""

import inspect
import os
import random
from itertools import islice, takewhile

import pytest

from strands_lab.analysis.summary import summary
from strands_lab.catalog import PATTERNS, Settings
from strands_lab.engine.inputs import load_jobs
from strands_lab.engine.job import wiring
from strands_lab.engine.runner import execute
from strands_lab.task.reading.projects import as_build
from strands_lab.task.reading.values import holds
from strands_lab.task.writing.rules import as_source, proposed
from strands_patterns import for_each
from strands_scenarios import HAND_OVERS
from strands_testkit.model.request import texts_of
from support.projects import generated
from support.samples import sampled
from support.teams import forked_task, random_team

COUNT = int(os.environ.get("TEAMS", 12))
SPLITS = "agents-as-tools", "swarm", "graph", "workflow"
RENAMED = {
    "workflow": ("run_workflow", "get_it_all_on"),
    "agents-as-tools": ("@tool(name=name,", '@tool(name=f"put_{role.name}",'),
}


def seeds(count, having=lambda team: True):
    found = (seed for seed in range(100 * count) if having(random_team(seed)))
    return pytest.mark.parametrize("seed", sampled(islice(found, count), one_in=4))


@pytest.fixture
def job_of(tmp_path):
    def load(source):
        (file := tmp_path / "task.py").write_text(source)
        return load_jobs(str(file), [])[0]

    return load


def figures(job, pattern):
    run = summary(execute(job, pattern, Settings()))
    return run["status"], run["correct"], run["cost"]["uncached"], run["metrics"]["model_calls"]


def written(call):
    return "\n".join(texts_of(call.reply.content))


def keeps_the_order(run, team):
    """From the trace alone: each sum and each piece of prose first appears after the one before."""
    for number, marks in enumerate(team.marks, 1):
        calls = run.trace.turn(number).calls
        firsts = [next((c for c in calls if mark in written(c)), None) for mark in marks]
        if None in firsts:
            return False
        for n in range(1, len(marks)):
            earlier, later = firsts[n - 1], firsts[n]
            in_one_reply = earlier is later and not marks[n - 1].isdigit()
            if not (earlier.depth < later.depth or in_one_reply):
                return False
    return True


@seeds(COUNT)
def test_with_its_needs_a_team_is_right_keeps_the_order_and_uses_only_what_it_was_shown(
    job_of, seed
):
    team = random_team(seed)
    job = job_of(team.source())
    for pattern in PATTERNS:
        run = execute(job, pattern, Settings(hand_over=HAND_OVERS[seed % 3]))
        if team.has_loop and pattern == "workflow":
            assert "cycle" in run.skipped
            continue
        if team.has_loop and pattern == "graph" and not team.when:
            assert "`when`" in run.skipped
            continue
        assert run.correct, (pattern, run.why)
        assert keeps_the_order(run, team), pattern
        for call in run.trace.calls:
            shown = "\n".join(text for link in call.links() for text in link.texts)
            assert all(holds(shown, value) for value in team.ids if value in written(call))


@seeds(COUNT // 2)
def test_the_proposed_rules_make_no_pattern_wrong(job_of, seed):
    team = random_team(seed)
    example = job_of(team.source()).example
    job = job_of(team.source() + as_source(proposed([example])))
    for pattern in (pattern for pattern in PATTERNS if not job.cannot_express(pattern)):
        run = execute(job, pattern, Settings())
        assert run.correct, (pattern, run.why)


@seeds(COUNT, lambda team: not team.has_loop)
def test_whatever_edge_is_cut_a_correct_run_has_kept_the_order(job_of, seed):
    team = random_team(seed)
    for cut in [(role, need) for role, needs in team.needs.items() for need in needs]:
        job = job_of(team.source(cut=cut))
        workflow = execute(job, "workflow", Settings(hand_over=HAND_OVERS[seed % 3]))
        assert not workflow.correct or keeps_the_order(workflow, team), cut
        if cut in team.edges:
            assert workflow.correct is False, cut
            assert f"to the {cut[0]}'s `needs`" in workflow.why, cut


@seeds(COUNT // 2)
def test_the_order_of_the_roles_changes_nothing(job_of, seed):
    team = random_team(seed)
    jobs = job_of(team.source()), job_of(team.source(shuffle=seed + 1))
    for pattern in ("single", *SPLITS):
        assert figures(jobs[0], pattern) == figures(jobs[1], pattern), pattern


@seeds(COUNT // 2)
def test_the_names_of_a_wirings_tools_change_nothing(job_of, tmp_path, seed):
    source = random_team(seed).source() + "WIRINGS = {}\n"
    for n, (pattern, names) in enumerate(RENAMED.items()):
        copy = inspect.getsource(wiring(pattern, "team")).replace(*names)
        (tmp_path / f"copy_{seed}_{n}.py").write_text(copy)
        source += f"from copy_{seed}_{n} import build\nWIRINGS['my-{pattern}'] = build\n"
    job = job_of(source)
    for pattern in (pattern for pattern in RENAMED if not job.cannot_express(pattern)):
        ours, theirs = figures(job, pattern), figures(job, f"my-{pattern}")
        assert theirs == (*ours[:2], pytest.approx(ours[2], rel=0.03), ours[3]), pattern


@seeds(COUNT // 2, lambda team: team.has_report)
def test_a_longer_report_raises_the_cost_of_every_team_but_not_of_one_agent(job_of, seed):
    team = random_team(seed)
    short, long = job_of(team.source()), job_of(team.source(more=" And there is more to say." * 40))
    assert figures(short, "single") == figures(long, "single")
    for pattern in (pattern for pattern in SPLITS if not short.cannot_express(pattern)):
        before, after = figures(short, pattern), figures(long, pattern)
        assert before[1] and after[1] and after[2] > before[2] + 1000, pattern


@seeds(COUNT // 2)
def test_the_team_file_of_a_project_makes_the_requests_that_were_measured(job_of, seed):
    job = job_of(random_team(seed).source())
    for pattern in (pattern for pattern in PATTERNS if not job.cannot_express(pattern)):
        measured = str(execute(job, pattern, Settings()).trace)
        job.source.wirings[pattern] = as_build(generated(pattern, job.team.listed, job.shape))
        assert str(execute(job, pattern, Settings()).trace) == measured, pattern


@seeds(COUNT // 2)
@pytest.mark.parametrize("words", ["Be brief.", "Write a report, and then answer the user."])
def test_the_wording_of_a_wirings_prompts_changes_nothing_that_an_agent_does(
    job_of, monkeypatch, seed, words
):
    def replies():
        job = job_of(random_team(seed).source())
        patterns = (pattern for pattern in PATTERNS if not job.cannot_express(pattern))
        runs = [execute(job, pattern, Settings()) for pattern in patterns]
        assert all(run.correct for run in runs)
        return [[(call.agent, written(call)) for call in run.trace.calls] for run in runs]

    before = replies()
    for module in (for_each, *(wiring(pattern, "team") for pattern in PATTERNS)):
        for name in {"LEAD", "PICK", "REPORT", "ANSWER", "MEMBER", "ROUTE", "ITEM"} & {
            *dir(module)
        }:
            monkeypatch.setattr(module, name, words)
    assert replies() == before


@seeds(COUNT)
def test_no_agent_acts_on_a_result_that_has_not_come_yet(job_of, seed):
    """Two cases are the same up to one tool result, so their runs must be the same until then."""
    rng = random.Random(seed)
    source = forked_task(rng, *rng.sample(range(1, 6), 2))
    jobs = load_jobs(str(job_of(source).file.path), [], every_case=True)
    for pattern in PATTERNS:
        runs = [execute(job, pattern, Settings()) for job in jobs]
        one, other = (
            [
                (c.agent, written(c))
                for c in takewhile(lambda c: "FORK" not in str(c.request), calls)
            ]
            for calls in (run.trace.calls for run in runs)
        )
        assert one and one == other, pattern
