"""Nothing here connects: hosts come from a mock resolver, and replies from a mock transport."""

import asyncio
import gzip

import httpx
import pytest

from strands_scenarios import AT_ONCE, BadInput
from strands_scenarios.events import download as module
from strands_scenarios.events.download import Unreadable, download
from strands_scenarios.events.tools import MAX_SOURCES, Pages

PUBLIC = "93.184.216.34"
HOSTS = {"public.test": [PUBLIC], "intranet.test": ["10.0.0.5"], "both.test": [PUBLIC, "10.0.0.5"]}
PRIVATE = [
    *("127.0.0.1", "10.1.2.3", "169.254.0.7", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
    *("[::1]", "[::ffff:10.0.0.1]", "[64:ff9b::a00:1]", "intranet.test", "both.test"),
]


@pytest.fixture
def fetch(monkeypatch):
    async def resolve(host):
        return HOSTS.get(host, [host])

    async def run(url, respond, **options):
        def handler(request):
            run.requests.append(request)
            return respond(request)

        return await download(url, transport=httpx.MockTransport(handler), **options)

    monkeypatch.setattr(module, "resolve", resolve)
    run.requests = []
    return run


def html(_):
    return httpx.Response(200, html="<p>Hi</p>")


def redirect_to(url):
    return lambda r: (
        html(r) if r.url.path == "/end" else httpx.Response(302, headers={"location": url})
    )


@pytest.mark.parametrize("host", PRIVATE)
async def test_no_redirect_leads_from_a_public_host_to_a_private_one(fetch, host):
    with pytest.raises(Unreadable, match="private address"):
        await fetch("http://public.test/", redirect_to(f"http://{host}/end"))
    assert len(fetch.requests) == 1


async def test_the_users_own_url_may_be_private(fetch):
    assert await fetch("http://intranet.test/", redirect_to("/end")) == (b"<p>Hi</p>", "utf-8")


@pytest.mark.parametrize("host", PRIVATE)
async def test_a_service_sends_nothing_to_a_private_address(fetch, host):
    with pytest.raises(Unreadable, match="private address"):
        await fetch(f"http://{host}/", html, private_hosts=())
    assert not fetch.requests


async def test_a_service_connects_to_the_address_that_it_checked(fetch):
    await fetch("https://public.test/", html, private_hosts=())
    [sent] = fetch.requests
    assert sent.url.host == PUBLIC
    assert sent.headers["host"] == sent.extensions["sni_hostname"] == "public.test"


async def test_an_allowed_host_is_fetched_on_any_port_but_opens_no_other(fetch):
    allowed = {"private_hosts": ["intranet.test"]}
    assert await fetch("http://intranet.test:8080/", html, **allowed)
    with pytest.raises(Unreadable, match="private address"):
        await fetch("http://intranet.test/", redirect_to("http://10.0.0.6/end"), **allowed)


def bomb(_):
    headers = {"content-encoding": "gzip", "content-type": "text/html"}
    return httpx.Response(
        200, headers=headers, stream=httpx.ByteStream(gzip.compress(bytes(10**7)))
    )


async def slow(_):
    await asyncio.sleep(60)


@pytest.mark.parametrize(
    ("respond", "reason"),
    [
        (lambda _: httpx.Response(404), "HTTP 404"),
        (lambda _: httpx.Response(200, headers={"content-type": "application/pdf"}), "not a web"),
        (redirect_to("/again"), "more than 5 redirects"),
        (redirect_to("file:///notes.html"), r"not an http\(s\) URL"),
        (bomb, "larger than 5 MB"),
    ],
)
async def test_a_page_that_cannot_be_read_gives_its_reason(fetch, respond, reason):
    with pytest.raises(Unreadable, match=reason):
        await fetch("http://public.test/", respond)


async def test_a_slow_page_times_out(fetch, monkeypatch):
    monkeypatch.setattr(module, "SECONDS", 0.01)
    with pytest.raises(Unreadable, match="timed out"):
        await fetch("http://public.test/", slow)


async def test_only_so_many_pages_are_fetched_at_once(monkeypatch):
    at_work, peaks = set(), []

    async def counting(url, **_):
        at_work.add(url)
        await asyncio.sleep(0)
        peaks.append(len(at_work))
        at_work.remove(url)
        return b"", None

    monkeypatch.setattr("strands_scenarios.events.tools.download", counting)
    pages = Pages(f"http://public.test/{number}" for number in range(30))
    await asyncio.gather(*map(pages.fetch_page, pages.sources))
    assert max(peaks) == AT_ONCE


async def test_a_source_that_the_user_did_not_name_is_not_fetched(tmp_path):
    (tmp_path / "secret.html").write_text("Secret")
    with pytest.raises(ValueError, match="not one of this run's sources"):
        await Pages(["a.html"], root=tmp_path).fetch_page("secret.html")


async def test_a_service_reads_no_file_even_if_it_is_a_source(tmp_path):
    (tmp_path / "a.html").write_text("Secret")
    page = await Pages(["a.html"], root=tmp_path, private_hosts=()).fetch_page("a.html")
    assert page == {"source": "a.html", "error": "could not be read: not an http(s) URL"}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["example.com/events"], "not a file, a folder or a URL"),
        (["https://me:secret@public.test/"], "Take the password out"),
        ([f"http://public.test/{n}" for n in range(MAX_SOURCES + 1)], "more than the limit"),
    ],
)
def test_bad_input_is_refused(inputs, message):
    with pytest.raises(BadInput, match=message):
        Pages.from_inputs(inputs)


@pytest.mark.parametrize("url", ["http://public.test:99999/", "http://public.test/"])
async def test_an_impossible_port_skips_the_page(fetch, url):
    with pytest.raises(Unreadable, match="99999 is not a port"):
        await fetch(url, redirect_to("http://public.test:99999/end"))


def test_an_at_sign_in_a_query_is_no_password():
    assert list(Pages.from_inputs([url := "http://public.test?to=a@b.test"]).sources) == [url]


def test_a_proxy_that_cannot_be_used_is_named(cli, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:9")
    for name in ("NO_PROXY", "no_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    assert "the proxy in ALL_PROXY" in cli("run", "single", "http://127.0.0.1:9/", code=1).err
