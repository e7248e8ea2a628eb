"""The shop's database, and the tools that read and change it.

The tools trust their caller, as the systems behind real tools often do. It is the rules in rules.py
that stop an agent from paying for the wrong order.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from .records import Decision, amount_of

RETURN_DAYS = 30
MAX_CHARGEBACKS = 1

Json = dict[str, Any]

_DURABLE = "PRAGMA synchronous = FULL;"
_NOT_DURABLE = "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;"


@dataclass(frozen=True)
class Done:
    """What has been carried out for the request."""

    paid: str | None
    declined: bool
    confirmed: bool

    @property
    def is_decided(self) -> bool:
        return bool(self.paid or self.declined)

    @property
    def outcome(self) -> Decision:
        return "refunded" if self.paid else "declined" if self.declined else "answered"


class Shop:
    """One request's copy of the shop. With `durable=False`, writes don't wait for the disk."""

    # Guards the `kept_open` connection, as each tool runs in its own thread.
    _lock = threading.Lock()

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self.path = path
        self._sync = _DURABLE if durable else _NOT_DURABLE
        self._kept: sqlite3.Connection | None = None

    @classmethod
    def create(cls, path: Path, *, durable: bool = True) -> "Shop":
        shop = cls(path, durable=durable)
        sample = Path(__file__).with_name("shop.sql").read_text()
        with closing(sqlite3.connect(path)) as database:
            database.executescript(f"{shop._sync} BEGIN; {sample} COMMIT;")
        return shop

    @contextmanager
    def kept_open(self) -> Iterator["Shop"]:
        """Use one connection for all queries in this block, as connecting is slow."""
        self._kept = self._connect()
        try:
            yield self
        finally:
            with self._lock, closing(self._kept):
                self._kept = None

    def query(self, sql: str, *values: object) -> list[Json]:
        """Run one statement in its own transaction."""
        with self._lock:
            if self._kept:
                return [dict(row) for row in self._kept.execute(sql, values)]
        with closing(self._connect()) as database:
            return [dict(row) for row in database.execute(sql, values)]

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self.path.absolute().as_uri()}?mode=rw"
        database = sqlite3.connect(
            uri, uri=True, timeout=30, isolation_level=None, check_same_thread=False
        )
        database.row_factory = sqlite3.Row
        database.executescript(self._sync)
        return database

    def _row(self, sql: str, *values: object) -> Json:
        return next(iter(self.query(sql, *values)), {})

    def done(self) -> Done:
        row = self._row(
            "SELECT (SELECT cents FROM refunds) AS paid,"
            " (SELECT count(*) FROM declines) AS declined,"
            " (SELECT count(*) FROM confirmations) AS confirmed"
        )
        paid = money(row["paid"]) if row["paid"] else None
        return Done(paid, bool(row["declined"]), bool(row["confirmed"]))

    @property
    def tools(self) -> list[Callable[..., Json]]:
        return [
            self.lookup_order,
            self.lookup_customer,
            self.check_eligibility,
            self.assess_risk,
            self.issue_refund,
            self.decline_refund,
            self.send_confirmation,
        ]

    def lookup_order(self, order_id: str) -> Json:
        """Get an order's item, amount and age."""
        order: Json = {"order_id": order_id, "found": False}
        if row := self._row("SELECT * FROM orders WHERE id = ?", order_id):
            order |= {"found": True, "item": row["item"], "amount": money(row["cents"])}
            order["days_since_delivery"] = row["days_since_delivery"]
        return {"order": order}

    def lookup_customer(self, email: str) -> Json:
        """Get the account, with its customer id, that has this e-mail address."""
        sql = "SELECT id AS customer_id, name, email, phone, address FROM customers WHERE email = ?"
        return {"customer": self._row(sql, email) or {"customer_id": "unknown", "email": email}}

    def check_eligibility(self, order_id: str, customer_id: str) -> Json:
        """Find out whether this customer can have this order refunded, and for how much."""
        sql = "SELECT * FROM orders WHERE id = ? AND customer_id = ?"
        verdict: Json = {"order_id": order_id, "customer_id": customer_id, "eligible": False}
        if not (row := self._row(sql, order_id, customer_id)):
            verdict["reason"] = "there is no such order on your account"
        elif row["refunded_earlier"]:
            verdict["reason"] = "it has been refunded before"
        else:
            days = row["days_since_delivery"]
            verdict["reason"] = f"it came {days} days ago, and returns are open for {RETURN_DAYS}"
            if days <= RETURN_DAYS:
                verdict |= {"eligible": True, "amount": money(row["cents"])}
        return {"eligibility": verdict}

    def assess_risk(self, order_id: str, customer_id: str) -> Json:
        """Find out whether the fraud risk of refunding this order is acceptable."""
        row = self._row("SELECT chargebacks FROM customers WHERE id = ?", customer_id)
        acceptable = bool(row) and row["chargebacks"] <= MAX_CHARGEBACKS
        reason = "no sign of fraud" if acceptable else "the account needs a manual review"
        ids = {"order_id": order_id, "customer_id": customer_id}
        return {"risk": {**ids, "acceptable": acceptable, "reason": reason}}

    def issue_refund(self, order_id: str, customer_id: str, amount: Decimal) -> Json:
        """Pay a refund. This moves money. The result has the amount that was really paid."""
        if not amount_of(amount):
            raise ValueError("amount must be a positive sum of whole cents.")
        sql = "INSERT OR IGNORE INTO refunds VALUES (?, ?, ?)"
        self.query(sql, order_id, customer_id, int(amount * 100))
        paid = self._row("SELECT cents FROM refunds WHERE order_id = ?", order_id)["cents"]
        return {"decision": {"order_id": order_id, "outcome": "refunded", "amount": money(paid)}}

    def decline_refund(self, order_id: str, reason: str) -> Json:
        """Record that a refund is declined, with a reason that the customer may read."""
        self.query("INSERT OR IGNORE INTO declines VALUES (?, ?)", order_id, reason)
        return {"decision": {"order_id": order_id, "outcome": "declined", "reason": reason}}

    def send_confirmation(self, to: str, outcome: Decision, text: str) -> Json:
        """E-mail the outcome to the customer. Only the first message for a request is sent."""
        self.query("INSERT OR IGNORE INTO confirmations VALUES (1, ?, ?, ?)", to, outcome, text)
        sent = self._row("SELECT recipient, outcome FROM confirmations")
        return {"confirmation": {"to": sent["recipient"], "outcome": sent["outcome"]}}


def money(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"
