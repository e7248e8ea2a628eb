"""Runs one task on a fresh agent, and returns its typed result."""

import asyncio
import logging
from typing import Any

from a2a.server.tasks import TaskUpdater
from a2a.types import DataPart, Part, TextPart
from strands.multiagent.a2a import StrandsA2AExecutor

from strands_scenarios import BadInput
from strands_scenarios.usage import Usage

from .service import Bounds, Service

log = logging.getLogger(__name__)


class OneAgentPerTask(StrandsA2AExecutor):
    """The stock executor keeps an agent for each context id, which any caller may name, and
    cancels whatever that agent is doing. With nothing kept there is nothing to leak or to grow."""

    def __init__(self, service: Service, bounds: Bounds) -> None:
        super().__init__(agent_factory=service.agent_for, enable_a2a_compliant_streaming=True)
        self.service, self.bounds = service, bounds

    async def _run_with_context_agent(
        self, context_id: str, prompt: Any, state: Any, updater: TaskUpdater, _: Any
    ) -> None:
        def saying(text: str) -> Any:
            return updater.new_agent_message([Part(TextPart(text=text))])

        text = "\n".join(block["text"] for block in prompt).strip()
        try:
            agent = self.service.agent_for(text)
        except BadInput as error:
            return await updater.reject(saying(str(error)))
        await updater.start_work()
        try:
            async with asyncio.timeout(self.bounds.task_seconds):
                turns = self.bounds.turns
                result = await agent.invoke_async(
                    text, limits={"turns": turns, "structured_output_attempts": turns}
                )
        except TimeoutError:
            seconds = self.bounds.task_seconds
            return await updater.failed(saying(f"The task passed its deadline of {seconds:g} s."))
        except Exception as error:
            log.error("Task %s failed: %r", updater.task_id, error)
            return await updater.failed(
                saying("The agent failed. The service's log has the cause.")
            )
        if (answer := result.structured_output) is None:
            return await updater.failed(saying("The agent stopped without a result."))

        # The stock executor sends the model's chatter, chunk by chunk, in place of this.
        data = DataPart(data=answer.model_dump(mode="json"))
        parts = [Part(data), Part(TextPart(text=answer.model_dump_json()))]
        usage = {"usage": Usage.of(result).model_dump()}
        await updater.add_artifact(parts, name="result", metadata=usage, last_chunk=True)
        return await updater.complete()
