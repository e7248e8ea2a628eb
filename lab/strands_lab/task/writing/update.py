"""Brings a project's `team.py` and tests up to date. It overwrites an edit only when asked to."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path

from strands_scenarios import BadInput
from strands_testkit.fixture.baseline import changes

from . import stamps
from .approvers import no_longer_refused
from .project import BASELINES, CASE_TESTS, RULE_TESTS, Files, baselines_of

_MOST_BYTES = 50_000_000


class Update:
    """One run of `update`. `keep` and `overwrite` are the user's choices for their edited files."""

    def __init__(self, folder: Path, keep: Collection[Path], overwrite: Collection[Path]) -> None:
        self.folder, self.keep, self.overwrite = folder, keep, overwrite
        self.new: Files = {}
        self.kept: list[Path] = []

    def offer(self, path: Path, text: str) -> bool:
        """Propose new text for a file.

        Return True if it is taken, or False if the user's edits stay.
        """
        file = self.folder / path
        old = file.read_text("utf-8-sig") if file.exists() else ""
        if not old or not stamps.is_edited(old) or path in self.overwrite:
            self.new[path] = stamps.stamped(text).encode(errors="replace")
            return True
        if stamps.stamp_of(old) != stamps.digest(text):
            if path not in self.keep:
                raise BadInput(_conflict(path, old, text))
            self.new[path] = stamps.stamped(old, made_from=text).encode()
        self.kept.append(path)
        return False

    def add_tests(self, files: Files) -> None:
        rules = files.get(RULE_TESTS)
        if not rules and (self.folder / RULE_TESTS).exists():
            rules = b'"""There are no rules to test."""'
        for path, content in ({RULE_TESTS: rules} | files).items():
            if content and path.suffix == ".py":
                self.offer(path, content.decode())
            elif content:  # A saved result is named by its hash, so it cannot clash with an edit.
                self.new[path] = content

    def check(self) -> list[str]:
        """Run the new tests in a copy, and return the changes that would fail the old ones."""
        if CASE_TESTS in self.kept:
            return []
        copy = dict(_files_in(self.folder)) | self.new
        for path in (*self.kept, *copy):
            if (path == RULE_TESTS and path in self.kept) or path.is_relative_to(BASELINES):
                copy.pop(path, None)
        baselines, found = baselines_of(copy), list[str]()
        with suppress(OSError):
            tests = (self.folder / CASE_TESTS).read_text("utf-8-sig")
            found += no_longer_refused(tests, self.new[CASE_TESTS].decode())
        for path, content in baselines.items():
            with suppress(OSError, ValueError, LookupError, TypeError):
                before = json.loads((self.folder / path).read_bytes())
                found += [f"{path.stem}: {one}" for one in changes(before, json.loads(content))]
        self.new |= baselines
        return found

    def write(self) -> list[Path]:
        """Write the new files, and return those that changed."""
        changed = []
        for path, content in self.new.items():
            file = self.folder / path
            if not file.exists() or file.read_bytes() != content:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                changed.append(path)
        return [path for path in changed if path not in self.kept]


def _conflict(path: Path, old: str, new: str) -> str:
    yours, ours = (stamps.bare(text).splitlines() for text in (old, new))
    diff = list(
        unified_diff(yours, ours, f"your {path}", "from the roles and cases", lineterm="", n=1)
    )
    name = path.as_posix()
    return "\n".join(
        [
            f"You have edited {name}, and it is out of date. Nothing was written.",
            *diff[:60],
            f"To keep your edits, apply these changes by hand and run again with --keep {name}.",
            f"To discard your edits, run again with --overwrite {name}.",
        ]
    )


def _files_in(folder: Path) -> Iterator[tuple[Path, bytes]]:
    """Yield the project's files, except virtual environments, hidden files and very large files."""
    for parent, folders, names in os.walk(folder):
        shown = (name for name in folders if not name.startswith((".", "__pycache__")))
        folders[:] = [name for name in shown if not Path(parent, name, "pyvenv.cfg").exists()]
        for file in (Path(parent, name) for name in names if not name.startswith(".")):
            if file.is_file() and file.stat().st_size < _MOST_BYTES:
                yield file.relative_to(folder), file.read_bytes()
