"""Take in a request's body, up to the limit of its route."""

import io
import re
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import RequestAborted, RequestDataTooBig

# This leaves room for the headers and the other fields of a multipart form.
FORM_ALLOWANCE = 64 * 1024

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]


def body_may_exceed(scope: Scope, size: int) -> bool:
    headers = dict(scope["headers"])
    return b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > size


def file_for_body(scope: Scope) -> IO[bytes]:
    kept_in_memory = settings.FILE_UPLOAD_MAX_MEMORY_SIZE
    is_large = body_may_exceed(scope, kept_in_memory)
    return tempfile.SpooledTemporaryFile(kept_in_memory) if is_large else io.BytesIO()


def is_large_upload(scope: Scope) -> bool:
    """True if the body may be larger than what any route takes from a stranger."""
    usual_limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    return body_may_exceed(scope, usual_limit) and body_limit(scope["path"]).max_bytes > usual_limit


def without_body(scope: Scope) -> Scope:
    of_the_body = (b"content-length", b"content-type", b"transfer-encoding")
    return scope | {"headers": [each for each in scope["headers"] if each[0] not in of_the_body]}


@dataclass(frozen=True)
class BodyLimit:
    stated_megabytes: int  # what the error message says
    max_bytes: int  # what is enforced


def body_limit(path: str) -> BodyLimit:
    for pattern, megabytes in settings.UPLOAD_LIMITS.items():
        if re.fullmatch(pattern, path):
            return BodyLimit(megabytes, megabytes * 2**20 + FORM_ALLOWANCE)

    max_bytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    return BodyLimit(max_bytes // 2**20, max_bytes)


async def read_body(scope: Scope, receive: Receive, *, into: IO[bytes]) -> None:
    limit = body_limit(scope["path"])
    declared_size = int(dict(scope["headers"]).get(b"content-length", 0))

    while max(declared_size, into.tell()) <= limit.max_bytes:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise RequestAborted

        into.write(message.get("body", b""))
        if not message.get("more_body") and into.tell() <= limit.max_bytes:
            into.seek(0)
            return

    raise RequestDataTooBig(f"Request body is over the limit of {limit.stated_megabytes} MB.")
