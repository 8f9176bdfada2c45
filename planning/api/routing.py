"""A route offers an operation over HTTP. Its URL pattern and OpenAPI entry derive from it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from rest_framework.exceptions import ValidationError

from accounts.actor import Actor
from accounts.lib import fields
from accounts.lib.paging import Page, Row
from accounts.lib.serializers import AnyField
from planning.api.cursors import RouteCursor
from planning.api.shapes.base import Shape
from planning.operations.base import Misplaced, Operation, Result
from planning.operations.endpoints import Endpoint

PATH_PARAMETER = re.compile(r"<(?:path:)?(\w+)>")


class Listing(NamedTuple):
    """The rows of a paged answer, and where the list goes on if it does."""

    rows: Sequence[Any]
    next_position: int | None = None

    @classmethod
    def of(cls, page: Page[Row], shown_as: Callable[[Row], Any] = lambda row: row) -> Self:
        position = page.position_after(len(page.rows)) if page.has_more else None
        return cls([shown_as(row) for row in page.rows], position)


@dataclass(frozen=True, kw_only=True, eq=False)
class Route(Endpoint):
    cursor_class = RouteCursor

    method: str
    route: str
    summary: str
    details: str
    shape: type[Shape] | None
    shows: Callable[[Any], Any]
    status: int
    has_secret: bool
    has_many_writes: bool
    tag: str = ""

    @property
    def path_names(self) -> list[str]:
        return PATH_PARAMETER.findall(self.route)

    @property
    def has_body(self) -> bool:
        return self.method in ("POST", "PUT", "PATCH")

    @property
    def is_upload(self) -> bool:
        return "file" in self.serializer.fields

    @property
    def takes_idempotency_key(self) -> bool:
        # A keyed call holds the lock from its first write to its end, which long work must not.
        # Its answer is stored, which a secret must not be.
        is_long = self.is_upload or self.has_many_writes
        return self.method == "POST" and not (is_long or self.has_secret)

    def own_fields(self) -> dict[str, AnyField]:
        cursor = fields.Reference(required=False, help_text="The nextCursor of the page before")
        return {"cursor": cursor} if self.is_paged else {}

    def request_identity(self, arguments: dict[str, Any]) -> Any:
        return [self.method, self.route, arguments]

    def present(self, actor: Actor, cursor: RouteCursor, result: Any) -> Any:
        if self.shape is None:
            return None

        shown, context = self.shows(result), {"actor": actor}
        if not self.is_paged:
            return self.shape(shown, context=context).data

        rows, position = shown
        return {
            "results": self.shape(rows, many=True, context=context).data,
            "nextCursor": None if position is None else cursor.token(a=position),
        }

    def validate_request(self, given: dict[str, Any], from_path: dict[str, str]) -> dict[str, Any]:
        if doubled := given.keys() & from_path.keys():
            raise ValidationError(dict.fromkeys(doubled, "is in the path. Leave it out here."))

        # Models send null for "not given", but a script that sends it means to clear the field.
        cleared = dict.fromkeys(self.clearable_names_set_to_null(given), "null")
        return self.validate(given | cleared | from_path)

    def clearable_names_set_to_null(self, given: dict[str, Any]) -> Iterator[str]:
        for name, field in self.serializer.fields.items():
            if isinstance(field, fields.Clearable) and given.get(name, "") is None:
                yield name


def route(
    address: str,
    operation: Operation[Result],
    shape: type[Shape] | None,
    summary: str,
    details: str = "",
    *,
    shows: Callable[[Result], Any] = lambda result: result,
    lists: Callable[[Result], Listing] | None = None,
    status: int = 200,
    has_secret: bool = False,
    has_many_writes: bool = False,
    name: str = "",
    without: tuple[str, ...] = (),
    fixed: Mapping[str, Any] | None = None,
    misplaced: Misplaced | None = None,
) -> Route:
    """Offer an operation at an address such as "POST tasks".

    `shows` picks what the shape gets of the result. A paged route gives `lists` instead. Without
    a shape the answer is 204. The route's id in OpenAPI is `name`, or else the operation's.
    """
    method, path = address.split()
    return Route(
        name=name or operation.name,
        operation=operation,
        method=method,
        route=path,
        summary=summary,
        details=details,
        shape=shape,
        shows=lists or shows,
        is_paged=lists is not None,
        status=status if shape else 204,
        has_secret=has_secret,
        has_many_writes=has_many_writes,
        without=without,
        fixed=fixed or {},
        misplaced=misplaced or {},
    )


def tagged(tag: str, *routes: Route) -> list[Route]:
    """Put routes under one heading of the OpenAPI document."""
    return [replace(each, tag=tag) for each in routes]
