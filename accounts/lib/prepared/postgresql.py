"""Run one statement, or several, with one call into libpq.

A cursor of psycopg makes many calls, and gives up the GIL in each. With other threads waiting for
the GIL, that costs more than the statement itself. The same is true of libpq's pipeline mode.
"""

import time
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import psycopg
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq.abc import PGresult

PLANS_KEPT = 200
MOST_HELD = 50
# A plan that was made for small tables is slow once they have grown, and PostgreSQL keeps it until
# they are next analyzed. So a connection discards its plans after a slow round trip.
SLOW_SECONDS = 0.05
SECONDS_BETWEEN_DISCARDS = 5
SUCCESSES = (pq.ExecStatus.TUPLES_OK, pq.ExecStatus.COMMAND_OK)


class Command(NamedTuple):
    # The SQL and the types of its parameters.
    plan: tuple[bytes, Any]
    parameters: Any = None


BEGIN, COMMIT = Command((b"BEGIN", None)), Command((b"COMMIT", None))


class DirectCursor:
    """One connection's cursor for recurring statements, whose plans PostgreSQL keeps."""

    takes_held_writes = True

    def __init__(self, driver: psycopg.Connection[Any]) -> None:
        self.driver, self.link = driver, driver.pgconn
        self.escaping = pq.Escaping(self.link)
        self.rows: list[Any] = []
        self.rowcount = 0
        # Django's log of queries reads this.
        self._query = SimpleNamespace(query=b"")

        self.plan_names: dict[tuple[bytes, Any], bytes] = {}
        self.plans_made = 0
        self.discarded_at, self.should_discard = time.monotonic(), False

        # These four serve round_trips.py.
        self.holding = HoldingCursor(self)
        self.holds_at_depth: int | None = None
        self.held: list[Command] = []
        self.answers: dict[str, tuple[list[Any], list[Any]]] = {}

        # Django's slower loader of moments only sets the time zone, which the connection has.
        context = driver.cursor()
        moments = psycopg.adapters.types["timestamptz"].oid
        loader: Any = psycopg.adapters.get_loader(moments, pq.Format.TEXT)
        context.adapters.register_loader(moments, loader)
        self.transformer = Transformer(context)

    def execute(self, sql: str, values: list[Any]) -> None:
        self._query.query = with_numbered_places(sql)
        if (rows := self.take_answer(sql, values)) is not None:
            self.rows, self.rowcount = rows, len(rows)
            return

        result = self.send(self.command(sql, values))
        self.rows, self.rowcount = self.rows_of(result), result.command_tuples or 0

    def fetchall(self) -> list[Any]:
        rows, self.rows = self.rows, []
        return rows

    def take_answer(self, sql: str, values: list[Any]) -> list[Any] | None:
        """Return the rows of a query that was read ahead, and forget them."""
        asked_with, rows = self.answers.pop(sql, (None, None))
        return rows if asked_with == values else None

    def rows_of(self, result: PGresult) -> list[Any]:
        self.transformer.set_pgresult(result)
        return self.transformer.load_rows(0, result.ntuples, tuple)

    def commit(self) -> None:
        # PostgreSQL would roll back without an error.
        if self.link.transaction_status == pq.TransactionStatus.INERROR:
            raise psycopg.InternalError("An earlier statement of this transaction has failed.")
        self.send(COMMIT)

    def command(self, sql: str, values: list[Any]) -> Command:
        parameters = self.transformer.dump_sequence(values, [PyFormat.TEXT] * len(values))
        return Command((with_numbered_places(sql), self.transformer.types), parameters)

    def send(self, *asked: Command) -> PGresult:
        """Run the held commands and then these, until one fails. Return the last one's result."""
        commands, self.held = [*self.held, *asked], []
        if not self.driver.autocommit and self.link.transaction_status == pq.TransactionStatus.IDLE:
            commands.insert(0, BEGIN)

        if self.driver.prepare_threshold is not None:
            return self.run_planned(commands)

        for (sql, types), parameters in commands:
            result = self.check(self.link.exec_params(sql, parameters, types))
        return result

    def run_planned(self, commands: list[Command]) -> PGresult:
        if self.should_discard:
            self.check(self.link.exec_(b"DISCARD PLANS"))
            self.discarded_at = time.monotonic()

        names, sent_at = self.plans_for(commands), time.monotonic()
        if len(commands) == 1:
            result = self.link.exec_prepared(names[0], commands[0].parameters)
        else:
            result = self.link.exec_(b";".join(map(self.as_call, names, commands)))

        was_slow = time.monotonic() - sent_at >= SLOW_SECONDS
        self.should_discard = was_slow and sent_at - self.discarded_at >= SECONDS_BETWEEN_DISCARDS

        if result.status not in SUCCESSES:
            # A migration may have outdated a plan.
            for command in commands:
                self.plan_names.pop(command.plan, None)
        return self.check(result)

    def as_call(self, name: bytes, command: Command) -> bytes:
        # Through EXECUTE, these would take effect only after the rest of the round trip.
        if command in (BEGIN, COMMIT):
            return command.plan[0]
        if not command.parameters:
            return b"EXECUTE " + name
        quote = self.escaping.escape_literal
        literals = [b"NULL" if each is None else quote(each) for each in command.parameters]
        return b"EXECUTE %s(%s)" % (name, b",".join(literals))

    def plans_for(self, commands: list[Command]) -> list[bytes]:
        missing = {each.plan for each in commands if each.plan not in self.plan_names}
        if self.plans_made + len(missing) > PLANS_KEPT:
            self.check(self.link.exec_(b"DEALLOCATE ALL"))
            self.plan_names, self.plans_made = {}, 0
        return [self.plan_names.get(each.plan) or self.prepare(each.plan) for each in commands]

    def prepare(self, plan: tuple[bytes, Any]) -> bytes:
        self.plans_made += 1
        name = b"driftline_%d" % self.plans_made
        self.check(self.link.prepare(name, *plan))
        self.plan_names[plan] = name
        return name

    def check(self, result: PGresult) -> PGresult:
        if result.status in SUCCESSES:
            return result
        if self.driver.closed:
            raise psycopg.OperationalError(result.get_error_message())
        raise error_from_result(result)


class HoldingCursor:
    """This keeps a statement, whose result nobody reads, for the connection's next round trip."""

    takes_held_writes = True
    rowcount = 1

    def __init__(self, direct: DirectCursor) -> None:
        self.direct, self._query = direct, direct._query

    def execute(self, sql: str, values: list[Any]) -> None:
        self._query.query = with_numbered_places(sql)
        if sql.startswith("UPDATE"):
            # Only PostgreSQL can notice a missing row before the commit that follows at once.
            sql = f"WITH updated AS ({sql} RETURNING 1) SELECT 1 / count(*) FROM updated"

        self.direct.held.append(self.direct.command(sql, values))
        if len(self.direct.held) >= MOST_HELD:
            self.direct.send()


@lru_cache(2 * PLANS_KEPT)
def with_numbered_places(sql: str) -> bytes:
    places = sql.replace("%%", "").count("%s")
    return (sql % tuple(f"${number + 1}" for number in range(places))).encode()
