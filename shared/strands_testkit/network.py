"""In strict mode nothing connects beyond loopback, except a model that is being recorded."""

import socket
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from .errors import NetworkBlocked
from .model import asking

_LOOPBACK = ["127.0.0.0/8", "::1", "localhost"]


@contextmanager
def loopback_only(report: Callable[[BaseException], None]) -> Iterator[None]:
    """`report` is told of each attempt, because a tool or the SDK may swallow the error."""
    try:
        import pytest_socket
    except ImportError:
        warnings.warn(
            "offline_strict cannot block the network: pip install pytest-socket", stacklevel=1
        )
        yield
        return

    unguarded: Any = socket.socket.connect
    with patch.object(socket.socket, "connect", unguarded):  # Puts back what pytest-socket changes.
        pytest_socket.socket_allow_hosts(_LOOPBACK, True, {"localhost": {"127.0.0.1", "::1"}})
        guarded: Any = socket.socket.connect

        def connect(sock: socket.socket, address: Any) -> None:
            try:
                (unguarded if asking.get() else guarded)(sock, address)
            except pytest_socket.SocketConnectBlockedError:
                report(NetworkBlocked(f"Something tried to connect to {address}. Stub its tool."))
                raise

        socket.socket.connect = connect  # type: ignore[method-assign,assignment]
        yield
