"""Collect who made a request and what it called, for its log line and the metrics."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

# The logging setup imports this module before models can be imported.
if TYPE_CHECKING:
    from accounts.actor import Actor

Outcome = Literal["ok", "refused", "failed"]


class Call(NamedTuple):
    """One call of an MCP tool or of a REST operation."""

    via: Literal["mcp", "api"]
    name: str
    outcome: Outcome
    seconds: float


class LockUse(NamedTuple):
    """The seconds for which one write waited for its lock, and held it."""

    waited: float
    held: float


@dataclass
class Trace:
    # It is no secret, and asking the system for random bytes would give up the GIL.
    id: str = field(default_factory=lambda: random.randbytes(8).hex())
    began_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    # This is the URL pattern, because the path itself may hold a secret.
    route: str = "-"
    actor: "Actor | None" = None
    calls: list[Call] = field(default_factory=list)
    locks: list[LockUse] = field(default_factory=list)
    until_answered: ExitStack = field(default_factory=ExitStack)


current: ContextVar[Trace | None] = ContextVar("trace", default=None)


@contextmanager
def tracing(trace: Trace) -> Iterator[None]:
    reset_token = current.set(trace)
    try:
        yield
    finally:
        current.reset(reset_token)
        trace.until_answered.close()


def note_actor(actor: "Actor") -> "Actor":
    if trace := current.get():
        trace.actor = actor
    return actor


def note_call(call: Call) -> None:
    if trace := current.get():
        trace.calls.append(call)


def note_lock(waited: float, held: float) -> None:
    if trace := current.get():
        trace.locks.append(LockUse(waited, held))


def outcome_of(status: int) -> Outcome:
    return "failed" if status >= 500 else "refused" if status >= 400 else "ok"
