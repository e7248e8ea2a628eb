"""Shows the result of `choose`."""

from ..analysis.ranking import TIE
from ..analysis.summary import ESTIMATE, FIGURES, Json
from .terminal import say, say_table


def choice_table(advice: Json) -> list[list[str]]:
    is_priced = any("cost_usd" in entry for entry in advice["ranking"])
    columns = {"cost": "cost", "cached": "cost_cached", "seconds": "seconds", "peak": ""}
    columns |= {"USD": "cost_usd"} if is_priced else {}
    rows = [["pattern", *columns, "why"]]
    for entry in advice["ranking"]:
        values = {
            name: entry.get(key) if key else FIGURES[name].of(entry)
            for name, key in columns.items()
        }
        cells = [
            FIGURES[name].form.format(value) if value else "-" for name, value in values.items()
        ]
        rows.append([entry["pattern"], *cells, entry["reason"]])
    return rows


def choice_lines(advice: Json) -> list[str]:
    """Return the advice, and then a line for each size at which it changes."""

    def name(pattern: str | None) -> str:
        return pattern or "nothing that fits"

    winner = advice["winner"]
    caching = " with prompt caching" if advice["caching"] else ""
    first = f"Use {name(winner)}{caching}." if winner else "No pattern is correct at that size."
    changes = [
        f"At {'about ' * c['estimated']}{c['items']:,} {c['unit']} "
        + (
            f"the winner changes from {name(c['from'])} to {c['to']}."
            if c["to"]
            else "no pattern fits the context window."
        )
        for c in advice["changes"]
    ]
    changing = {change["unit"] for change in advice["changes"]}
    steady = [
        f"The answer is the same up to {most:,} {unit}, the largest size searched."
        for unit, most in advice["searched"].items()
        if unit not in changing
    ]
    return [first, *changes, *steady]


def show_choice(advice: Json) -> None:
    answer, *changes = choice_lines(advice)
    say(answer, "bold")
    say()
    say_table(choice_table(advice))
    say()
    for line in changes:
        say(line)
    terms = " ".join(f"{name}: {FIGURES[name].meaning}." for name in ("cost", "cached", "peak"))
    say(
        f"{terms} seconds: {ESTIMATE}. A pattern's cost is the lower of cost and cached. Figures "
        f"within {TIE:.0%} are a tie, which the simpler pattern wins.",
        "dim",
    )
