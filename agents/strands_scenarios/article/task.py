"""A newsroom: agents read sources, write a draft, revise it once after review, and publish it.

This is an ordinary task file. The town, its reports and their figures are made up.
"""

from strands import tool

from strands_scenarios.task import Role, Turn, says
from strands_testkit import call

FINDINGS = {
    "https://example.org/counts": "Cycling on Mill Road rose by 38% in the lane's first year.",
    "https://example.org/shops": "Takings in the street's shops changed by less than 2%.",
    "https://example.org/injuries": "Injuries on the road fell from 19 a year to 11.",
    "https://example.org/buses": "Buses take 90 seconds longer at the morning peak.",
}
ROUTINE = (
    "The figures were gathered by council staff on the same weekdays in each season. "
    "Days with road works or with heavy rain were left out, and are listed in the annex. "
    "The method is the same as in earlier years, so that the results can be compared. "
)


@tool
def search(query: str) -> str:
    """Find reports on a subject."""
    return "\n".join(FINDINGS)


@tool
def read_source(url: str) -> str:
    """Get the whole text of a report."""
    return f"A report to the town council. {ROUTINE * 24}{FINDINGS[url]} {ROUTINE * 24}"


@tool
def publish(text: str) -> str:
    """Put an article on the site."""
    raise NotImplementedError("Call your publishing system here.")


INSTRUCTIONS = "You work for the Saltmere Courier. Publish nothing that has not passed review."
ROLES = [
    Role("librarian", "You find sources.", tools=[search]),
    Role("reader", "You read sources and sum them up.", tools=[read_source], needs=["librarian"]),
    Role(
        "writer",
        "You write the article from the summaries, and revise it.",
        needs=["reader", "reviewer"],
        when=lambda reports: not reports["reviewer"].startswith("Approved"),
    ),
    Role(
        "reviewer",
        "You check a draft against the summaries. Start with 'Approved' or with 'Revise'.",
        needs=["reader", "writer"],
    ),
    Role(
        "publisher",
        "You publish an approved article as it is.",
        tools=[publish],
        needs=["writer", "reviewer"],
        when=lambda reports: reports["reviewer"].startswith("Approved"),
    ),
]

OPENING = """\
A year after the cycle lane opened on Mill Road, the council's own reports suggest that it has \
done most of what was promised. Cycling on the road rose by 38%, counted on the same weekdays in \
each season, with days of road works and of heavy rain left out.

Shopkeepers had feared that the loss of parking would drive their customers away. That has not \
happened, and nor has the boom that the lane's supporters foresaw: takings changed by less than 2%.

The price is paid by those who take the bus. It can no longer pull in to let traffic by, and now \
needs 90 seconds longer at the morning peak. The reports say nothing of the rest of the day.
"""
DRAFT = f"{OPENING}\nThe lane has also made the road safe. Injuries fell from 19 a year to 11."
ARTICLE = f"""\
{OPENING}
Injuries fell from 19 a year to 11. With numbers so small, one year is too short to say that the \
lane was the cause, though the fall came while more people were riding."""

CASES = {
    "cycle-lane": Turn(
        "Write a short article on the first year of the Mill Road cycle lane.",
        call("search", query="Mill Road cycle lane"),
        [call("read_source", url=url) for url in FINDINGS],
        says("writer", DRAFT),
        says("reviewer", "Revise. One year of injuries does not show that the road is safe."),
        says("writer", ARTICLE),
        says("reviewer", "Approved. Each claim is now in the sources."),
        call("publish", text=ARTICLE).returns("Published at https://example.org/news/4471."),
        "It is at https://example.org/news/4471.",
    )
}
LOOKUPS = ["search", "read_source"]  # Tools that only read.
EFFECTS = ["publish"]  # Tools with a side effect.
# The comparison reports which agents see each of these texts.
FACTS = {"rise in cycling": "38%", "objection": "does not show that the road is safe"}
