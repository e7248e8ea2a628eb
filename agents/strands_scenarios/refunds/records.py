"""The data of the refunds task: a customer's request, a person's approval and a risk verdict."""

import json
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from strands_scenarios import BadInput

MAX_REQUEST_BYTES = 100_000

Money = Annotated[Decimal, Field(gt=0, max_digits=9, decimal_places=2)]
Decision = Literal["refunded", "declined", "answered"]

_MONEY = TypeAdapter[Decimal](Money)


def amount_of(value: object) -> Decimal | None:
    """Return the value as a positive amount with at most two decimals, or None if it is not one."""
    try:
        return _MONEY.validate_python(value)
    except ValidationError:
        return None


class RefundRequest(BaseModel):
    """The shop's contact form. Consent to move money is `topic`, not a reading of `message`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, validate_by_name=True
    )

    sender: str = Field(alias="from", pattern=r"^[^@\s]+@[^@\s]+$")
    order: str = Field(min_length=1, max_length=40)
    topic: Literal["refund", "question"]
    message: str = Field(min_length=1)

    @classmethod
    def from_file(cls, path: Path) -> "RefundRequest":
        try:
            if path.stat().st_size > MAX_REQUEST_BYTES:
                raise ValueError(f"it is larger than {MAX_REQUEST_BYTES // 1000} KB")
            return cls.model_validate(json.loads(path.read_bytes()))
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, e['loc'])) or 'file'}: {e['msg']}" for e in error.errors()
            )
            reason = "; ".join(faults)
        except (OSError, ValueError, RecursionError) as error:
            reason = str(error)
        raise BadInput(
            f"{path} is not a refund request ({reason}). "
            'It must be a JSON object in UTF-8 with "from", "order", "topic" and "message".'
        )

    @property
    def prompt(self) -> str:
        form = json.dumps({"request": self.model_dump(by_alias=True)}, ensure_ascii=False)
        return f"Handle this contact form.\n{form}"


class Answer(BaseModel, frozen=True):
    """A person's answer to a refund over the limit. `amount` replaces the one proposed."""

    approved: bool
    amount: Money | None = None


class Risk(BaseModel):
    """The result of assess_risk, unchanged."""

    order_id: str
    customer_id: str
    acceptable: bool
    reason: str
