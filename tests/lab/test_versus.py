import random

import pytest

from strands_lab.analysis.versus import RUNS_FOR_20_POINTS, Counts, compared, outlook


@pytest.mark.parametrize(
    ("cases", "p_value", "finding"),
    [
        ([Counts(0, 3, 3, 3)], 0.1, "too few runs to tell"),
        ([Counts(0, 5, 5, 5)], 2 / 252, "B passes more often"),
        ([Counts(1, 1, 0, 1)] * 6, 2 / 64, "B passes less often"),
        ([Counts(99, 100, 99, 100)], 1, "no difference above 10 points"),
        # B has more runs of the easy case, which makes it no better.
        ([Counts(2, 2, 20, 20), Counts(0, 20, 0, 2)], 1, "too few runs to tell"),
    ],
)
def test_variants_are_compared_within_each_case(cases, p_value, finding):
    found = compared(cases)
    assert (found["p_value"], found["finding"]) == (pytest.approx(p_value, abs=1e-6), finding)


def drawn(chance, rates, runs, gain):
    def passes(rate):
        return sum(chance.random() < rate for _ in range(runs))

    return compared([Counts(passes(rate), runs, passes(rate + gain), runs) for rate in rates])


@pytest.mark.parametrize(("rates", "runs"), [([0.6], 5), ([0.1, 0.7], 20), ([0.2, 0.7] * 10, 1)])
def test_equally_good_variants_seldom_get_a_winner_and_the_interval_holds_the_truth(rates, runs):
    chance = random.Random(1)
    assert sum("often" in drawn(chance, rates, runs, 0)["finding"] for _ in range(400)) <= 20
    intervals = (drawn(chance, rates, runs, 0.2)["interval"] for _ in range(400))
    assert sum(low <= 0.2 <= high for low, high in intervals) >= 370


def test_the_runs_that_it_asks_for_are_enough():
    chance = random.Random(2)
    found = (drawn(chance, [0.7], RUNS_FOR_20_POINTS, 0.2)["finding"] for _ in range(400))
    assert sum("more often" in finding for finding in found) >= 310
    assert "never name a winner. --repeat 4 could" in outlook(1, 3)
    assert "With 5 runs on each side, a winner needs at least 4 more" in outlook(1, 5)
    assert "With 10 runs on each side, a winner needs at least 6 more" in outlook(10, 1)
