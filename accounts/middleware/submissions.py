"""Give a form that is sent twice one effect, and both requests the first answer.

The `csrf_token` tag puts a random token in every form. A request that has the token, address and
fields of the one before it is a repeat. A request without a token is never one.
"""

import hashlib
import json
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.cookies import SimpleCookie
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase

from accounts import web
from accounts.errors import Busy
from accounts.lib.turns import busy_on_timeout, free_cursor_of, is_timeout
from accounts.middleware.stamps import STAMP_FIELD
from accounts.models import Submission
from accounts.services import submissions
from accounts.services.submissions import Sender, SentForm

TOKEN_FIELD = "submission"
NOT_CONTENT = ("csrfmiddlewaretoken", STAMP_FIELD)

# How long a repeat may hold a thread while the first request is at work.
WAIT_SECONDS = 10.0
POLL_SECONDS = 0.03


@dataclass(frozen=True)
class FirstSending:
    form: SentForm
    submission: Submission


@dataclass(frozen=True)
class Repeat:
    cookies: SimpleCookie


class SubmitOnceMiddleware:
    """List this before the middleware that sets cookies, since they are part of an answer.

    It also runs before the CSRF check, which a repeat fails if the first request signed in.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)

        match vars(request).get("sending"):
            case FirstSending(form, submission):
                # The answer is true without its record. A repeat is told that it is not known.
                with suppress(Busy), busy_on_timeout():
                    finish(request, form, submission, response)
            case Repeat(cookies):
                response.cookies = cookies
        return response

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *arguments: Any
    ) -> HttpResponse | None:
        is_form = request.method == "POST" and not getattr(view, "csrf_exempt", False)
        if not is_form or not request.POST.get(TOKEN_FIELD):
            return None

        cookie = request.COOKIES.get(settings.CSRF_COOKIE_NAME, "")
        sender = Sender(cookie, request.user.pk)
        form = SentForm(request.POST[TOKEN_FIELD], content_of(request), sender)
        try:
            with busy_on_timeout():
                return begin(request, form)
        except Busy as busy:
            return web.refusal_page(request, busy)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Answer a form whose write gave up waiting for a lock."""
        if "sending" not in vars(request) or not is_timeout(error):
            return None

        free_cursor_of(error)
        return web.refusal_page(request, Busy())


def content_of(request: HttpRequest) -> str:
    fields = [each for each in request.POST.lists() if each[0] not in NOT_CONTENT]
    files = [
        (name, identify(each)) for name in request.FILES for each in request.FILES.getlist(name)
    ]
    return json.dumps([request.get_full_path(), sorted(fields), files])


def identify(upload: "UploadedFile[bytes]") -> tuple[str | None, str]:
    digest = hashlib.sha256()
    for chunk in upload.chunks():
        digest.update(chunk)

    upload.seek(0)
    return upload.name, digest.hexdigest()


def begin(request: HttpRequest, form: SentForm) -> HttpResponse | None:
    """Return the answer to a repeat, or None if the view should run."""
    deadline = time.monotonic() + WAIT_SECONDS

    while True:
        submission, is_first = submissions.claim(form)
        if is_first:
            vars(request)["sending"] = FirstSending(form, submission)
            return None

        if submission.is_answered:
            return answer_repeat(request, form, submission)
        if submissions.is_overdue(submission):
            return sent_already(request, "It is not known whether that went through.")
        if time.monotonic() >= deadline:
            # The browser sends it again, unless it has given up on this request.
            web.note_refusal(request)
            return HttpResponseRedirect(request.get_full_path(), preserve_request=True)
        time.sleep(POLL_SECONDS)


def answer_repeat(
    request: HttpRequest, form: SentForm, submission: Submission
) -> HttpResponse | None:
    is_same_browser = submissions.is_from_same_browser(submission, form)
    if not is_same_browser and not submissions.is_from_same_person(submission, form):
        return None

    answer = submissions.answer_of(submission, form)
    if answer is None or not may_still_read(answer):
        return sent_already(request, "It went through then, and nothing more was done now.")

    # The cookies may hold a session, which belongs to one browser.
    if is_same_browser:
        vars(request)["sending"] = Repeat(SimpleCookie("; ".join(answer["cookies"])))
    return HttpResponse(
        b64decode(answer["content"]), status=answer["status"], headers=answer["headers"]
    )


def may_still_read(answer: dict[str, Any]) -> bool:
    """A page may show anything that its reader could read, so the loss of any right counts."""
    rights = answer.get("rights")
    return not rights or submissions.rights_of(answer["reader"]).issuperset(rights)


def sent_already(request: HttpRequest, outcome: str) -> HttpResponse:
    text = f"This form was sent a while ago. {outcome} Open its page again to see how things stand."
    if "HX-Request" in request.headers:
        return HttpResponse(text, "text/plain; charset=utf-8", 409)
    return web.notice(request, "That was sent already", text, status=409)


def finish(
    request: HttpRequest, form: SentForm, submission: Submission, response: HttpResponseBase
) -> None:
    # A download changes nothing, and a refused form may be sent again.
    if not isinstance(response, HttpResponse) or web.may_be_resent(request, response):
        submissions.release(submission)
        return

    answer: dict[str, Any] = {
        "status": response.status_code,
        "headers": dict(response.headers),
        "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
        "content": b64encode(response.content).decode(),
    }
    if response.content:
        reader = request.user.pk
        answer |= {"reader": reader, "rights": sorted(submissions.rights_of(reader))}

    after = Sender(request.META.get("CSRF_COOKIE", ""), request.user.pk)
    submissions.keep_answer(submission, form, answer, after=after)
