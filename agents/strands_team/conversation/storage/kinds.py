"""Chooses how a storage is written and locked, and refuses one that cannot be locked."""

from collections.abc import Callable
from functools import partial

from strands.storage import InMemoryStorage, LocalFileStorage, S3Storage, Storage

from ... import sdk
from .files import Files, Lock
from .local import LocalFiles
from .s3 import S3Files


def files_of(storage: Storage, name: str, lock: Lock | None) -> Callable[[], Files]:
    """Return a function that creates the conversation's `Files`. Each message needs its own."""
    if lock is not None and not callable(lock):
        raise TypeError(
            "lock= must be a function from a conversation's name to an async context manager, "
            f"but you gave {type(lock).__name__}."
        )
    if isinstance(storage, LocalFileStorage) and not sdk.is_in_a_sandbox(storage):
        return partial(LocalFiles, storage, name, lock)
    if isinstance(storage, S3Storage):
        return partial(S3Files, storage, name, lock)
    if not all(hasattr(storage, method) for method in ("read", "write", "delete", "list")):
        raise TypeError(
            "storage= must be a Strands Storage, such as LocalFileStorage(FOLDER), "
            f"but you gave {type(storage).__name__}."
        )
    if lock is None and not isinstance(storage, InMemoryStorage):
        raise ValueError(
            f"A Conversation cannot lock this {type(storage).__name__}, so two requests could both "
            "make a payment. Pass lock=, a function from a conversation's name to an async "
            "context manager that only one process can hold at a time."
        )
    return partial(Files, storage, name, lock)
