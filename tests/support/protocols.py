"""A caller of each server, written from its protocol. Each gives a reply as `Heard`."""

import base64
import json
from dataclasses import dataclass, field

import pytest
from strands.interrupt import Interrupt

from strands_team import Waiting
from strands_team.servers.callers import Tokens
from support.rpc import bearer, rpc

SERVERS = "a2a", "ag_ui", "agentcore"
LISTS = "made", "not_made", "unknown"
SESSION = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
USERS = Tokens({name: name for name in ("ada", "bob", "boss")})


@dataclass
class Heard:
    text: str = ""
    error: str = ""
    tools: dict = field(default_factory=dict)


def app_of(server, stream, url="http://localhost/"):
    if server == "a2a":
        from strands_team.servers import a2a

        return a2a.app_around(stream, "desk", "Pays.", url, caller=USERS)
    if server == "ag_ui":
        from strands_team.servers import ag_ui

        return ag_ui.app_around(stream, caller=USERS)
    from strands_team.servers import agentcore

    return agentcore.app_around(stream, caller=agentcore.by_agentcore)


def jwt(claims):
    """As AgentCore passes it on, once it has checked the signature."""
    return bearer(f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode()}.x")


def events_in(text):
    return [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")]


def lists_in(holder):
    return {name: holder[name] for name in LISTS if name in (holder or {})}


def responses_in(message):
    given = (part["interruptResponse"] for part in message)
    return {one["interruptId"]: one["response"] for one in given}


class A2ACaller:
    def __init__(self, conversation="c", user="ada"):
        self.conversation, self.user, self.task = conversation, user, None

    def request(self, message, name):
        sent = {"role": "user", "messageId": name, "contextId": self.conversation}
        if isinstance(message, str):
            sent["parts"] = [{"kind": "text", "text": message}]
        else:
            sent |= {"parts": [{"kind": "data", "data": d} for d in message], "taskId": self.task}
        return {"url": "/", "json": rpc("message/stream", message=sent), "headers": self.headers}

    @property
    def headers(self):
        return bearer(self.user)

    def outcome(self, body):
        text, update = "", {}
        for event in events_in(body):
            if "error" in event:
                return Heard(error=event["error"]["message"])
            update = event["result"]
            for artifact in (
                [update["artifact"]] if "artifact" in update else update.get("artifacts", ())
            ):
                text = (text if update.get("append") else "") + artifact["parts"][0]["text"]
        status, tools = update["status"], lists_in(update.get("metadata"))
        if status["state"] == "completed":
            return Heard(text, tools=tools)
        said, *data = status.get("message", {"parts": [{"text": status["state"]}]})["parts"]
        if not data:
            return Heard(error=said["text"], tools=tools)
        if is_taken := status["state"] == "input-required":
            self.task = update.get("taskId") or update["id"]
        asked = data[0]["data"]["interrupts"]
        interrupts = [Interrupt(one["interruptId"], one["name"], one["reason"]) for one in asked]
        return Waiting(interrupts, is_taken=is_taken)

    @staticmethod
    def text_in(event):
        return event.get("result", {}).get("artifact", {"parts": [{}]})["parts"][0].get("text")


class AgUiCaller:
    def __init__(self, conversation="c", user="ada"):
        self.conversation, self.user, self.runs = conversation, user, 0

    def request(self, message, name):
        self.runs += 1
        run = {"threadId": self.conversation, "runId": f"run-{self.runs}", "messages": []}
        if isinstance(message, str):
            run["messages"] = [{"id": name, "role": "user", "content": message}]
        else:
            run["resume"] = [
                {"interruptId": asked, "status": "resolved", "payload": {"approved": said == "yes"}}
                for asked, said in responses_in(message).items()
            ]
        return {"url": "/", "json": run, "headers": bearer(self.user)}

    def outcome(self, body):
        *events, last = events_in(body)
        is_an_error = last["type"] == "RUN_ERROR"
        if asked := last.get("metadata" if is_an_error else "outcome", {}).get("interrupts"):
            interrupts = [Interrupt(one["id"], "", one["metadata"]["asked"]) for one in asked]
            return Waiting(interrupts, is_taken=not is_an_error)
        if is_an_error:
            return Heard(error=last["message"], tools=lists_in(last.get("metadata")))
        pieces = [event for event in events if self.text_in(event)]
        reply = (one["delta"] for one in pieces if one["messageId"] == pieces[-1]["messageId"])
        return Heard("".join(reply), tools=lists_in(last["result"]))

    @staticmethod
    def text_in(event):
        return event["type"] == "TEXT_MESSAGE_CONTENT" and event["delta"]


class AgentCoreCaller:
    def __init__(self, conversation="c", user="ada"):
        self.headers = {SESSION: conversation, **jwt({"sub": user})}

    def request(self, message, name):
        said = (
            {"prompt": message} if isinstance(message, str) else {"answers": responses_in(message)}
        )
        return {"url": "/invocations", "json": said | {"message_id": name}, "headers": self.headers}

    def outcome(self, body):
        last = events_in(body)[-1]
        if asked := last.get("waiting"):
            interrupts = [Interrupt(name, "", reason) for name, reason in asked.items()]
            return Waiting(interrupts, is_taken=last.get("is_taken", True))
        return Heard(last.get("reply", ""), last.get("error", ""), lists_in(last))

    @staticmethod
    def text_in(event):
        return event.get("text")


CALLERS = {"a2a": A2ACaller, "ag_ui": AgUiCaller, "agentcore": AgentCoreCaller}


def needs(server):
    pytest.importorskip({"agentcore": "bedrock_agentcore"}.get(server, server))


def say(http, caller, message, name):
    return caller.outcome(http.post(**caller.request(message, name)).text)
