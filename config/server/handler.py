"""An ASGI handler that runs all of a request's synchronous code in one call on a fixed thread pool.

Django's own handler gives each request a new thread, and so new database and Redis connections. It
also switches threads for every middleware.
"""

import asyncio
import io
import re
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

from django.conf import settings
from django.core import signals
from django.core.cache import close_caches
from django.core.exceptions import RequestAborted, RequestDataTooBig
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.base import reset_urlconf
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string

from accounts.discovery import MCP_PATHS
from accounts.errors import Busy, CommonCode, error_body
from accounts.lib.threads import run_in_pool, run_with_database
from accounts.lib.tracing import Trace, tracing
from config.monitoring.logs import log_request
from config.server import lanes
from config.server.uploaders import may_upload
from notifications.waiting import HeldResponse

# This leaves room for the headers and the other fields of a multipart form.
FORM_ALLOWANCE = 64 * 1024

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Any], Awaitable[None]]


class PooledHandler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        # None of the caches has anything to close after a request.
        signals.request_finished.disconnect(close_caches)
        # Every request has the same URLs.
        signals.request_finished.disconnect(reset_urlconf)

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        trace, started_at = Trace(), time.perf_counter()

        with file_for_body(scope) as body:
            try:
                if is_large_upload(scope) and not await run_with_database(self.admits, scope):
                    response = await run_in_pool(self.refuse_upload, scope, trace)
                else:
                    await read_body(scope, receive, into=body)
                    lane = lanes.lane_of(scope, body)
                    response = await run_in_pool(self.respond, scope, body, trace, lane=lane)
                    lanes.note_caller(scope, trace.actor)
            except RequestAborted:
                return
            except (RequestDataTooBig, Busy) as error:
                response = await run_in_pool(early_refusal, scope, error)
                trace.route = "mcp" if scope["path"] in MCP_PATHS else trace.route

        seconds = time.perf_counter() - started_at
        waited = (
            await await_held_response(response, receive, trace)
            if isinstance(response, HeldResponse)
            else 0
        )
        response["X-Request-Id"] = trace.id

        try:
            if isinstance(response, StreamingHttpResponse):
                await self.stream(response, receive, send)
            else:
                await self.send_response(response, send)
        finally:
            log_and_count(trace, scope["method"], response.status_code, seconds, waited)

    def admits(self, scope: Scope) -> bool:
        try:
            request, _ = self.create_request(without_body(scope), io.BytesIO())
            return request is not None and may_upload(request)
        except DatabaseError:
            # Nobody can tell now. The view checks again, and says if the database is away.
            return True

    def refuse_upload(self, scope: Scope, trace: Trace) -> HttpResponseBase:
        """Let the view refuse the request in its usual words, as if it had no body."""
        response = self.respond(without_body(scope), io.BytesIO(), trace)

        # A page would blame the form's token, which is in the body.
        is_page = not scope["path"].startswith("/api/")
        if is_page and response.status_code == 403:
            notice = {"title": "You are signed out", "text": "Sign in, and send the file again."}
            return HttpResponse(render_to_string("notice.html", notice), status=403)
        return response

    def respond(self, scope: Scope, body: IO[bytes], trace: Trace) -> HttpResponseBase:
        signals.request_started.send(sender=type(self), scope=scope)

        try:
            request, refusal = self.create_request(scope, body)
        except (LookupError, ValueError):
            request = None
            problem = error_body(
                "Malformed Content-Type header.", code=CommonCode.MALFORMED_REQUEST
            )
            refusal = JsonResponse(problem, status=400)

        with tracing(trace):
            response = self.get_response(request) if request else refusal
        assert response is not None

        if request:
            trace.route = route_of(request)
        if not response.streaming:
            response.close()
        return response

    async def stream(self, response: StreamingHttpResponse, receive: Receive, send: Send) -> None:
        """Read a download piece by piece; Django would load all of it into memory first."""
        disconnected = asyncio.ensure_future(receive())

        async def pieces(source: Iterator[bytes]) -> AsyncIterator[bytes]:
            while not disconnected.done():
                piece = await run_in_pool(next, source, None)
                if piece is None:
                    return
                yield piece

        response.streaming_content = pieces(iter(response))
        try:
            await self.send_response(response, send)
        finally:
            disconnected.cancel()
            await run_in_pool(response.close)


async def await_held_response(response: HeldResponse, receive: Receive, trace: Trace) -> float:
    """Wait until the held response is final, and return the seconds waited."""
    started_at = time.perf_counter()
    try_again = response.try_again

    def try_again_traced() -> HttpResponse:
        """Retry, but trace all the tries as one call with the last try's outcome."""
        earlier, trace.calls = trace.calls, []
        try:
            with tracing(trace):
                return try_again()
        finally:
            trace.calls = trace.calls or earlier

    response.try_again = try_again_traced
    disconnected = asyncio.ensure_future(receive())

    await response.hold(disconnected)
    disconnected.cancel()
    return time.perf_counter() - started_at


def route_of(request: HttpRequest) -> str:
    if request.resolver_match:
        return request.resolver_match.route or "/"
    if request.path_info in MCP_PATHS:
        return "mcp"
    return "static" if request.path_info.startswith(settings.STATIC_URL) else "-"


def log_and_count(trace: Trace, method: str, status: int, seconds: float, waited: float) -> None:
    log_request(trace, method, status, seconds, waited)

    if settings.METRICS_TOKEN:
        from config.monitoring.metrics import count_request

        count_request(trace, status, seconds)


def early_refusal(scope: Scope, error: RequestDataTooBig | Busy) -> HttpResponse:
    """Answer a request that has reached no view."""
    if isinstance(error, Busy):
        status, code, headers = 503, error.code, {"Retry-After": str(Busy.RETRY_SECONDS)}
        notice = {"title": "The server is busy", "text": str(error)}
    else:
        status, code, headers = 413, CommonCode.TOO_LARGE, {}
        notice = {"title": "That is too large", "text": f"{error} Nothing was saved."}

    if dict(scope["headers"]).get(b"accept", b"").startswith(b"text/html"):
        return HttpResponse(render_to_string("notice.html", notice), status=status, headers=headers)
    return JsonResponse(error_body(str(error), code=code), status=status, headers=headers)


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
