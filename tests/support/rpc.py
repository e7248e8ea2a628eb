"""A2A's JSON-RPC, by hand."""

from uuid import uuid4


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def send(text, *, blocking=True, method="message/send", **fields):
    parts = [{"kind": "text", "text": text}]
    message = {"messageId": uuid4().hex, "role": "user", "parts": parts, **fields}
    return rpc(method, message=message, configuration={"blocking": blocking})


def bearer(token):
    return {"authorization": f"Bearer {token}"}
