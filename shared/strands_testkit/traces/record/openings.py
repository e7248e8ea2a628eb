"""Finds the source of each part of the message with which a visit begins."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...sdk.wording import GraphPrompt, Parent, SwarmPrompt, graph_prompt, require, swarm_prompt
from ..calls import UNNAMED, ModelCall
from ..invocations import Invocation
from .entries import CODE, USER, Entry, Kind, Party, Piece, Visit, identity_of, text_of
from .quotes import SHORTEST_PHRASE, Quote
from .sources import TextSources
from .splitting import Share, around, split
from .visits import Visits


class Opening:
    """The first message of a visit, split by source.

    A Swarm's or a Graph's prompt is parsed by its known format. Any other text is credited to
    whoever said exactly that earlier. What is left came from the app's code.
    """

    def __init__(self, visit: Visit, call: ModelCall, visits: Visits, said: TextSources) -> None:
        self.visit, self.call, self.visits, self.said = visit, call, visits, said
        if call.invocation and call.invocation.parent:
            require(call.invocation.parent.kind)
        blocks = range(len(call.last.texts)) if call.last.before and not call.last.own else ()
        self.pieces = [Piece.whole(call.last, block) for block in blocks]
        self.graph: GraphPrompt | None = graph_prompt(call.last.texts)
        self.swarm: tuple[Piece, SwarmPrompt] | None = None
        for piece in self.pieces:
            if not self.swarm and (prompt := swarm_prompt(piece.text)):
                self.swarm = piece, prompt
        self.code_node = visit.code_node
        self.fed_by: list[Invocation] = [self.code_node] if self.code_node else []
        """The nodes of code whose output is in the message."""

    @property
    def follows_a_member(self) -> bool:
        """Return whether a Swarm or a Graph says that another of its members has run before."""
        return bool(self.graph) or self.is_handed_off

    @property
    def is_handed_off(self) -> bool:
        return bool(self.swarm and self.swarm[1].previous)

    def entries(self, *, is_the_users: bool, earlier_messages: Sequence[str]) -> list[Entry]:
        """Return an entry for each source of the message.

        `earlier_messages` holds the user's messages from the previous turn. A block that quotes one
        is taken to be a transcript of the conversation.
        """
        start = self.swarm[0].block if self.swarm else self.graph.task.start if self.graph else -1
        history = [p for p in self.pieces[:start] if any(m in p.text for m in earlier_messages)]
        transcript = {piece.block for piece in history}
        rest = [piece for piece in self.pieces if piece.block not in transcript]
        found: list[Entry] = []
        wording: list[Piece] = []
        if self.swarm:
            found, rest, wording = self._from_a_swarm(rest, *self.swarm)
        if self.graph and not found:
            found, rest, more = self._from_a_graph(rest, self.graph)
            wording += more
        if is_the_users and rest and not found:
            found = [self._entry(Kind.MESSAGE, USER, rest)]
        else:
            found += self._from_others(rest)
        if wording:  # The SDK's own words go with the first thing that they frame.
            first = found[0] if found else self._entry(Kind.MESSAGE, CODE, [])
            found[:1] = [replace(first, along=(*first.along, *wording))]
        if history:
            entry = self._entry(Kind.HISTORY, self.visit.party, history)
            found.insert(0, replace(entry, is_routine=True))
        return found

    def quoted_in(
        self, pieces: Iterable[Piece], kind: Kind, *, in_part: bool = True
    ) -> tuple[list[Entry], list[Piece]]:
        """Return an entry for each other agent whose words are in these pieces, and the rest."""

        def accepts(owner: Visit | None, is_whole: bool) -> bool:
            return (is_whole or in_part) and self._could_be_quoted(owner, is_whole)

        # A fixed prompt or an old message may well have a short answer or an id by chance.
        least = 0 if kind is Kind.MESSAGE else SHORTEST_PHRASE

        def find(piece: Piece) -> Iterator[Quote[Visit | None]]:
            return (q for q in self.said.find_in(piece, accepts) if q.end - q.start >= least)

        shares, rest = split(pieces, find)
        return [self._quoted(kind, share) for share in shares], rest

    def copied_results(
        self, history: Iterable[Piece], owners: Mapping[str, Visit]
    ) -> tuple[list[Entry], list[Piece]]:
        """Return an entry for each other agent whose tool results are in it, and the rest."""
        copied: dict[Visit, list[Piece]] = {}
        rest = []
        for piece in history:
            result = piece.link.value["content"][piece.block].get("toolResult", {})
            owner = owners.get(result.get("toolUseId"))
            if owner and self.is_by_another(owner):
                copied.setdefault(owner, []).append(piece)
            else:
                rest.append(piece)
        return [self._entry(Kind.HISTORY, v.party, own) for v, own in copied.items()], rest

    def _from_a_swarm(
        self, pieces: list[Piece], block: Piece, prompt: SwarmPrompt
    ) -> tuple[list[Entry], list[Piece], list[Piece]]:
        """Return the entries, the pieces that are not accounted for, and the SDK's own words."""
        before = [piece for piece in pieces if piece.block < block.block]
        task = [block.cut(*prompt.task)] if prompt.task else []
        task += [piece for piece in pieces if piece.block > block.block]
        message = [block.cut(*prompt.message)] if prompt.message else []
        sender = self._who_handed_off(prompt, text_of(message))
        own: dict[Visit, list[Piece]] = {sender: message} if sender else {}
        for name, span in prompt.shared:
            member = self.said.who_handed_off(name=name)
            if member and member.agent != self.visit.agent:
                own.setdefault(member, []).append(block.cut(*span))
        taken = [*task, *message, *(piece for each in own.values() for piece in each)]
        wording = around(block, list({(p.start, p.end) for p in taken if p.block == block.block}))
        found = [
            self._entry(Kind.HAND_OFF if member is sender else Kind.SHARED, member.party, each)
            for member, each in own.items()
        ]
        if not sender:
            return [], [*before, *message, *task], [*wording, *(p for e in found for p in e.pieces)]
        found[0] = replace(found[0], along=tuple(task), has_the_task=True)
        return found, before, wording

    def _who_handed_off(self, prompt: SwarmPrompt, message: str) -> Visit | None:
        if not (prompt.previous or prompt.message):
            return None
        return self.said.who_handed_off(message=message, name="".join(prompt.previous[-1:]))

    def _from_a_graph(
        self, pieces: list[Piece], prompt: GraphPrompt
    ) -> tuple[list[Entry], list[Piece], list[Piece]]:
        """Return the entries, the pieces that are not accounted for, and the SDK's own words."""
        task = tuple(self.pieces[block] for block in prompt.task)
        rest = [piece for piece in pieces if not prompt.task.start <= piece.block < prompt.end]
        found: list[Entry] = []
        wording: list[Piece] = []
        for parent in prompt.parents:
            labels = [self.pieces[block].cut(0, start) for block, start in parent.outputs]
            labels.insert(0, self.pieces[parent.header])
            member = self._member_that_reads(parent.node)
            is_conditional = bool(member and parent.node in member.conditional)
            entries = list(
                self._from_a_parent(parent, member.inputs[parent.node] if member else None)
            )
            for entry in entries:
                along = (*task, *labels) if entry is entries[0] else task
                found.append(
                    replace(entry, along=along, has_the_task=True, is_conditional=is_conditional)
                )
            wording += [] if entries else labels
        if found:
            return found, rest, wording
        first, *others, last = task  # No parent said anything, so the task is all that came.
        own = [first.cut(prompt.task_starts, first.end), *others]
        wording += [first.cut(0, prompt.task_starts), last]
        return [], sorted([*own, *rest], key=lambda piece: piece.block), wording

    def _member_that_reads(self, node: str) -> Invocation | None:
        invocations = filter(None, (self.visit.invocation, *self.visit.around()))
        return next((one for one in invocations if node in one.inputs), None)

    def _from_a_parent(self, parent: Parent, ran: Invocation | None) -> Iterator[Entry]:
        is_code = bool(ran and ran.kind == "node")
        self.fed_by += [ran] if ran and is_code else []
        for block, start in parent.outputs:
            piece = self.pieces[block].cut(start, self.pieces[block].end)
            if not (text := piece.text.strip()):
                continue
            sender = self.visits.of_invocation.get(ran) if ran else None
            if sender := sender or self.said.who_answered(text, parent.node):
                yield self._entry(Kind.MESSAGE, sender.party, [piece])
                continue
            shares, rest = split([piece], lambda one: self.said.find_in(one, _is_a_whole_answer))
            if not (shares or is_code) and (sender := self.said.latest_of(parent.node)):
                yield self._entry(Kind.MESSAGE, sender.party, [piece])
                continue
            yield from (self._quoted(Kind.MESSAGE, share) for share in shares)
            if not shares or any(one.has_words for one in rest):
                yield self._from_a_node(parent.node, ran, rest)

    def _from_others(self, pieces: list[Piece]) -> list[Entry]:
        """Return the entries for text that no Swarm or Graph wrote.

        The caller's instructions are matched first, as they may themselves quote another agent.
        """
        whole = [piece for piece in pieces if piece.text.strip()]
        node = self.code_node.name if self.code_node else ""
        found, rest = self._from_the_caller(whole) if self.visit.caller else self._passed_on(whole)
        if node and any(piece.has_words for piece in rest):
            found, rest = [], whole  # The node wrote it, from inputs that have their own arrows.
        quoted, rest = self.quoted_in(rest, Kind.MESSAGE, in_part=not node)
        found += quoted
        if any(piece.has_words for piece in rest) or (rest and not found):
            entry = self._entry(Kind.MESSAGE, CODE, rest)
            entry = self._from_a_node(node, self.code_node, rest) if node else entry
            found.append(replace(entry, text=_without_long_quotes(whole, found)))
        elif rest:
            found[-1] = replace(found[-1], along=tuple(rest))
        return found

    def _from_the_caller(self, pieces: list[Piece]) -> tuple[list[Entry], list[Piece]]:
        caller = self.visit.caller
        assert caller
        arguments = self.visits.arguments_of(caller.calls[-1], self.visit.use)
        shares, rest = split(
            pieces, lambda p: arguments.find(p.link.texts[p.block], p.start, p.end)
        )
        brief = sorted((piece for share in shares for piece in share.pieces), key=_place)
        return [self._relayed(caller.party, brief)] if brief else [], rest

    def _passed_on(self, pieces: list[Piece]) -> tuple[list[Entry], list[Piece]]:
        """Match a message that is exactly another agent's answer, however short that answer is."""
        sender = self.said.who_answered(text_of(pieces), "") if len(pieces) == 1 else None
        if sender and sender.turn == self.visit.turn and self._could_be_quoted(sender, True):
            return [self._entry(Kind.MESSAGE, sender.party, pieces)], []
        return [], pieces

    def is_by_another(self, owner: Visit) -> bool:
        """Return whether `owner` is a visit by a different agent.

        Two unnamed agents with the same prompt count as different if the second starts with no
        history.
        """
        if identity_of(owner.calls[0]) != identity_of(self.call):
            return True
        return self.call.agent == UNNAMED and self.call.last.before is self.call.last.first

    def _could_be_quoted(self, owner: Visit | None, is_whole: bool) -> bool:
        if owner is None:
            return True
        is_current = is_whole or owner.turn == self.visit.turn
        return self.is_by_another(owner) and is_current and owner.calls[0].depth < self.call.depth

    def _quoted(self, kind: Kind, share: Share[Visit | None]) -> Entry:
        entry = self._entry(kind, share.owner.party if share.owner else USER, share.pieces)
        return entry if share.is_whole else replace(entry, is_partial=True)

    def _from_a_node(self, name: str, node: Invocation | None, pieces: list[Piece]) -> Entry:
        """Return the entry for a code node's text, which relays every agent that fed the node."""
        entry = self._relayed(Party(name, "node"), pieces)
        feeding = self.visits.feeding(node) if node else ()
        return replace(entry, relays=tuple(dict.fromkeys([*feeding, *entry.relays])))

    def _relayed(self, sender: Party, pieces: list[Piece]) -> Entry:
        def is_a_third(owner: Visit | None, is_whole: bool) -> bool:
            return owner is not sender.visit and self._could_be_quoted(owner, is_whole)

        quotes = (quote for piece in pieces for quote in self.said.find_in(piece, is_a_third))
        relays = tuple(dict.fromkeys(quote.owner for quote in quotes if quote.owner))
        return replace(self._entry(Kind.MESSAGE, sender, pieces), relays=relays)

    def _entry(self, kind: Kind, sender: Party, pieces: Sequence[Piece]) -> Entry:
        return Entry(kind, sender, self.visit.party, text_of(pieces), self.call, tuple(pieces))


def _without_long_quotes(pieces: Sequence[Piece], others: Sequence[Entry]) -> str:
    """Return the code's text with a gap for each long answer, which has its own arrow.

    Short quotes such as ids stay, because a gap for each would make the text unreadable.
    """
    gaps: dict[int, list[tuple[int, int]]] = {}
    for entry in (entry for entry in others if not entry.is_partial):
        for piece in (piece for piece in entry.pieces if len(piece.text) >= SHORTEST_PHRASE):
            gaps.setdefault(piece.block, []).append((piece.start, piece.end))
    return text_of(part for piece in pieces for part in around(piece, gaps.get(piece.block, ())))


def _is_a_whole_answer(owner: Visit | None, is_whole: bool) -> bool:
    return bool(owner and is_whole)


def _place(piece: Piece) -> tuple[int, int]:
    return piece.block, piece.start
