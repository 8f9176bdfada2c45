"""What every page shares: the signed-in Actor, the current organization, and refusals."""

import ipaddress
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, wraps
from typing import Any, Concatenate, ParamSpec
from urllib.parse import urlencode, urlsplit
from zoneinfo import ZoneInfo

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.sessions.backends.base import UpdateError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme

from accounts import hooks
from accounts.actor import Actor, Credential, Door
from accounts.errors import Busy, Invalid, NotAllowed, NotFound, Refusal, TooOften
from accounts.lib.side_writes import write_on_the_side
from accounts.lib.tracing import note_actor
from accounts.models import Member, Organization, User
from accounts.services import people

Arguments = ParamSpec("Arguments")

CURRENT_ORGANIZATION = "organization"
ZONE_COOKIE = "driftline_zone"
STATUSES = {NotFound: 404, NotAllowed: 403, TooOften: 429, Busy: 503}

# Handed back when a form's subject has gone, so that nothing typed is lost.
TYPED_FIELDS = ("title", "name", "description", "content", "comment")


def signed_in_user(request: HttpRequest) -> User:
    assert isinstance(request.user, User), "LoginRequiredMiddleware guards this view"
    return request.user


def memberships(request: HttpRequest) -> list[Member]:
    if "memberships" not in vars(request):
        vars(request)["memberships"] = list(people.memberships_of(signed_in_user(request)))
    found: list[Member] = vars(request)["memberships"]
    return found


def current_member(request: HttpRequest) -> Member | None:
    """Return the user's membership in the organization that `?org=` names, or in the last used."""
    by_organization = {each.organization.public_id: each for each in memberships(request)}

    if wanted := request.GET.get("org"):
        return by_organization.get(wanted)
    return by_organization.get(
        request.session.get(CURRENT_ORGANIZATION, ""), memberships(request)[0]
    )


def switch_organization(request: HttpRequest, organization: Organization) -> None:
    # Saved here, because the session middleware would fail the page if it could not save.
    request.session[CURRENT_ORGANIZATION] = organization.public_id
    with suppress(UpdateError):
        write_on_the_side("the current organization", request.session.save, waits=True)
    request.session.modified = False


def page(
    view: Callable[Concatenate[HttpRequest, Actor, Arguments], HttpResponseBase],
) -> Callable[Concatenate[HttpRequest, Arguments], HttpResponseBase]:
    """Give a view its Actor, and show any refusal that it raises as a page."""

    @wraps(view)
    def wrapper(
        request: HttpRequest, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> HttpResponseBase:
        member = current_member(request)
        if member is None:
            raise Http404

        # Only opening a page switches: what an older tab fetches in the background must not.
        is_visit = request.headers.get("Sec-Fetch-Dest", "document") == "document"
        if is_visit and request.session.get(CURRENT_ORGANIZATION) != member.organization.public_id:
            switch_organization(request, member.organization)

        actor = note_actor(Actor(member, Credential(Door.BROWSER)))
        try:
            with timezone.override(readers_zone(request)):
                response = view(request, actor, *args, **kwargs)
        except Refusal as refusal:
            response = refusal_page(request, refusal)

        if "Cache-Control" not in response:
            add_never_cache_headers(response)
        return response

    return wrapper


def status_for(refusal: Refusal) -> int:
    return next((status for kind, status in STATUSES.items() if isinstance(refusal, kind)), 400)


def explain(refusal: Refusal) -> str:
    return refusal.with_hint(hooks.page_hints())


def refusal_page(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    response = shown_refusal(request, refusal, status_for(refusal))
    if isinstance(refusal, Busy):
        response["Retry-After"] = str(Busy.RETRY_SECONDS)
    return response


def shown_refusal(request: HttpRequest, refusal: Refusal, status: int) -> HttpResponse:
    # The page that asked stays as it is, with what was typed, and shows this text.
    if "HX-Request" in request.headers:
        return HttpResponse(explain(refusal), "text/plain; charset=utf-8", status)

    typed = [text for name in TYPED_FIELDS if (text := request.POST.get(name))]
    if status == 404:
        return render(request, "404.html", {"typed": typed}, status=404)

    context = {"title": "That cannot be done", "text": explain(refusal), "typed": typed}
    return render(request, "notice.html", context, status=status)


def notice(request: HttpRequest, title: str, text: str, *, status: int = 200) -> HttpResponse:
    return render(request, "notice.html", {"title": title, "text": text}, status=status)


def own_origin() -> str:
    """Write BASE_URL as a browser does in its Origin header."""
    parts = urlsplit(settings.BASE_URL.lower())
    default_port = {"http": ":80", "https": ":443"}[parts.scheme]
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"


def readers_zone(request: HttpRequest) -> ZoneInfo | None:
    """Return the time zone that the reader's browser has left in a cookie."""
    try:
        return ZoneInfo(request.COOKIES.get(ZONE_COOKIE, ""))
    except (KeyError, ValueError, OSError):
        return None


def url_in(organization: Organization, name: str, *args: str, **query: str) -> str:
    """Keys and slugs are unique only within an organization, so every URL names it."""
    query_string = urlencode({"org": organization.public_id} | query, doseq=True)
    return f"{path_named(name, *args)}?{query_string}"


@lru_cache(2_000)
def path_named(name: str, *args: str) -> str:
    return reverse(name, args=args)


def go_to(actor: Actor, name: str, *args: str) -> HttpResponseRedirect:
    return HttpResponseRedirect(url_in(actor.organization, name, *args))


def referring_page(request: HttpRequest) -> str | None:
    parts = urlsplit(request.headers.get("Referer", ""))
    path = f"{parts.path}?{parts.query}"

    is_ours = path.startswith("/") and url_has_allowed_host_and_scheme(path, None)
    return path if is_ours else None


def go_back(request: HttpRequest, actor: Actor) -> HttpResponseRedirect:
    """Redirect to the page that the form was on."""
    return HttpResponseRedirect(referring_page(request) or url_in(actor.organization, "home"))


def valid(form: forms.BaseForm) -> dict[str, Any]:
    """Return a small form's cleaned data, or refuse with its first mistake."""
    for name, errors in form.errors.items():
        raise Invalid(f"{form[name].label}: {errors[0]}" if name in form.fields else errors[0])
    return form.cleaned_data


def posted(request: HttpRequest) -> Any:
    """Return the data to bind a form to, which is None unless the request is a POST."""
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Show a refusal on the form, which keeps what was typed."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, forms.ValidationError(explain(refusal), code=type(refusal).__name__))


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except (Invalid, TooOften) as refusal:
        messages.error(request, explain(refusal))
        note_refusal(request)


def note_refusal(request: HttpRequest) -> None:
    """Let this form be sent again, although its answer is a redirect."""
    vars(request)["may_be_resent"] = True


def note_effect(request: HttpRequest) -> None:
    """Answer a repeat of this form from the record, although its answer is an error."""
    vars(request)["may_be_resent"] = False


def may_be_resent(request: HttpRequest, response: HttpResponseBase) -> bool:
    return bool(vars(request).get("may_be_resent", response.status_code >= 400))


def status_of(*shown: forms.BaseForm) -> int:
    for kind in (TooOften, Busy):
        if any(form.has_error("__all__", kind.__name__) for form in shown):
            return STATUSES[kind]
    return 400 if any(form.errors for form in shown) else 200


def client_address(request: HttpRequest) -> str:
    """Return the address to count a client by. The server has applied X-Forwarded-For."""
    try:
        address = ipaddress.ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return "unknown"

    if isinstance(address, ipaddress.IPv6Address):
        # One household has a whole /64.
        return str(address.ipv4_mapped or ipaddress.IPv6Network((address, 64), strict=False))
    return str(address)


def navigation(request: HttpRequest) -> dict[str, Any]:
    if not isinstance(getattr(request, "user", None), User):
        return {}

    member = current_member(request) or memberships(request)[0]
    return {"me": member, "memberships": memberships(request), "org": member.organization}
