"""Encodes and decodes JSON that may contain bytes, in the format of the SDK's sessions."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_jsonable_python
from strands.types.session import decode_bytes_values, encode_bytes_values


class Stored(BaseModel):
    """The base class of everything that is written to storage."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


def dumps(value: Any) -> bytes:
    return _encoder.encode(value).encode()


def loads(content: bytes) -> Any:
    value = json.loads(content)
    return decode_bytes_values(value) if b'"__bytes_encoded__"' in content else value


def copied(value: Any) -> Any:
    """Return the value as it will be after it has been stored and read."""
    return loads(dumps(value))


def digest(*values: Any) -> str:
    return hashlib.sha256(dumps(values)).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return encode_bytes_values(value)
    return (
        value.model_dump() if isinstance(value, Stored) else to_jsonable_python(value, fallback=str)
    )


_encoder = json.JSONEncoder(default=_plain)
