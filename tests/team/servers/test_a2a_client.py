"""Our client, against what another team's agent may answer. No request leaves this process."""

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse

from strands_team.servers.a2a import Remote
from strands_team.servers.a2a.client import ServiceFailed

URL = "https://shop.example/agent/"


def text(words):
    return {"kind": "text", "text": words}


def message(*parts):
    return {"kind": "message", "messageId": "m", "role": "agent", "parts": parts}


def task(state, *parts, **more):
    status = {"state": state, "message": message(*parts) if parts else None}
    return {"kind": "task", "id": "t", "contextId": "c", "status": status, **more}


class Peer:
    """An ASGI app that stands for every host."""

    def __init__(self, card=None, **reply):
        self.card, self.posted_to = card, []
        self.reply = {"jsonrpc": "2.0", "id": 1} | (reply or {"result": message(text("Shipped."))})

    async def __call__(self, scope, receive, send):
        request = Request(scope)
        if request.method == "POST":
            self.posted_to.append(str(request.url))
            response = JSONResponse(self.reply)
        else:
            response = JSONResponse(
                {"name": "shop", **self.card} if self.card else {}, 200 if self.card else 404
            )
        await response(scope, receive, send)

    async def ask(self, token=None):
        return await Remote(URL, token, app=self).ask("Where is A7?")


async def test_the_client_takes_each_reply_that_another_teams_agent_may_give():
    data = {"artifactId": "a", "parts": [{"kind": "data", "data": {"shipped": True}}]}
    assert (await Peer().ask()).text == "Shipped."
    assert (await Peer(result=task("completed", text("Shipped."))).ask()).text == "Shipped."
    assert (
        await Peer(result=task("completed", artifacts=[data])).ask()
    ).text == '{"shipped": true}'
    [asked] = (await Peer(result=task("input-required", text("Which order?"))).ask()).interrupts
    assert asked.reason == "Which order?"
    with pytest.raises(ServiceFailed, match="No such order"):
        await Peer(result=task("failed", text("No such order."))).ask()


def interface(url, version, binding="JSONRPC"):
    return {"url": url, "protocolBinding": binding, "protocolVersion": version}


RPC = f"{URL}rpc"


@pytest.mark.parametrize(
    "card",
    [
        {"url": RPC, "protocolVersion": "0.3.0"},
        {"url": "rpc"},
        {
            "url": f"{URL}grpc",
            "preferredTransport": "GRPC",
            "additionalInterfaces": [{"url": RPC, "transport": "JSONRPC"}],
        },
        {"supportedInterfaces": [interface(f"{URL}v1", "1.0"), interface(RPC, "0.3")]},
    ],
)
async def test_the_endpoint_in_the_card_is_called(card):
    await (peer := Peer(card)).ask("token")
    assert peer.posted_to == [RPC]


@pytest.mark.parametrize(
    ("named", "token", "is_followed"),
    [
        ("https://api.shop.example/", None, True),
        ("https://shop.example:8443/", None, True),
        ("https://api.shop.example/", "token", False),
        ("https://shop.example:8443/", "token", False),
        ("http://shop.example/", None, False),
        ("https://10.0.0.5/", None, False),
        ("https://0.0.0.0:9000/", None, False),
        ("https://localhost/", None, False),
        ("https://127.1/", None, False),
    ],
)
async def test_a_card_cannot_send_a_token_elsewhere_or_a_call_to_a_private_address(
    named, token, is_followed
):
    await (peer := Peer({"url": named})).ask(token)
    assert peer.posted_to == [named if is_followed else URL]
    with pytest.raises(ServiceFailed) as failure:
        await Peer({"url": named}, error={"code": -32603, "message": "No."}).ask(token)
    assert (f"Its card names {named}" in str(failure.value)) != is_followed


@pytest.mark.parametrize(
    "peer",
    [
        Peer({"supportedInterfaces": [interface(RPC, "1.0")]}),
        Peer(error={"code": -32601, "message": "Method not found"}),
    ],
)
async def test_an_agent_that_speaks_only_version_1_gets_a_message_about_versions(peer):
    with pytest.raises(ServiceFailed, match=r"(?=.*version 0\.3)(?=.*1\.0)"):
        await peer.ask()
