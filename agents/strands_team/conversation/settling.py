"""Records what a person has found out about a side effect whose outcome was unknown."""

from ..outcomes import Call, Json
from ..rules.ledger import entries_of
from .entries import CallStatus, Forgotten, RecordedCall
from .journal import Journal
from .replay.rewind import Rewind
from .storage.archive import Archive
from .storage.record import PastTurn


def unknown_in(archive: Archive, journal: Journal) -> list[RecordedCall]:
    return [*archive.record.unknown, *journal.unknown()]


async def settle(archive: Archive, journal: Journal, call: Call, result: list[Json] | None) -> None:
    """Settle an unknown call. `result` is None if the side effect did not go through."""
    found = (step for step in unknown_in(archive, journal) if step.call == call)
    if not (unknown := next(found, None)):
        raise ValueError(
            f"{call} is not among this conversation's calls with an unknown outcome. It may "
            "already be settled. `await conversation.unknown()` lists the rest."
        )
    content = result or [{"text": "A person has checked, and it was not made."}]
    change: Json = {"status": CallStatus.DONE if result else CallStatus.FAILED, "content": content}
    change["runs_again"] = False
    for step in journal.effects():
        if step.effect_id == unknown.effect_id:
            await _in_the_open_message(journal, step.model_copy(update=change))
    if unknown in archive.record.unknown:
        await _in_the_record(archive, unknown, unknown.model_copy(update=change))


async def _in_the_open_message(journal: Journal, settled: RecordedCall) -> None:
    """Update the journal, so that a retry forgets what the model said about the unknown outcome.

    If the side effect did not go through, the retry also runs it.
    """
    journal.add(settled)
    rewind = Rewind(journal)
    rewind.after_call(settled.key, keep_it=settled.status == CallStatus.DONE)
    await journal.save(Forgotten(keys=sorted(rewind.keys)), durable=True)


async def _in_the_record(archive: Archive, unknown: RecordedCall, settled: RecordedCall) -> None:
    record, is_made = archive.record, settled.status == CallStatus.DONE
    record.unknown.remove(unknown)
    record.settled.append(settled)
    if any(step.effect_id == unknown.effect_id for step in record.unreported):
        record.unreported = [s for s in record.unreported if s.effect_id != unknown.effect_id]
        record.unreported += [settled] if is_made else []
    if is_made:
        archive.add_to_the_ledger(entries_of(settled.call))
    news = f"A person has checked {settled.call}. It was {'made' if is_made else 'not made'}."
    archive.add_turn(PastTurn(said=news, reply="Noted.", is_from_the_user=False))
    await archive.save()
