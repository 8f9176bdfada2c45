"""The page on which a person answers a question."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts import web
from accounts.actor import Actor
from planning.services.work import questions


class AnswerForm(forms.Form):
    option = forms.CharField(required=False)
    comment = forms.CharField(required=False, label="Answer")
    dismiss = forms.BooleanField(required=False)


def give_answer(request: HttpRequest, actor: Actor, question_id: str) -> None:
    """Answer with the option that was tapped, and with what was typed besides."""
    given = web.valid(AnswerForm(request.POST))

    if given["dismiss"]:
        questions.dismiss(actor, question_id=question_id)
        messages.success(request, "The question is dismissed.")
    else:
        answer = "\n\n".join(filter(None, [given["option"], given["comment"]]))
        questions.answer(actor, question_id=question_id, answer=answer)
        messages.success(request, "Your answer is on its way.")


@web.page
def question_page(request: HttpRequest, actor: Actor, question_id: str) -> HttpResponse:
    if request.method == "POST":
        give_answer(request, actor, question_id)
        if "HX-Request" in request.headers:
            return web.go_back(request, actor)
        return web.go_to(actor, "question", question_id)

    question = questions.access_question(actor, question_id)
    others = questions.others_among(questions.open_questions(actor), question)
    context = {"question": question, "next": others.next, "remaining": others.remaining}
    return render(request, "planning/work/question.html", context)
