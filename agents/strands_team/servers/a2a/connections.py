"""Closes connections that send no request. Uvicorn would keep them open for ever."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from .bounds import Bounds


def idle_timeout_protocol(bounds: Bounds) -> type[H11Protocol]:
    """Return a Uvicorn protocol class that closes idle connections."""
    idle: dict[H11Protocol, asyncio.TimerHandle] = {}  # The one that has waited longest is first.

    class IdleTimeoutProtocol(H11Protocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._wait_for_a_request()

        def on_response_complete(self) -> None:
            self._wait_for_a_request()
            super().on_response_complete()  # type: ignore[no-untyped-call,unused-ignore]

        def handle_events(self) -> None:
            super().handle_events()
            if self.cycle and not self.cycle.response_complete:
                _stop_waiting(self)

        def connection_lost(self, exc: Exception | None) -> None:
            _stop_waiting(self)
            super().connection_lost(exc)

        def _wait_for_a_request(self) -> None:
            _stop_waiting(self)
            idle[self] = self.loop.call_later(bounds.request_seconds, self.transport.close)
            if len(idle) > bounds.idle_connections:  # Don't run out of file descriptors.
                _stop_waiting(oldest := next(iter(idle)))
                oldest.transport.close()

    def _stop_waiting(connection: H11Protocol) -> None:
        if timer := idle.pop(connection, None):
            timer.cancel()

    return IdleTimeoutProtocol
