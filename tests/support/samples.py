"""For a test with many like cases: `make test` runs a sample, and `make test-slow` the rest."""

import pytest


def sampled(cases, *, one_in):
    return [
        pytest.param(*(case if isinstance(case, tuple) else [case]), marks=_marks(n % one_in))
        for n, case in enumerate(cases)
    ]


def _marks(is_left_out):
    return [pytest.mark.slow] if is_left_out else []
