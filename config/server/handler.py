"""An ASGI handler that runs all of a request's synchronous code in one call on a fixed thread pool.

Django's own handler gives each request a new thread, and so new database and Redis connections. It
also switches threads for every middleware.
"""

import asyncio
import io
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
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

from accounts.authentication import secret_in
from accounts.discovery import MCP_PATHS
from accounts.errors import Busy, CommonCode, error_body
from accounts.lib.threads import run_in_pool, run_with_database
from accounts.lib.tracing import Trace, tracing
from accounts.services import keys
from accounts.services.key_lookups import announcing_key
from config.monitoring.logs import log_request
from config.server import lanes
from config.server.bodies import (
    Receive,
    Scope,
    file_for_body,
    is_large_upload,
    read_body,
    without_body,
)
from config.server.uploaders import may_upload
from notifications.waiting import HeldResponse
from planning.services.work import run_keys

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
                    response = await self.respond_in_turn(scope, body, trace)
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

    async def respond_in_turn(
        self, scope: Scope, body: IO[bytes], trace: Trace
    ) -> HttpResponseBase:
        lane = lanes.lane_of(scope, body)
        # A write can wait long for its turn, so its key is looked up only then.
        with announcing_key(trace.id, api_key_of(scope) if lane is None else ""):
            response = await run_in_pool(self.respond, scope, body, trace, lane=lane)
        lanes.note_caller(scope, trace.actor)
        return response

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


def api_key_of(scope: Scope) -> str:
    """Return the request's secret if it is an agent's key, and not a token or the key of a run."""
    secret = secret_in({name.decode(): value.decode("latin1") for name, value in scope["headers"]})
    is_api_key = secret.startswith(keys.PREFIXES) and not secret.startswith(run_keys.PREFIX)
    return secret if is_api_key else ""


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
