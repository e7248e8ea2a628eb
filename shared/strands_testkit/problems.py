"""A test's mistakes, kept until it ends: the SDK or the application may have swallowed them."""

import os
import tempfile
from pathlib import Path

from .errors import OfflineError

_forks = 0


def _count_a_fork() -> None:
    global _forks
    _forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_count_a_fork)


class Problems:
    def __init__(self) -> None:
        self._found: dict[object, BaseException] = {}
        self._process, self._forks = os.getpid(), _forks

    def add(self, error: BaseException, kind: object = None) -> None:
        """Of several of one `kind`, as from a loop, the first is kept."""
        if (
            self._found.setdefault(kind or str(error), error) is error
            and os.getpid() != self._process
        ):
            with self._file.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(f"In a forked process, {error}\n")

    def all(self) -> list[BaseException]:
        if _forks != self._forks and os.getpid() == self._process and self._file.exists():
            self.add(OfflineError(self._file.read_text("utf-8").strip()))
            self._file.unlink()
        return list(self._found.values())

    def forget(self, kind: type[BaseException] = BaseException) -> None:
        self._found = {k: error for k, error in self._found.items() if not isinstance(error, kind)}

    @property
    def _file(self) -> Path:
        return Path(tempfile.gettempdir(), f"strands-testkit-{self._process}-{id(self)}")
