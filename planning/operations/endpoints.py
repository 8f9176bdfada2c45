"""What tools and routes do alike: validation, cursors, idempotency and waiting."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar

from accounts.actor import Actor
from accounts.lib.serializers import AnyField, Arguments
from accounts.lib.turns import busy_on_timeout
from planning.operations.base import Misplaced, Operation, Provisional, Result
from planning.operations.cursors import Cursor
from planning.services.history import receipts
from planning.services.history.locking import within_one_project
from planning.services.history.receipts import Outcome


@dataclass(frozen=True, kw_only=True, eq=False)
class Endpoint(ABC):
    """An operation as one front end offers it."""

    cursor_class: ClassVar[type[Cursor]]

    name: str
    operation: Operation[Any]
    is_paged: bool = False
    # The operation's arguments that callers cannot give here.
    without: tuple[str, ...] = ()
    # Values for those of the operation's parameters that are not arguments.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    misplaced: Misplaced = field(default_factory=dict)

    @abstractmethod
    def own_fields(self) -> dict[str, AnyField]:
        """Return the arguments that the front end adds, such as `cursor`."""

    @abstractmethod
    def present(self, actor: Actor, cursor: Any, result: Any) -> Any:
        """Turn a result into the answer. JSON must be able to hold that of a keyed call."""

    def present_briefly(self, result: Any) -> Any:
        """Give a stand-in for an answer that is too slow to write under the lock, or else None."""
        return None

    @abstractmethod
    def request_identity(self, arguments: dict[str, Any]) -> Any:
        """Return what a second call with the same idempotency key must have in common."""

    @cached_property
    def serializer(self) -> Arguments:
        """All calls share this, as run_validation keeps no state and building fields is slow."""
        serializer = self.operation.arguments()
        serializer.misplaced = {**serializer.misplaced, **self.misplaced}

        for name in self.without:
            del serializer.fields[name]
        for name, own in self.own_fields().items():
            serializer.fields[name] = own

        return serializer

    def validate(self, given: Any) -> dict[str, Any]:
        arguments: dict[str, Any] = self.serializer.run_validation(given)
        return arguments

    def perform(self, actor: Actor, validated: dict[str, Any], key: str = "") -> Outcome:
        """Run the operation, or repeat the answer that the idempotency key had before."""
        arguments = dict(validated)
        token = arguments.pop("cursor", "")
        cursor = (
            self.cursor_class.read(self.name, token, arguments)
            if token
            else self.cursor_class(self.name, arguments)
        )

        given = {**cursor.arguments, **self.fixed}

        def run() -> Any:
            with busy_on_timeout():
                return self.operation.run(actor, given, cursor)

        def outcome_of(result: Any) -> Outcome:
            wait = result.wait if isinstance(result, Provisional) else None
            return Outcome(self.present(actor, cursor, result), wait)

        def keyed_work() -> Outcome:
            result = run()
            if brief := self.present_briefly(result):
                return Outcome(brief, None, lambda: self.present(actor, cursor, result))
            return outcome_of(result)

        # A later page only reads, so it needs no receipt.
        if key and not token:
            once = partial(receipts.once, actor, key, self.request_identity(arguments), keyed_work)
            return receipts.complete(actor, key, self.under_narrowest_lock(actor, given, once))
        return outcome_of(self.under_narrowest_lock(actor, given, run))

    def under_narrowest_lock(
        self, actor: Actor, given: Mapping[str, Any], write: Callable[[], Result]
    ) -> Result:
        if not self.operation.is_local:
            return write()

        task_id, project_slug = given.get("task_id", ""), given.get("project_slug", "")
        return within_one_project(actor, write, task_id=task_id, project_slug=project_slug)
