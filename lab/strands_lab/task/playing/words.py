"""The sentences in which offline agents brief and report to one another, and how they read them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from strands_testkit.traces.calls import readings

from ..reading.counting import ordinal
from ..reading.steps import ExampleTurn, Step
from ..reading.values import LONGEST_VALUE

# The lengths of real reports, in characters. docs/own-task.md has their sources.
SHORTEST_REPORT, LONGEST_REPORT = 200, 1400

THE_REST = "Then see the rest of the work through."
TO_THE_USER = "Answer the user yourself."

_CLOSING = (
    "I kept to the brief, and went no further.",
    "Each value here is copied as it came back.",
    "Ask me again if you want more detail.",
    "That is the end of my report.",
)
_QUOTE = re.compile(
    r"""(The result of [^\n:“]+|The user's [a-z -]+ message) was: “(.*?)”(?=\n|$|['"])""", re.DOTALL
)


def asking(step: Step) -> str:
    return f"Your job is to {'run' if step.call else 'do'} {step.title}."


def done(step: Step) -> str:
    return f"I have {'run' if step.call else 'done'} {step.title}."


def value(label: str, text: str) -> str:
    is_short = len(text) <= LONGEST_VALUE and "\n" not in text
    return f"The {label} to use is {text}." if is_short else f"The {label} to use is:\n{text}"


def result_of(step: Step) -> str:
    return f"The result of {step.title}"


def message_of(turn: int) -> str:
    return f"The user's {ordinal(turn + 1)} message"


def naming(source: Step | ExampleTurn) -> str:
    """For the middle of a sentence."""
    if isinstance(source, ExampleTurn):
        return "the" + message_of(source.number).removeprefix("The")
    return source.title if source.text else f"the result of {source.title}"


def quote(subject: str, text: str) -> str:
    return f"{subject} was: “" + re.sub(r"""”(?=[\n'"])""", "” ", text) + "”"


def turn_name(turn: int) -> str:
    return f"This is from the {ordinal(turn + 1)} turn."


def lack(what: str) -> str:
    return f"I cannot go on without {what}."


def closed(lines: list[str]) -> list[str]:
    """No real report is a handful of words."""
    whole = list(lines)
    for sentence in _CLOSING:
        whole += [sentence] if len("\n".join(whole)) < SHORTEST_REPORT else []
    return whole


def shortened(text: str, longest_quote: float) -> str:
    """Without the sentences that are there only for their length, or the longer quotations."""
    text = _QUOTE.sub(
        lambda quote: quote[0] if len(quote[2]) <= longest_quote else _CLOSING[0], text
    )
    return "\n".join(line for line in text.split("\n") if line not in _CLOSING)


@lru_cache(maxsize=1024)
def excerpt(text: str, length: int) -> str:
    """Stands for a summary: the first sentence, and those with the rarest words, in their order."""
    if len(text) <= length:
        return text
    sentences = [part for part in re.split(r"(?<=[.!?])\s+|\s*\n\s*", text) if part] or [text]
    counts = Counter(text.split())

    def rarity(n: int) -> float:
        words = sentences[n].split()
        return sum(1 / (counts[word] or 1) for word in words) / max(len(words), 1)

    kept = {0: _cut(sentences[0], length // 3 if sentences[1:] else length)}
    left = length - len(kept[0])
    first_at = {sentence: n for n, sentence in reversed(list(enumerate(sentences)))}
    for n in sorted(
        range(1, len(sentences)), key=lambda n: (first_at[sentences[n]] < n, -rarity(n))
    ):
        if left < 20:
            break
        kept[n] = _cut(sentences[n], left)
        left -= len(kept[n]) + 1
    return " ".join(kept[n] for n in sorted(kept))


def _cut(sentence: str, length: int) -> str:
    """Between words where there are any, so that half an id is not taken for a whole one."""
    if len(sentence) <= length:
        return sentence
    start = sentence[: max(length - 4, 1)]
    return f"{start.rpartition(' ')[0] or start} ..."


@dataclass(frozen=True)
class Heard:
    """What one text tells an agent."""

    asked: list[str]
    done: list[str]
    """Both hold the titles of steps."""
    values: dict[str, str]
    """By label, the rest of the line after it."""
    quotes: dict[str, str]
    turns: list[str]
    lacks: list[str]
    goes_on: bool
    """It asks for all the work that follows, whoever's that is."""
    is_for_the_user: bool


@lru_cache(maxsize=4096)
def heard(text: str) -> Heard:
    *_, text = readings(text)  # A Swarm shows its context as a Python literal.
    quotes, text = dict(_QUOTE.findall(text)), _QUOTE.sub("", text)
    return Heard(
        re.findall(r"Your job is to (?:run|do) ([^.\n]+)\.", text),
        re.findall(r"I have (?:run|done) ([^.\n]+)\.", text),
        dict(re.findall(r"The ([A-Za-z_ -]{1,80}?) to use is (?=([^\n]{1,250}))", text)),
        quotes,
        re.findall(r"This is from the [a-z -]+ turn\.", text),
        re.findall(r"I cannot go on without ([^.\n]+)\.", text),
        THE_REST in text,
        TO_THE_USER in text,
    )


def unquoted(text: str) -> str:
    return _QUOTE.sub("", text)
