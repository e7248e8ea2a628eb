"""Describes how the patterns compare with the real run that a task was drafted from."""

from collections.abc import Iterator

from ..analysis.ranking import TIE, against, is_tie
from ..analysis.summary import FIGURES
from ..analysis.verdict import Decision
from ..analysis.verdict.against_the_run import (
    MAX_GAP,
    Gap,
    Outcome,
    drafted,
    has_other_prices,
    leaks_in,
)
from ..catalog import ONE_AGENT
from ..profiler.changes import Kind
from .breakdown import amount, name_of

KEEP = "Keep your current design."
MAX_LEAKS = 3


def warnings(decision: Decision) -> Iterator[str]:
    """Warn if the pattern most like the user's app is far from the real run. Others may be too."""
    gaps = decision.gaps
    if large := [gap for gap in gaps if gap.is_large]:
        where = f" on {len(large)} of {len(gaps)} cases" if gaps[1:] else ""
        yield f"Take care: these figures differ from your run by over {MAX_GAP:.0%}{where}."
        yield from _gap(large[0], names_its_case=bool(gaps[1:]))


def _gap(gap: Gap, *, names_its_case: bool) -> Iterator[str]:
    ran = gap.ran
    which = f"{f'On {gap.case}, the' if names_its_case else 'The'} pattern most like your app"
    if not gap.has_finished:
        yield f"{which}, {ran.nearest}, did not finish."
        return
    yield (
        f"{which}, {ran.nearest}, makes {gap.calls:,} model calls and costs {gap.cost:,}. Your "
        f"run made {ran.model_calls:,} and cost {gap.run_cost:,}. Both costs are "
        f"{FIGURES['cost'].meaning}."
    )
    if ran.lacks:
        yield f"The draft is incomplete, because {ran.lacks}."
    elif ran.avoidable_calls and gap.calls < ran.model_calls and gap.cost < gap.run_cost:
        yield "Our version does not make the calls that the changes above would avoid."
    elif not is_tie(gap.billed_per_counted, 1, 0.15):
        yield (
            f"Your provider billed {gap.billed_per_counted:.1f} tokens for each token that we "
            "count."
        )
    elif difference := gap.differs_in:
        is_higher = gap.run_cost > gap.cost
        who, other = ("Your run", "our version") if is_higher else ("Our version", "your run")
        yield (
            f"{who} spends more on {name_of(difference.part)}: {difference.higher:,.0f}, against "
            f"{difference.lower:,.0f} in {other}."
        )


def leaks(decision: Decision) -> list[str]:
    found = leaks_in(decision.cases)[:MAX_LEAKS]
    return [f"In your run, the {agent} saw the {fact}." for fact, agent in found]


def cautions(decision: Decision) -> Iterator[str]:
    cases, choice, compared = decision.cases, decision.choice, decision.against_the_run
    if not (choice and compared):
        return
    runs = [ran for _, ran in drafted(cases)]
    is_a_rewrite = not (compared.keeps_the_wiring or compared.outcome is Outcome.SAME_PATTERN)
    had_one_agent = any(ran.nearest == ONE_AGENT for ran in runs)
    if is_a_rewrite and had_one_agent and any(case.job.messages[1:] for case in cases):
        yield (
            f"Your agent keeps its tool results from turn to turn. In {choice.winner}, a later "
            "turn may have only the earlier replies."
        )
    kinds = {finding.kind for finding in runs[0].findings.largest_first}
    if not all(kind.avoids_calls for kind in kinds) and has_other_prices(cases[0]):
        yield (
            "To see the findings on caching and large results at this price, give --price to "
            "`view`."
        )
    elif Kind.CACHING_OFF in kinds and cases[1:]:
        yield (
            "In the table, each case starts with an empty cache. The findings' savings may rely "
            "on a cache that the cases share."
        )


def saving(decision: Decision) -> Iterator[str]:
    compared, choice, gaps = decision.against_the_run, decision.choice, decision.gaps
    if not (compared and choice):
        return
    winner, gap = choice.winner, compared.gap or 0
    own, run, changed = (
        amount(value, choice.cost.in_dollars)
        for value in (compared.winner, compared.run, compared.changed)
    )
    name = f"{winner} with caching" if choice.cost.must_ask_for_caching else winner
    match compared.outcome:
        case Outcome.SAME_PATTERN:
            yield f"Your app already uses {winner}, so there is nothing to rewrite."
        case Outcome.NO_SAVING:
            yield (
                f"A rewrite saves nothing: the cheapest pattern, {name}, costs {own}, and your "
                f"run cost {run}."
            )
        case Outcome.CHANGES_ARE_ENOUGH:
            yield (
                f"With the changes above your run would cost about {changed}, and {name}, the "
                f"cheapest rewrite, costs {own}. A rewrite is not sure to save more."
            )
            return
        case Outcome.WITHIN_THE_GAP:
            yield (
                f"We cannot promise a saving. The cheapest pattern, {name}, costs {own} against "
                f"your run's {run}, but our simulation of your own design is off by "
                f"{abs(gap):.0%}."
            )
            if not any(one.is_large for one in gaps):  # Otherwise the warning explains it.
                widest = max(gaps, key=lambda one: abs(one.cost / one.run_cost - 1))
                yield from _gap(widest, names_its_case=bool(gaps[1:]))
        case Outcome.NOT_CHECKED:
            yield (
                "We cannot promise a saving, because there is no finished run of your app's own "
                "pattern to check the simulation against."
            )
        case Outcome.SAVING:
            less = against(compared.winner, compared.run)
            yield f"Compared with your run, {winner} costs {less} ({own} against {run})."
            if (too_low := -(compared.gap_without_waste or 0)) > TIE:
                yield (
                    f"Our simulation of your own design is {too_low:.0%} too low, so expect a "
                    "smaller saving."
                )
    if compared.changed < compared.run:
        saved = 1 - compared.changed / compared.run
        yield f"Without a rewrite, the changes above save about {saved:.0%}."
