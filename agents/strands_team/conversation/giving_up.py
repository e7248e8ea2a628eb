"""Cancels a message that is waiting for approval, here and at any service that it has called."""

import logging
from dataclasses import replace
from typing import Any

from strands import Agent

from ..outcomes import Reply
from ..teams import all_in
from . import closing
from .entries import CallStatus, RecordedCall
from .journal import Journal
from .report import Report
from .setup import Setup
from .storage.archive import Archive

GIVEN_UP = "The request that was waiting for approval has been cancelled."
CANCELLED = "It was cancelled."

log = logging.getLogger(__name__)


async def give_up(setup: Setup, archive: Archive, journal: Journal) -> Reply:
    out_of_reach = set()
    for step in journal.left_waiting():
        if not await _cancel_at_its_service(setup, journal, step):
            out_of_reach.add(step.key)
    questions = (one for one in journal.unanswered() if one.key not in out_of_reach)
    not_made = [replace(one.call, result=CANCELLED) for one in questions if one.call]
    report = Report(journal, archive.record.unreported, not_made, lists_everything=True)
    report.fill_in(reply := Reply("\n".join([GIVEN_UP, *report.notices()])))
    reply.is_cancelled = True
    await closing.close_given_up(archive, journal, reply)
    return reply


async def _cancel_at_its_service(setup: Setup, journal: Journal, step: RecordedCall) -> bool:
    """Cancel a remote task, and return whether that worked.

    The call's outcome stays unknown unless the service reports what it had done.
    """
    try:
        report = await _tool_named(step.tool, setup).cancel_task(step.remote_task)
    except Exception as error:
        log.warning("The remote task that %s started could not be cancelled: %s", step.tool, error)
        return False
    if report.get("unknown") == []:
        status = CallStatus.DONE if report.get("made") else CallStatus.FAILED
        journal.add(step.model_copy(update={"status": status, "content": [{"text": CANCELLED}]}))
    return True


def _tool_named(name: str, setup: Setup) -> Any:
    agents = (part for part in all_in(setup.team(setup.model_for)) if isinstance(part, Agent))
    tools = [tool for agent in agents for tool in agent.tool_registry.registry.values()]
    for tool in [*tools, *(tool for role in setup.roles for tool in role.tools)]:
        if getattr(tool, "tool_name", None) == name:
            return tool
    raise LookupError("a newly built team has no tool of that name")
