"""Reads from an agent's card where to call it, and whether it speaks our version of A2A."""

import ipaddress
from contextlib import suppress
from dataclasses import dataclass

import httpx
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

VERSION = "0.3"


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class Interface(_Part):
    url: str
    transport: str = "JSONRPC"
    protocol_binding: str | None = None
    """What version 1.0 calls the transport."""
    protocol_version: str = VERSION


class Capabilities(_Part):
    streaming: bool | None = None


class Card(_Part):
    """The fields that we need from an agent card, in version 0.3 or 1.0."""

    name: str
    capabilities: Capabilities | None = None
    url: str | None = None
    preferred_transport: str | None = None
    protocol_version: str = VERSION
    additional_interfaces: list[Interface] | None = None
    supported_interfaces: list[Interface] | None = None

    def interfaces(self) -> list[tuple[str, str, str]]:
        """Return each interface's URL, transport and version, the preferred one first."""
        version = self.protocol_version
        found = [(self.url, self.preferred_transport or "JSONRPC", version)] if self.url else []
        found += [(one.url, one.transport, version) for one in self.additional_interfaces or ()]
        for one in self.supported_interfaces or ():
            found.append((one.url, one.protocol_binding or one.transport, one.protocol_version))
        return found


@dataclass(frozen=True)
class Endpoint:
    url: str
    name: str | None = None
    """The agent's name, or None if no card was found."""
    streams: bool = False
    not_followed: str | None = None
    """The card's own URL, if it was not safe to use."""


class Unsupported(Exception):
    """The agent offers no interface that this client supports."""


async def endpoint_of(http: httpx.AsyncClient, url: str) -> Endpoint:
    """Return the endpoint that the agent's card names, or `url` itself if there is no card."""
    response = await http.get(url.rstrip("/") + AGENT_CARD_WELL_KNOWN_PATH)
    try:
        card = Card.model_validate_json(response.content if response.is_success else b"")
    except ValidationError:
        return Endpoint(url)
    offered = card.interfaces() or [(url, "JSONRPC", VERSION)]
    usable = [at for at, how, version in offered if how.upper() == "JSONRPC" and version < "1"]
    if not usable:
        kinds = dict.fromkeys(f"{version} over {how}" for _, how, version in offered)
        raise Unsupported(
            f"speaks A2A version {' and '.join(kinds)}. This client speaks version {VERSION} over "
            "JSON-RPC, as Strands does. On a2a-sdk 1.x, the service can add that with "
            "enable_v0_3_compat=True and an interface for it in its card."
        )
    given, streams = httpx.URL(url), bool(card.capabilities and card.capabilities.streaming)
    named = given.join(usable[0])
    if _is_safe(given, named, has_a_token="authorization" in http.headers):
        return Endpoint(str(named), card.name, streams)
    return Endpoint(url, card.name, streams, not_followed=str(named))


def _is_safe(given: httpx.URL, named: httpx.URL, *, has_a_token: bool) -> bool:
    """Return False if the card's URL would leak our token, drop TLS or reach a private address."""
    if (named.scheme, named.netloc) == (given.scheme, given.netloc):
        return True
    if has_a_token or named.scheme not in ("https", given.scheme):
        return False
    return named.host == given.host or _is_a_public_name(named.host)


def _is_a_public_name(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_global
    first, _, last = host.rstrip(".").rpartition(".")
    return bool(first) and last[:1].isalpha() and last not in ("localhost", "local", "internal")
