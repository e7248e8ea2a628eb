"""A drafted case's real run, held against the offline runs of it."""

from collections.abc import Iterator, Sequence

from ..billing.counting import counting_for
from ..billing.tariffs import OUTPUT_WEIGHT
from ..engine.job import AsItRan
from .comparison import Comparison
from .ranking import against, is_tie
from .summary import Json

MOST_OFF = 0.25


def in_short(ran: AsItRan) -> Json:
    return {key: getattr(ran, key) for key in ("model_calls", "input_tokens", "output_tokens")}


def figures(ran: AsItRan) -> Json:
    """In the shape of a run's JSON."""
    metrics = in_short(ran) | {"peak_context_tokens": ran.peak_tokens}
    return {"metrics": metrics, "cost": {"uncached": _cost(ran.input_tokens, ran.output_tokens)}}


def warnings(cases: Sequence[Comparison]) -> Iterator[str]:
    """Where the pattern nearest to the run's wiring is far from the run, so may the others be."""
    drafted = [(case, ran) for case, ran in _drafted(cases) if ran.nearest in case.trials]
    off = [(case, ran, how) for case, ran in drafted if (how := _how_far_off(case, ran))]
    for case, ran, how in off[:1]:
        where = f" on {len(off)} of {len(drafted)} cases" if drafted[1:] else ""
        which = f"On {case.job.case}, the" if drafted[1:] else "The"
        yield f"Take care: these figures are over {MOST_OFF:.0%} off your run{where}."
        yield f"{which} pattern nearest to it, {ran.nearest}, {how}."
        if ran.lacks:
            yield f"The draft is incomplete, because {ran.lacks}."
        if not (case.prices.given or ran.estimated) and counting_for(ran.model):
            yield f"--price {ran.model} counts tokens as its provider does."


def leaks(cases: Sequence[Comparison]) -> list[str]:
    found = dict.fromkeys(leak for _, ran in _drafted(cases) for leak in ran.leaks)
    return [f"As it ran, the {agent} saw the {fact}." for fact, agent in found][:3]


KEEP = "Keep your wiring."


def findings(cases: Sequence[Comparison], winner: str) -> Iterator[str]:
    """Both sides count four characters a token, so that no tokenizer passes for a saving."""
    if not (drafted := _drafted(cases)):
        return
    yield from (leaked := leaks(cases))
    then = now = nearest = 0.0
    for case, ran in drafted:
        weight = case.job.weights.get(case.job.case) or 1e-9
        then += weight * _cost(*ran.at_four_characters)
        now += weight * _plain_cost(case, winner, ran)
        is_run = ran.nearest in case.trials and case.typical(ran.nearest, "cost")
        nearest += weight * (_plain_cost(case, ran.nearest, ran) if is_run else float("inf"))
    is_the_same = all(ran.nearest == winner for _, ran in drafted)
    if is_the_same and abs(now / then - 1) <= MOST_OFF:
        yield f"You run {winner} already, so there is no saving."
    elif now > then and not is_tie(now, then) and not leaked:
        yield KEEP
        yield f"Against your run, even {winner} costs {against(now, then)}."
    elif is_tie(now, least := min(then, nearest)):
        yield "There is no saving against your run."
    else:
        change = against(now, then if now > least else least)
        yield f"Against your run, {winner} costs {change}."


def _drafted(cases: Sequence[Comparison]) -> list[tuple[Comparison, AsItRan]]:
    return [(c, c.job.as_it_ran) for c in cases if c.job.as_it_ran and c.settings.is_offline]


def _how_far_off(case: Comparison, ran: AsItRan) -> str | None:
    run = case.trials[ran.nearest][0].json
    if run["status"] != "completed":
        return "did not finish"
    turns = run.get("turns", [run])[ran.from_turn - 1 :]
    calls = sum(turn["metrics"]["model_calls"] for turn in turns)
    cost, billed = sum(t["cost"]["uncached"] for t in turns), figures(ran)["cost"]["uncached"]
    cost = _plain_cost(case, ran.nearest, ran) if ran.estimated else cost  # Whatever --price says.
    if max(abs(calls / ran.model_calls - 1), abs(cost / billed - 1)) <= MOST_OFF:
        return None
    return f"makes {calls:,} calls for {cost:,}, and yours made {ran.model_calls:,} for {billed:,}"


def _plain_cost(case: Comparison, pattern: str, ran: AsItRan) -> int:
    charges = case.trials[pattern][0].run.charges
    return sum(_cost(c.input, c.output) for c in charges if c.turn >= ran.from_turn)


def _cost(sent: int, written: int) -> int:
    return sent + OUTPUT_WEIGHT * written
