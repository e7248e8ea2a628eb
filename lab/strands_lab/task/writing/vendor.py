"""Decides how a project installs `strands_team` and the test kit.

Neither is on a public index, so a requirement by name alone could install a stranger's package.
"""

import base64
import hashlib
import io
import ipaddress
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, distribution
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Package:
    """The metadata from a package's pyproject.toml, which is not available once it is installed."""

    name: str
    version: str
    folder: str
    """The package's folder in this repository."""
    requires: Sequence[str]
    extras: Mapping[str, Sequence[str]]
    entry_points: str = ""


LIBRARY = Package(
    "strands-team",
    "0.2.0",
    "agents",
    ["strands-agents>=1.67,<2"],
    {
        "a2a": ["strands-agents[a2a]", "a2a-sdk>=0.3,<0.4"],
        "ag-ui": ["ag-ui-protocol>=1,<2", "starlette>=1.11"],
        "agentcore": ["bedrock-agentcore>=1.25,<2", "starlette>=1.11"],
    },
)
KIT = Package(
    "strands-testkit",
    "0.2.0",
    "shared",
    ["strands-agents>=1.20,<2"],
    {},
    "[pytest11]\nstrands_testkit = strands_testkit.plugin\n",
)


def pinned(package: Package) -> tuple[str, dict[Path, bytes]]:
    """Return what follows the @ in the package's requirement, and any files to ship with it."""
    if origin := _origin():
        return f"{origin}#subdirectory={package.folder}", {}
    name, content = _wheel(package)
    return f"{{root:uri}}/vendor/{name}", {Path("vendor", name): content}


def lab() -> str:
    """Return the argument of `pip install` that installs the `strands-patterns` command."""
    origin = _origin()
    return f'"strands-patterns @ {origin}"' if origin else "PATH/TO/YOUR/CLONE/OF/strands-patterns"


def _origin() -> str | None:
    """Return the git URL and commit that we were installed from, if other machines can reach it."""
    with suppress(PackageNotFoundError, LookupError, TypeError, ValueError):
        found = json.loads(distribution("strands-patterns").read_text("direct_url.json") or "")
        if found["vcs_info"]["vcs"] == "git" and is_shared(found["url"]):
            return f"git+{found['url']}@{found['vcs_info']['commit_id']}"
    return None


def is_shared(url: str) -> bool:
    """Return whether a URL is fit to publish: not local or private, and with no credentials."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    with suppress(ValueError):
        if not ipaddress.ip_address(host).is_global:
            return False
    is_named = "." in host and not host.endswith((".local", ".localhost"))
    has_a_secret = parts.password or parts.username not in (None, "git")
    return parts.scheme in ("https", "ssh") and is_named and not has_a_secret


def _wheel(package: Package) -> tuple[str, bytes]:
    """Build a wheel from the installed files, which needs no build tool and no network."""
    module = package.name.replace("-", "_")
    home = Path(str(files(module)))
    found = (file for file in sorted(home.rglob("*")) if file.suffix in (".py", ".typed"))
    content = {file.relative_to(home.parent).as_posix(): file.read_bytes() for file in found}
    # With its content in the version, pip never takes an older copy for this one.
    version = f"{package.version}+g{hashlib.sha256(b''.join(content.values())).hexdigest()[:8]}"
    info = f"{module}-{version}.dist-info"
    content[f"{info}/METADATA"] = "\n".join(_metadata(package, version)).encode()
    content[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    content[f"{info}/entry_points.txt"] = package.entry_points.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}" for name, data in content.items()]
    content[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,"]).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in content.items():
            entry = zipfile.ZipInfo(name)  # With no date.
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return f"{module}-{version}-py3-none-any.whl", packed.getvalue()


def _metadata(package: Package, version: str) -> Iterator[str]:
    yield from ("Metadata-Version: 2.1", f"Name: {package.name}", f"Version: {version}")
    yield "License: MIT"
    yield from (f"Requires-Dist: {one}" for one in package.requires)
    for extra, requirements in package.extras.items():
        yield f"Provides-Extra: {extra}"
        yield from (f'Requires-Dist: {one}; extra == "{extra}"' for one in requirements)
    yield ""


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
