"""A small S3 on loopback, with conditional writes, whose requests can be made to go wrong."""

import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import boto3
from botocore.config import Config


class FaultyS3:
    def __init__(self):
        self.objects, self.puts, self.denied = {}, 0, set()
        self.fault_at = lambda number: None
        """For each PUT: None, "reply lost" or "conflict"."""

    def storage(self, kind, *, attempts=3):
        session = boto3.Session("key", "secret", region_name="us-east-1")
        config = Config(retries={"mode": "standard", "total_max_attempts": attempts}, proxies={})
        storage = kind("chats")
        storage._client = session.client("s3", endpoint_url=self.url, config=config)
        return storage

    def get(self, key, query):
        if "list-type" in query:
            keys = [one for one in sorted(self.objects) if one.startswith(query["prefix"][0])]
            listed = "".join(f"<Contents><Key>{one}</Key></Contents>" for one in keys)
            return self._if_allowed("ListBucket", f"<ListBucketResult>{listed}</ListBucketResult>")
        if key not in self.objects:
            return (
                _error(403, "AccessDenied")
                if "ListBucket" in self.denied
                else _error(404, "NoSuchKey")
            )
        content, at = self.objects[key]
        return 200, content, {"ETag": _tag(content), "Last-Modified": formatdate(at, usegmt=True)}

    def put(self, key, content, headers):
        self.puts += 1
        fault, old = self.fault_at(self.puts), self.objects.get(key)
        if "PutObject" in self.denied:
            return _error(403, "AccessDenied")
        if fault == "conflict":
            return _error(409, "ConditionalRequestConflict")
        tag = old and _tag(old[0])
        if (headers["If-None-Match"] and old) or headers["If-Match"] not in (None, tag):
            return _error(412, "PreconditionFailed")
        self.objects[key] = content, time.time()
        return None if fault == "reply lost" else (200, b"", {"ETag": _tag(content)})

    def delete(self, key):
        if "DeleteObject" not in self.denied:
            self.objects.pop(key, None)
        return self._if_allowed("DeleteObject", "")

    def _if_allowed(self, permission, body):
        return (
            _error(403, "AccessDenied") if permission in self.denied else (200, body.encode(), {})
        )


def _tag(content):
    return f'"{md5(content).hexdigest()}"'


def _error(status, code):
    return status, f"<Error><Code>{code}</Code></Error>".encode(), {}


@contextmanager
def faulty_s3():
    s3 = FaultyS3()

    class Requests(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def answer(self):
            address = urlsplit(self.path)
            key = address.path.removeprefix("/chats/")
            if self.command == "PUT":
                reply = s3.put(
                    key, self.rfile.read(int(self.headers["Content-Length"])), self.headers
                )
            else:
                query = parse_qs(address.query, keep_blank_values=True)
                reply = s3.get(key, query) if self.command == "GET" else s3.delete(key)
            if not reply:
                self.close_connection = True
                return
            status, body, headers = reply
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_DELETE = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Requests) as server:
        s3.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield s3
        finally:
            server.shutdown()
