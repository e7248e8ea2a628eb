"""Detects whether a test suite uses the kit, by reading its files before any is imported."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|conftest\.py")
_USE = re.compile(
    rb"^\s*(from|import) strands_testkit|\boffline\.(script|policy|auto|replay|record)",
    re.MULTILINE,
)


def uses_the_kit(places: Iterable[Path]) -> bool:
    """Return whether any test file in these paths uses the kit.

    For a file, its whole folder is searched, so that a test is still guarded when it is run alone.
    """
    folders = dict.fromkeys(place.parent if place.is_file() else place for place in places)
    files = (file for folder in folders for file in _test_files(folder))
    return any(_USE.search(file.read_bytes()) for file in files)


def _test_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        shown = (name for name in folders if not name.startswith((".", "_", "node_modules")))
        folders[:] = [name for name in shown if not Path(parent, name, "pyvenv.cfg").exists()]
        files = (Path(parent, name) for name in names if _TEST_FILE.fullmatch(name))
        yield from filter(Path.is_file, files)
