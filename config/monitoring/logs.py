"""Log one line per request. The formatter adds the request's id to lines and redacts secrets."""

import asyncio
import logging
import re
from contextlib import nullcontext
from typing import TextIO

from accounts.lib.tracing import Trace, current

request_logger = logging.getLogger("driftline.requests")

# This matches the secret part of a path, and every kind of key and token.
SECRET = re.compile(r"(/link/|/consent/|/media/|/uploads/)[\w.-]{16,}|\b(d?rift_|mc_)[!-~]{16,}")
# A line without any of these has no secret, which is far quicker to see.
SIGNS_OF_A_SECRET = ("/", "rift_", "mc_")

# These routes are requested constantly, so their successes are logged only at debug level.
POLLED_ROUTES = ("healthz", "readyz", "metrics", "static")

LONG_HOLD_SECONDS = 1


class RedactingFormatter(logging.Formatter):
    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s %(request_id)s%(message)s")

    def format(self, record: logging.LogRecord) -> str:
        trace = current.get()
        record.request_id = f"request={trace.id} " if trace else ""
        line = super().format(record)
        return SECRET.sub(r"\1\2…", line) if any(s in line for s in SIGNS_OF_A_SECRET) else line


class GatheringHandler(logging.StreamHandler[TextIO]):
    """Write the lines of one turn of the event loop together, since a write gives up the GIL."""

    def __init__(self) -> None:
        super().__init__()
        self.unwritten: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.unwritten.append(self.format(record) + self.terminator)
            if record.name != request_logger.name or not flush_in_next_turn(self):
                self.flush()
        except Exception:
            self.handleError(record)

    def flush(self) -> None:
        with self.lock or nullcontext():
            lines, self.unwritten = self.unwritten, []
            if lines:
                self.stream.write("".join(lines))
                self.stream.flush()


def flush_in_next_turn(handler: logging.Handler) -> bool:
    try:
        asyncio.get_running_loop().call_soon(handler.flush)
    except RuntimeError:
        return False
    return True


def log_request(trace: Trace, method: str, status: int, seconds: float, waited: float) -> None:
    is_polling = trace.route in POLLED_ROUTES or (method, status) == ("GET", 204)
    level = logging.DEBUG if is_polling and status < 400 else logging.INFO
    if any(each.held > LONG_HOLD_SECONDS for each in trace.locks):
        level = logging.WARNING
    if not request_logger.isEnabledFor(level):
        return

    facts = {"request": trace.id, "method": method, "route": trace.route, "status": str(status)}

    if trace.calls:
        facts["tool"] = ",".join(call.name for call in trace.calls)
        facts["outcome"] = ",".join(call.outcome for call in trace.calls)

    if actor := trace.actor:
        facts["actor"], facts["org"] = actor.member.public_id, actor.organization.public_id
        facts["door"] = actor.credential.door

    facts["ms"] = f"{seconds * 1000:.1f}"
    if trace.locks:
        facts["lock_wait_ms"] = f"{sum(each.waited for each in trace.locks) * 1000:.1f}"
        facts["lock_ms"] = f"{sum(each.held for each in trace.locks) * 1000:.1f}"
    if waited:
        facts["waited_ms"] = f"{waited * 1000:.0f}"

    # `log` would also search the stack for its caller, which no line shows.
    line = " ".join(f"{name}={value}" for name, value in facts.items())
    request_logger.handle(
        request_logger.makeRecord(request_logger.name, level, "", 0, line, (), None)
    )
