"""The page behind a question's link in a mail, for a browser that need not be signed in."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from accounts import web
from accounts.errors import Refusal
from accounts.lib.tracing import note_actor
from accounts.models import MailLink
from planning.services.work.mails import answering
from planning.services.work.mails.answering import MailedQuestion
from planning.services.work.questions import others_among
from planning.views.work.questions import give_answer


@login_not_required
@never_cache
def question_page(request: HttpRequest, token: str, question_id: str) -> HttpResponse:
    """Only a POST answers, since mail scanners open links."""
    link = answering.find_link(token)
    mailed = answering.find_question(link, question_id) if link else None
    is_its_reader = getattr(request.user, "email", "") == (link.email if link else None)

    if mailed is None or (is_its_reader and request.method != "POST"):
        return to_the_app(request, link, question_id)

    note_actor(mailed.actor)
    with timezone.override(web.readers_zone(request)):
        return answer(request, mailed) if request.method == "POST" else show(request, mailed)


def answer(request: HttpRequest, mailed: MailedQuestion) -> HttpResponse:
    try:
        give_answer(request, mailed.actor, mailed.question.public_id)
    except Refusal as refusal:
        return show(request, mailed, problem=web.explain(refusal))
    return redirect(request.get_full_path())


def show(request: HttpRequest, mailed: MailedQuestion, *, problem: str = "") -> HttpResponse:
    link, actor, question = mailed.link, mailed.actor, mailed.question
    following, remaining = others_among(answering.open_questions_of(link, actor), question)

    context = {
        "question": question,
        "reader": actor.member,
        "org": actor.organization,
        "next_url": following and answering.answer_path(link, following),
        "remaining": remaining,
        "problem": problem,
        "typed": request.POST.get("comment"),
        "sign_in_url": sign_in_url(request, link, question.public_id),
    }
    return render(request, "planning/work/mailed.html", context, status=400 if problem else 200)


def to_the_app(request: HttpRequest, link: MailLink | None, question_id: str) -> HttpResponse:
    """Lead to the question's own page, which says the same of a missing and a hidden one."""
    url = page_url(request, question_id)
    if not request.user.is_authenticated:
        url = sign_in_url(request, link, question_id)

    if request.method == "POST":
        context = {"url": url, "typed": request.POST.get("comment")}
        return render(request, "planning/work/mailed_too_late.html", context, status=410)
    return redirect(url)


def page_url(request: HttpRequest, question_id: str) -> str:
    query = {"org": organization} if (organization := request.GET.get("org")) else None
    return reverse("question", args=[question_id], query=query)


def sign_in_url(request: HttpRequest, link: MailLink | None, question_id: str) -> str:
    known = {"email": link.email} if link else {}
    return reverse("signin", query={"next": page_url(request, question_id)} | known)
