"""One declaration per tool. Its schema, its validation and its docs all derive from it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from rest_framework.exceptions import ValidationError

from accounts import fields
from accounts.actor import Actor
from accounts.errors import Invalid, Refusal
from accounts.scopes import Scope
from accounts.serializers import Arguments, problem_lines
from mcpserver.answers import Answer
from mcpserver.cursors import Cursor
from mcpserver.schemas import object_schema

Handler = Callable[..., Answer | str]

PROBLEMS_SHOWN = 10


class Effect(Enum):
    """Values: read-only, destructive, idempotent."""

    READS = (True, False, True)
    ADDS = (False, False, False)
    ADDS_ONCE = (False, False, True)
    OVERWRITES = (False, True, True)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    scope: Scope | None
    effect: Effect
    is_paged: bool
    handler: Handler

    @cached_property
    def serializer(self) -> Arguments:
        """Shared by all calls: run_validation keeps no state, and building fields is slow."""
        serializer = self.arguments()
        if self.is_paged:
            serializer.fields["cursor"] = fields.Reference(required=False, max_length=20_000)
        return serializer

    @cached_property
    def definition(self) -> dict[str, Any]:
        read_only, destructive, idempotent = self.effect.value
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": object_schema(self.serializer),
            "annotations": {
                "readOnlyHint": read_only,
                "destructiveHint": destructive,
                "idempotentHint": idempotent,
                "openWorldHint": False,
            },
        }

    def is_open_to(self, actor: Actor) -> bool:
        return self.scope is None or actor.can(self.scope)

    def call(self, actor: Actor, given: Any) -> Answer:
        try:
            if self.scope:
                actor.require(self.scope)
            answer = self.handler(actor, **self.validate(given))
        except Refusal as refusal:
            return Answer([str(refusal)], is_error=True)

        return Answer([answer]) if isinstance(answer, str) else answer

    def validate(self, given: Any) -> dict[str, Any]:
        try:
            arguments: dict[str, Any] = self.serializer.run_validation(given)
        except ValidationError as error:
            problems = list(problem_lines(error.detail))
            lines = [f"- {problem}" for problem in problems[:PROBLEMS_SHOWN]]
            if len(problems) > PROBLEMS_SHOWN:
                lines.append(f"- and {len(problems) - PROBLEMS_SHOWN:,} more")
            raise Invalid("\n".join([f"Invalid arguments for {self.name}:", *lines])) from None

        if not self.is_paged:
            return arguments

        cursor = Cursor.open(self.name, arguments.pop("cursor", ""), arguments)
        return cursor.arguments | {"cursor": cursor}


def tool(
    arguments: type[Arguments], scope: Scope | None, effect: Effect, *, paged: bool = False
) -> Callable[[Handler], Tool]:
    """The handler's name is the tool's, and its docstring is what the model reads."""

    def declare(handler: Handler) -> Tool:
        description = " ".join((handler.__doc__ or "").split())
        return Tool(handler.__name__, description, arguments, scope, effect, paged, handler)

    return declare
