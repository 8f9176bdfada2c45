"""The public pages for requesting a mailed link and for using one."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts import web
from accounts.errors import TooOften
from accounts.forms import EmailForm, NameForm, WaitlistForm
from accounts.models import LinkKind, MailLink, User
from accounts.services import entry, invitations, links, waitlist


@login_not_required
@never_cache
def signin(request: HttpRequest) -> HttpResponse:
    next_url = request.GET.get("next", "")[:2000]
    is_safe = next_url.isprintable() and url_has_allowed_host_and_scheme(next_url, None)
    next_url = next_url if is_safe and next_url.startswith("/") else "/"

    if request.user.is_authenticated and request.method != "POST" and "email" not in request.GET:
        return redirect(next_url)
    return link_request_page(request, LinkKind.SIGN_IN, "accounts/signin.html", next=next_url)


@login_not_required
@never_cache
def join_waitlist(request: HttpRequest) -> HttpResponse:
    return link_request_page(request, LinkKind.WAITLIST, "accounts/waitlist.html")


@login_not_required
@require_POST
def signout(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("signin")


def link_request_page(
    request: HttpRequest, kind: str, template: str, **details: Any
) -> HttpResponse:
    form = EmailForm(web.posted(request), initial={"email": request.GET.get("email")})

    if form.is_valid():
        with web.refusals_on(form):
            email = form.cleaned_data["email"]
            links.limit_sending(email=email, client=web.client_address(request))
            return link_sent(request, links.mail_link(kind, email, **details))

    return render(request, template, {"form": form}, status=web.status_of(form))


def link_sent(request: HttpRequest, link: MailLink) -> HttpResponse:
    return render(request, "accounts/link_sent.html", {"link": link})


def unknown_link(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/link_unknown.html", status=404)


def expired_link(request: HttpRequest, link: MailLink) -> HttpResponse:
    return render(request, "accounts/link_expired.html", {"link": link}, status=410)


def not_invited(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/not_invited.html", status=403)


def too_often(request: HttpRequest, refusal: TooOften) -> HttpResponse:
    return web.notice(request, "Please wait a little", str(refusal), status=429)


@login_not_required
@never_cache
def link_page(request: HttpRequest, token: str) -> HttpResponse:
    """Show a mailed link's page. Only a POST uses the link, since mail scanners open links."""
    link = links.find_link(token)
    if link is None or link.kind == LinkKind.AUTHORIZE:
        return unknown_link(request)

    try:
        if "replace" in request.POST:
            return replace_link(request, link)
        if link.used_at:
            return show_used_link(request, link)
        if link.is_expired:
            return expired_link(request, link)
        return use_link(request, link)
    except links.LinkSpent:
        return redirect(request.path)
    except entry.NotInvited:
        return not_invited(request)
    except TooOften as refusal:
        return too_often(request, refusal)


def replace_link(request: HttpRequest, link: MailLink) -> HttpResponse:
    if link.invitation and link.invitation.withdrawn_at:
        raise entry.NotInvited

    if link.invitation and link.invitation.accepted_at:
        link = MailLink(kind=LinkKind.SIGN_IN, email=link.email)
    return link_sent(request, links.mail_replacement(link, client=web.client_address(request)))


def show_used_link(request: HttpRequest, link: MailLink) -> HttpResponse:
    if isinstance(request.user, User) and request.user.email == link.email:
        return redirect(url_after_signin(link))

    if link.kind != LinkKind.WAITLIST:
        return render(request, "accounts/link_used.html", {"link": link})

    account = entry.usable_account(link.email)
    template = "has_account" if account and not account.is_pending else "waitlist_joined"
    return render(request, f"accounts/{template}.html", {"link": link})


def use_link(request: HttpRequest, link: MailLink) -> HttpResponse:
    account = entry.account_for_link(link)

    if link.kind == LinkKind.WAITLIST and account is None:
        return confirm_waitlist(request, link)
    if account is None:
        raise entry.NotInvited
    if link.kind == LinkKind.WAITLIST and not account.is_pending:
        return render(request, "accounts/has_account.html", {"link": link})

    form = NameForm(web.posted(request))
    if not account.is_pending or account.name:
        del form.fields["name"]

    if form.is_valid():
        auth.login(request, entry.redeem_link(link, **form.cleaned_data))
        # A fixed end, or each switch of organization would put it off.
        request.session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))
        return redirect(url_after_signin(link))

    context = {
        "link": link,
        "account": account,
        "form": form,
        "invitations": invitations.invitations_for(account),
    }
    return render(request, "accounts/welcome.html", context, status=web.status_of(form))


def confirm_waitlist(request: HttpRequest, link: MailLink) -> HttpResponse:
    form = WaitlistForm(web.posted(request), initial=waitlist.earlier_answers(link))

    if form.is_valid():
        waitlist.join(link, **form.cleaned_data)
        return redirect(request.path)

    context = {"link": link, "form": form}
    return render(request, "accounts/waitlist_confirm.html", context, status=web.status_of(form))


def url_after_signin(link: MailLink) -> str:
    if link.invitation and link.invitation.organization:
        return web.url_in(link.invitation.organization, "home")
    return str(link.details.get("next", "/"))
