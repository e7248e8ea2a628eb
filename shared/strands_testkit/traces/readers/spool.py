"""Groups spans by trace in a temporary database, as a trace may be spread over many files."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from hashlib import blake2b

from . import conventions
from .files import MOST, MOST_MB, Note
from .logs import restore
from .span import Log, Span

_MODEL_WORK = "invoke_", "chat", "execute_event_loop", "execute_agent_loop", "execute_structured"


class Spool:
    def __init__(self, note: Note) -> None:
        self.note = note
        self._db = sqlite3.connect("")  # A temporary file, which goes when it is closed.
        self._db.execute("CREATE TABLE parts (trace, id, is_log, start, body, UNIQUE (trace, id))")
        self._db.execute("CREATE TABLE roots (start, end, name, identity, trace)")
        self._db.execute("CREATE INDEX by_start ON roots (start)")

    def add(self, part: Span | Log) -> None:
        body = json.dumps(vars(part))
        if isinstance(part, Span):
            row = part.trace, part.id, False, float(part.start), body
            if not part.parent and part.name.startswith(_MODEL_WORK):
                root = float(part.start), float(part.end), part.name, _identity(part), part.trace
                self._db.execute("INSERT INTO roots VALUES (?, ?, ?, ?, ?)", root)
        else:
            row = part.trace, blake2b(body.encode()).hexdigest(), True, float(part.time), body
        self._db.execute("INSERT OR IGNORE INTO parts VALUES (?, ?, ?, ?, ?)", row)

    def traces(self) -> Iterator[list[Span]]:
        """Yield each trace's spans, oldest first.

        A run that stopped for approval is joined with the trace that resumed it.
        """
        waiting: dict[str, list[list[str]]] = {}
        """Maps each unanswered tool-use id to the runs that wait on it, as lists of trace ids."""
        bare = 0
        with closing(self._db) as db:
            sizes = "SELECT trace, sum(length(body)) FROM parts GROUP BY trace ORDER BY min(start)"
            for trace, size in db.execute(sizes):
                if size > MOST:
                    raise ValueError(f"The trace {trace} is over the limit of {MOST_MB} MB.")
                spans, names = self._spans(trace), [trace]
                bare += not spans
                resumed = conventions.resumed_in(spans) if waiting else ()
                if earlier := next(
                    (waiting[use].pop(0) for use in resumed if waiting.get(use)), None
                ):
                    names = [*earlier, trace]
                    earlier.clear()  # It may wait on other uses too.
                    waiting = {
                        use: kept
                        for use, runs in waiting.items()
                        if (kept := [r for r in runs if r])
                    }
                if open_uses := conventions.left_waiting(spans):
                    for use in open_uses:
                        waiting.setdefault(use, []).append(names)
                elif spans:
                    yield [span for name in names[:-1] for span in self._spans(name)] + spans
            for names in {id(run): run for runs in waiting.values() for run in runs}.values():
                yield [span for name in names for span in self._spans(name)]
        if bare:
            self.note(f"{bare:,} trace(s) have log records and no spans. Export the spans too.")

    def _spans(self, trace: str) -> list[Span]:
        query = "SELECT is_log, body FROM parts WHERE trace = ? ORDER BY is_log, start, rowid"
        spans: dict[str, Span] = {}
        has_own: set[str] = set()
        for is_log, body in self._db.execute(query, [trace]):
            fields = json.loads(body)
            if not is_log:
                span = spans[fields["id"]] = Span(**fields)
                has_own |= {span.id for name, _ in span.events if name.startswith("gen_ai.")}
            elif fields["span"] in spans and fields["span"] not in has_own:
                try:
                    restore(spans[fields["span"]], Log(**fields))
                except (LookupError, TypeError, AttributeError):
                    spans[fields["span"]].is_cut = True
        self._find_strays(trace, list(spans.values()))
        return list(spans.values())

    def _find_strays(self, trace: str, spans: list[Span]) -> None:
        """Mark the spans during which an agent ran in a separate trace.

        An agent that loses its trace context, for example behind a queue, starts a trace of its
        own. If that agent looks like this trace's root, it is assumed to be another request to the
        same app.
        """
        query = "SELECT name, identity FROM roots WHERE start > ? AND start < ?2 AND end <= ?2"
        query += " AND trace != ?"
        tops = {_identity(span) for span in spans if not span.parent}
        for span in spans:
            is_agent = span.name.startswith("invoke_agent")
            if is_agent or span.name.startswith(("execute_tool", "invoke_")):
                found = self._db.execute(query, [float(span.start), float(span.end), trace])
                # Directly inside an agent there are only its own cycles and calls.
                names = (name for name, identity in found if identity not in tops)
                span.stray = next(
                    (n for n in names if not (is_agent and n.startswith("invoke_"))), ""
                )


def _identity(span: Span) -> str:
    """Return a key for an agent's span. Unnamed agents are told apart by their tools."""
    return span.name + span.attributes.get("gen_ai.agent.tools", "")
