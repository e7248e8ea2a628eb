"""Downloads one page, with limits on the time, the size and the addresses that it may reach."""

import asyncio
import ipaddress
import socket
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

import httpx

MAX_BYTES = 5_000_000
MAX_REDIRECTS = 5
SECONDS = 20

_HEADERS = {"User-Agent": "strands-patterns", "Accept-Encoding": "gzip"}
_TOO_LARGE = f"larger than {MAX_BYTES // 1_000_000} MB"
BAD_PROXY = (
    "the proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. "
    'For a SOCKS proxy, run: pip install "httpx[socks]"'
)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
ssl_context = cache(httpx.create_ssl_context)


class Unreadable(Exception):
    """A source could not be read. The message is the reason for skipping it."""


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Unreadable(error.strerror) from error
    if len(content) > MAX_BYTES:
        raise Unreadable(_TOO_LARGE)
    return content


async def download(
    url: str,
    *,
    private_hosts: Collection[str] | None = None,
    transport: httpx.AsyncBaseTransport | None = None,
) -> tuple[bytes, str | None]:
    """Return a page's body, and the charset from its Content-Type header.

    A service passes `private_hosts`. Every host that is not in that list must then be public, and
    the connection goes to the exact address that was checked. Without `private_hosts`, the user's
    own URL may be private, but a redirect may not lead from a public host to a private one.
    """
    served = private_hosts is not None
    try:
        client = httpx.AsyncClient(
            verify=ssl_context(), transport=transport, trust_env=not served, timeout=None
        )
    except (ImportError, ValueError) as error:
        raise Unreadable(BAD_PROXY) from error
    try:
        async with asyncio.timeout(SECONDS), client:
            target, must_be_public = httpx.URL(url), served
            for _ in range(MAX_REDIRECTS + 1):
                if target.scheme not in ("http", "https") or not target.host:
                    raise Unreadable("not an http(s) URL")
                if not 0 <= (target.port or 0) < 2**16:
                    raise Unreadable(f"{target.port} is not a port")
                request = client.build_request("GET", target, headers=_HEADERS)
                if target.host not in (private_hosts or ()):
                    must_be_public |= await _check(request, must_be_public, pin=served)
                response = await client.send(request, stream=True)
                try:
                    if not response.has_redirect_location:
                        return await _body(response), response.charset_encoding
                finally:
                    await response.aclose()
                target = target.join(response.headers["location"])
    except TimeoutError as error:
        raise Unreadable(f"timed out after {SECONDS} s") from error
    except httpx.ConnectError as error:
        reason = "its certificate is not trusted" if "CERT" in str(error) else "no connection"
        raise Unreadable(reason) from error
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unreadable(f"{type(error).__name__}: {error}") from error
    raise Unreadable(f"more than {MAX_REDIRECTS} redirects")


async def resolve(host: str) -> list[str]:
    with suppress(OSError):
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return [str(info[4][0]) for info in sorted(found, key=lambda info: info[0])]  # IPv4 first.
    return []


async def _check(request: httpx.Request, must_be_public: bool, *, pin: bool) -> bool:
    """Return whether the host is public, and raise if it must be but is not.

    A host that does not resolve counts as public, because a proxy may still know it. With `pin`,
    the request is changed to use the address that was checked.
    """
    host = request.url.raw_host.decode()
    addresses = await resolve(host)
    public = all(map(_is_public, addresses))
    if must_be_public and not public:
        raise Unreadable("it leads to a private address")
    if pin:
        if not addresses:
            raise Unreadable("no connection")
        request.url = request.url.copy_with(host=addresses[0])
        request.extensions["sni_hostname"] = host
        request.headers["Connection"] = "close"  # The next host may share the address.
    return public


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(address) % 2**32) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not address.is_multicast and not address.is_reserved


async def _body(response: httpx.Response) -> bytes:
    if not response.is_success:
        raise Unreadable(f"HTTP {response.status_code}")
    kind = response.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
    if kind not in ("text/html", "application/xhtml+xml", "text/plain"):
        raise Unreadable(f"not a web page ({kind[:60]})")
    # One layer of gzip expands a chunk a thousand times at most. Stacked layers have no bound.
    encoding = response.headers.get("content-encoding", "").lower()
    if "," in encoding or encoding in ("br", "zstd"):
        raise Unreadable("compressed in a way that was not asked for")
    body = bytearray()
    async for chunk in response.aiter_bytes():
        if len(body) + len(chunk) > MAX_BYTES:
            raise Unreadable(_TOO_LARGE)
        body += chunk
    return bytes(body)
