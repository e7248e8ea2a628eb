"""The fixed phrases that offline agents write to one another, and the parser that reads them.

These texts go into model requests, so a change to them changes the token figures.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from strands_testkit.matching import LONGEST_VALUE, readings

from ..reading.ordinals import ordinal
from ..reading.steps import ExampleTurn, Step

# The lengths of real reports, in characters. docs/own-task.md has their sources.
SHORTEST_REPORT, LONGEST_REPORT = 200, 1400

THE_REST = "Then carry on until the request is done."
TO_THE_USER = "Reply to the user directly."
TAKE_OVER = "Please take it from here."

_CLOSING = (
    "These details are copied exactly from the result.",
    "I have done nothing beyond this.",
    "Let me know if you need anything else from me.",
    "I can go into more detail if that would help.",
)
_DETAILS = "Key details:"
_LISTED = re.compile(rf"{_DETAILS}((?:\n- [^\n]+)+)")
_QUOTE = re.compile(
    r"(?:I (?:called|have finished) ([^\n:“]+), and got|(The result of [^\n:“]+|The user's [a-z -]+"
    r""" message) was): “(.*?)”(?=\n|$|['"])""",
    re.DOTALL,
)


def asking(step: Step) -> str:
    return f"Please {'call' if step.call else 'take on'} {step.title}."


def done(step: Step, result: str | None = None) -> str:
    start = f"I {'called' if step.call else 'have finished'} {step.title}"
    return f"{start}." if result is None else f"{start}, and got: {_quoted(result)}"


def details(values: Iterable[tuple[str, str]]) -> list[str]:
    """Return the lines that pass on these named values. The short ones make a list."""
    entries, long = [], []
    for name, text in dict.fromkeys(values):
        if len(text) <= LONGEST_VALUE and "\n" not in text:
            entries.append(f"- {entry(name, text)}")
        else:
            long.append(f"Here is the {name.replace('_', ' ')}:\n{text}")
    return ["\n".join([_DETAILS, *entries]), *long] if entries else long


def entry(name: str, text: str) -> str:
    return _label(name) + text


def values_named(entries: Iterable[str], name: str) -> Iterator[str]:
    """Yield the value of each of `ParsedText.entries` that has this name."""
    label = _label(name)
    return (one.removeprefix(label) for one in entries if one.startswith(label))


def _label(name: str) -> str:
    return "" if name == "value" else f"{name.replace('_', ' ')}: "


def told_earlier(reply: str) -> str:
    return f"Earlier we told the user: “{reply}”"


def result_of(step: Step) -> str:
    return f"The result of {step.title}"


def message_of(turn: int) -> str:
    return f"The user's {ordinal(turn + 1)} message"


def naming(source: Step | ExampleTurn) -> str:
    """Name a step or a user's message, for use in the middle of a sentence."""
    if isinstance(source, ExampleTurn):
        return "the" + message_of(source.number).removeprefix("The")
    return source.title if source.text else f"the result of {source.title}"


def naming_a_value(name: str) -> str:
    """Name a kind of value. A short name such as `to` is quoted, as it may not be a noun."""
    if name == "value":
        return "a value from earlier"
    return f"the “{name}” value" if len(name) < 3 else f"the {name.replace('_', ' ')}"


def quote(subject: str, text: str) -> str:
    return f"{subject} was: {_quoted(text)}"


def _quoted(text: str) -> str:
    return "“" + re.sub(r"""”(?=[\n'"])""", "” ", text) + "”"


def as_of(turn: int) -> str:
    return f"That is where things stand after the user's {ordinal(turn + 1)} message."


def nothing_to_add(turn: int | None) -> str:
    about = "" if turn is None else f" after the user's {ordinal(turn + 1)} message"
    return f"I have nothing to add{about}."


def lack(what: str) -> str:
    return f"I cannot go on without {what}."


def padded(lines: list[str]) -> list[str]:
    """Pad a report to a realistic length with closing sentences."""
    whole = list(lines)
    for sentence in _CLOSING:
        whole += [sentence] if len("\n".join(whole)) < SHORTEST_REPORT else []
    return whole


def shortened(text: str, longest_quote: float) -> str:
    """Return a report for a generated test, without labels, long quotations or padding."""

    def short(quote: re.Match[str]) -> str:
        if len(quote[3]) <= longest_quote:
            return quote[0]
        return f"{quote[0].partition(', and got: ')[0]}." if quote[1] else _CLOSING[0]

    def in_one_line(listed: re.Match[str]) -> str:
        values = (re.sub(r"^[A-Za-z ]+: ", "", one) for one in listed[1].split("\n- ")[1:])
        return f"{_DETAILS} {', '.join(values)}"

    lines = _LISTED.sub(in_one_line, _QUOTE.sub(short, text)).split("\n")
    return "\n".join(line for line in lines if line not in _CLOSING)


@lru_cache(maxsize=1024)
def excerpt(text: str, length: int) -> str:
    """Imitate a summary: keep the first sentence and those with the rarest words, in order."""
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
    """Shorten a sentence between words, so that half an id is not mistaken for a whole one."""
    if len(sentence) <= length:
        return sentence
    start = sentence[: max(length - 4, 1)]
    return f"{start.rpartition(' ')[0] or start} ..."


@dataclass(frozen=True)
class ParsedText:
    """What an offline agent understands from one text."""

    asked: list[str]
    done: list[str]
    """The titles of the steps reported as done. `asked` has the titles of those asked for."""
    entries: list[str]
    """The entries of the text's "Key details" lists."""
    quotes: dict[str, str]
    turns: list[str]
    """The turns that the text mentions, as ordinals."""
    lacks: list[str]
    goes_on: bool
    """Whether the text asks for all the remaining work, whichever role it belongs to."""
    is_for_the_user: bool


@lru_cache(maxsize=4096)
def parse(text: str) -> ParsedText:
    *_, text = readings(text)  # A Swarm shows its context as a Python literal.
    quoted, text = _QUOTE.findall(text), _QUOTE.sub("", text)
    listed = "".join(_LISTED.findall(text))
    finished = re.findall(r"I (?:called|have finished) ([^.\n]+)\.", text)
    return ParsedText(
        re.findall(r"Please (?:call|take on) ([^.\n]+)\.", text),
        [*finished, *(title for title, _, _ in quoted if title)],
        listed.split("\n- ")[1:],
        {subject or f"The result of {title}": said for title, subject, said in quoted},
        re.findall(r"after the user's ([a-z -]+) message\.", text),
        re.findall(r"I cannot go on without ([^.\n]+)\.", text),
        THE_REST in text,
        TO_THE_USER in text,
    )


def unquoted(text: str) -> str:
    return _QUOTE.sub("", text)
