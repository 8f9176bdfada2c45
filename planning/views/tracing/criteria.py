"""A criterion is named by `?id=`, since its id is any text that a caller chose."""

from typing import cast

from django.http import HttpRequest, HttpResponse

from accounts import web
from accounts.actor import Actor
from planning.addresses import path_of
from planning.services.tracing import criteria, overrides
from planning.services.tracing.evidence import EvidenceInput
from planning.services.work import resuming
from planning.views.shared import edit_page, task_action
from planning.views.tracing.forms import (
    CriterionForm,
    CriterionStatusForm,
    EvidenceForm,
    NewCriterionForm,
    OverrideForm,
    TestPatternsForm,
)


@task_action
def add(request: HttpRequest, actor: Actor, key: str) -> None:
    criteria.add_criterion(actor, task_id=key, **web.valid(NewCriterionForm(request.POST)))


@web.page
def edit(request: HttpRequest, actor: Actor, key: str) -> HttpResponse:
    criterion_id = request.GET.get("id", "")
    criterion = criteria.get_criterion(actor, task_id=key, criterion_id=criterion_id)
    form = CriterionForm(web.posted(request), criterion)

    if form.is_valid():
        with form.saving():
            criteria.edit_criterion(actor, task_id=key, criterion_id=criterion_id, **form.edits())
            return web.go_to(actor, "task", criterion.task.key)

    title = f"Edit {criterion.key} of {criterion.task.key}"
    return edit_page(request, form, title=title, back=path_of(actor.organization, criterion.task))


@task_action
def change(request: HttpRequest, actor: Actor, key: str) -> None:
    criterion_id = request.GET.get("id", "")

    if "remove" in request.POST:
        resuming.remove_criterion(actor, task_id=key, criterion_id=criterion_id)
    elif "tests" in request.POST:
        tests = web.valid(TestPatternsForm(request.POST))["tests"]
        criteria.edit_criterion(
            actor, task_id=key, criterion_id=criterion_id, based_on={}, tests=tests
        )
    elif "ref" in request.POST:
        evidence = cast(EvidenceInput, web.valid(EvidenceForm(request.POST)))
        resuming.record_result(actor, task_id=key, criterion_id=criterion_id, test_refs=[evidence])
    else:
        status = web.valid(CriterionStatusForm(request.POST))["status"]
        resuming.record_result(actor, task_id=key, criterion_id=criterion_id, status=status)


@task_action
def override(request: HttpRequest, actor: Actor, key: str) -> None:
    overrides.override(actor, task_id=key, **web.valid(OverrideForm(request.POST)))
