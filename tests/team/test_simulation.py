"""Seeded random mixes of every failure, on plain Strands teams. `make sweep` runs thousands."""

import pytest

from support.bank import SHAPES
from support.simulation import Simulation, needs_fork

pytestmark = needs_fork


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "seeds", [range(4), pytest.param(range(4, 300), marks=pytest.mark.sweep)], ids=str
)
def test_each_effect_runs_once_is_reported_once_and_obeys_the_person(shape, seeds, tmp_path):
    for seed in (f"{shape} {number}" for number in seeds):
        print(seed)
        Simulation(shape, tmp_path / seed, seed).run()
