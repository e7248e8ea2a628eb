"""An app on a loopback port: in a thread, or in a process of its own."""

import os
import signal
import threading
from contextlib import contextmanager, suppress

import httpx
import uvicorn

from strands_team.servers.a2a.server import listen


def _server(app):
    return uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))


def _client(listener):
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    return httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60)


@contextmanager
def in_a_thread(new_app):
    """`new_app` is given the URL. Gives an HTTP client for it."""
    with listen("127.0.0.1", 0) as listener, _client(listener) as http:
        server = _server(new_app(str(http.base_url)))
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            yield http
        finally:
            server.should_exit = True
            thread.join(30)


class Worker:
    """A forked process. `new_app` is called there, with this worker."""

    def __init__(self, new_app):
        with listen("127.0.0.1", 0) as listener:
            self.http = _client(listener)
            self.pid = os.fork()
            if not self.pid:
                try:
                    self.app = new_app(self)
                    self.server = _server(self.app)
                    self.server.run([listener])
                finally:
                    os._exit(1)

    def kill(self):
        self.http.close()
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
