"""Small pages, and HTTP servers on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def page(title="Recital", start="2027-03-01", text="", **more):
    markup = json.dumps({"@type": "Event", "name": title, "startDate": start, **more})
    markup = markup.replace("<", "\\u003c")
    return f'<script type="application/ld+json">{markup}</script><p>{text}</p>'


@contextmanager
def http_server(respond):
    """Gives its URL. `respond(request)` returns a status, a content type and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, kind, body = respond(self)
            body = body.encode() if isinstance(body, str) else body
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(body)))
            self.send_header("retry-after-ms", "1")  # For the providers' clients, after an error.
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, *_):
            """A client that gave up is no error."""

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def site(request):
    """Every path is a page with one event, named after the path."""
    return 200, "text/html", page(title=request.path.strip("/"))
