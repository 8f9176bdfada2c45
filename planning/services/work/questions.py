"""An agent's questions to people, and their answers."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Contested, Invalid, NotFound, quoted
from accounts.ids import as_public_id
from accounts.lib import tracing
from accounts.lib.paging import Page, page_in_creation_order
from accounts.lib.prepared import update
from accounts.scopes import Scope
from notifications.models import EventPriority, EventType
from notifications.services.publishing import Announcement
from planning.models import (
    ChangeKind,
    Claim,
    Project,
    Question,
    Run,
    RunOutcome,
    Status,
    Task,
    not_deleted,
)
from planning.refusals import Code
from planning.services.history.journal import Journal, writing
from planning.services.projects.access import NO_PROJECT_YET, access_project, visible_projects
from planning.services.tasks.access import access_task
from planning.services.work import holders, leases, notices, runs
from planning.services.work.guards import outside_run

QUESTION_LENGTH = 4_000
ANSWER_LENGTH = 4_000
OPTION_LENGTH = 200
OPTIONS_LIMIT = 10
# A waiting call comes back once more just after its time is up, and must still find its question.
GRACE = timedelta(seconds=5)


class Asking(NamedTuple):
    question: Question
    is_waiting: bool  # the caller still waits for the answer


def visible_questions(actor: Actor) -> QuerySet[Question]:
    questions = Question.objects.filter(not_deleted("task"), project_id__in=actor.project_ids)
    return questions.select_related("project", "task", "asker", "answered_by", "run")


def open_questions(actor: Actor) -> QuerySet[Question]:
    """Select the questions that wait for a person, oldest first."""
    actor.require(Scope.VIEW_TASKS)
    unanswered = visible_questions(actor).filter(answered_at=None, withdrawn_at=None)
    return unanswered.exclude(task__status=Status.DONE).order_by("pk")


def list_questions(
    actor: Actor, *, task_id: str = "", is_open: bool = False, after: int = 0
) -> Page[Question]:
    actor.require(Scope.VIEW_TASKS)
    questions = open_questions(actor) if is_open else visible_questions(actor)
    if task_id:
        questions = questions.filter(task=access_task(actor, task_id))
    return page_in_creation_order(questions, after)


def access_question(actor: Actor, reference: str) -> Question:
    actor.require(Scope.VIEW_TASKS)
    try:
        return visible_questions(actor).get(public_id=as_public_id(reference) or "")
    except Question.DoesNotExist:
        raise NotFound(
            f"Question {quoted(reference)} not found.", code=Code.QUESTION_NOT_FOUND
        ) from None


def ask(
    actor: Actor,
    *,
    text: str,
    task_id: str = "",
    project_slug: str = "",
    options: list[str] | None = None,
    worker: str | None = None,
    wait_seconds: int = 0,
    usage: runs.Usage | None = None,
) -> Asking:
    """Put a question, or find that it stands already. So a waiting call can be repeated."""
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id) if task_id else None
        claim = leases.expire_or_get_claim(journal, task) if task else None
        project = task.project if task else project_to_ask_in(actor, project_slug)
        question = same_question(actor, project, task, text)

        if question is None:
            if task:
                check_may_ask(actor, task, claim, worker)
            question = Question(project=project, task=task, asker=actor.member, text=text)
            question.options = list(dict.fromkeys(options or []))
            put(journal, question, runs.run_of(claim) if claim else None)

        question.task = task
        # A runner reports the usage of the agents that it has given a key.
        if usage and not actor.credential.run_pk and claim and claim.run_id == question.run_id:
            runs.store_report(actor, runs.run_of(claim), {"usage": usage})

        if question.held_until and not question.is_open:
            # This call brings the answer, so the same words after it are a new question.
            question.held_until = None
            update(question, "held_until")
        elif question.is_open and wait_seconds and not question.held_until:
            question.held_until = timezone.now() + timedelta(seconds=wait_seconds)
            update(question, "held_until")
            if claim:
                leases.keep_until(claim, question.held_until + GRACE)

        # The clock is read once, or a wait could end without its run ending.
        is_waiting = is_waited_for(question)
        if task and claim and is_waiting:
            journal.renew_claim_on(task)
        elif task and question.is_open and not is_waiting:
            set_aside(journal, question, task, claim)

    return Asking(question, is_waiting)


def same_question(actor: Actor, project: Project, task: Task | None, text: str) -> Question | None:
    is_current = Q(answered_at=None, withdrawn_at=None) | Q(held_until__gt=timezone.now() - GRACE)
    if trace := tracing.current.get():
        # Several calls may have waited for one answer, and each is to get it.
        is_current |= Q(answered_at__gt=trace.began_at) | Q(withdrawn_at__gt=trace.began_at)
    own = visible_questions(actor).filter(is_current, asker=actor.member)
    return own.filter(project=project, task=task, text=text).last()


def is_waited_for(question: Question) -> bool:
    return question.is_open and bool(question.held_until and question.held_until > timezone.now())


def check_may_ask(actor: Actor, task: Task, claim: Claim | None, worker: str | None) -> None:
    if actor.credential.task_pk not in (None, task.pk):
        raise outside_run()
    if task.status == Status.DONE:
        raise Invalid(f"{task.key} is done. Ask without taskId.", code=Code.TASK_DELIVERED)

    holders.check_run_is_open(task, worker)
    if claim:
        holders.check_holder(actor, task, claim, worker)
        holders.check_worker_is_clear(actor, task, claim, worker)


def project_to_ask_in(actor: Actor, project_slug: str) -> Project:
    """Without a project, a question goes where its asker last worked, or else to its first."""
    if project_slug:
        return access_project(actor, project_slug)
    if run := runs.visible_runs(actor).filter(member=actor.member).last():
        return run.project
    if project := visible_projects(actor).first():
        return project
    raise NotFound(f"A question needs a project. {NO_PROJECT_YET}", code=Code.NO_PROJECT)


def put(journal: Journal, question: Question, run: Run | None) -> None:
    question.run = run
    journal.record(question.task or question.project, ChangeKind.ASKED).insert([question])
    notices.question_asked(question)
    if question.task:
        journal.announce_task(question.task, EventType.TASK_UPDATED, action="asked")


def set_aside(journal: Journal, question: Question, task: Task, claim: Claim | None) -> None:
    """End the asker's work on the task, which then waits in todo for the answer."""
    is_askers = claim.run_id == question.run_id if claim else task.assignee_id == question.asker_id
    if task.status != Status.IN_PROGRESS or not is_askers:
        return

    is_new = bool(journal.changes) and journal.changes[-1].kind == ChangeKind.ASKED
    change = journal.changes[-1] if is_new else journal.record(task, ChangeKind.ASKED)
    if claim:
        leases.end_claim(change, task, claim, RunOutcome.ASKED)
    leases.give_back(journal, change, task, claim or leases.claim_behind_assignee(task))


def end_abandoned_waits() -> None:
    """End the runs of the callers who did not come back when their wait was over."""
    overdue = Question.objects.filter(held_until__lt=timezone.now() - GRACE)

    for seen in overdue.select_related("asker__organization"):
        with writing(Actor.of_the_server(seen.asker)) as journal:
            for question in overdue.filter(pk=seen.pk).select_related("task__project"):
                if (task := question.task) and question.is_open and not task.deleted_at:
                    set_aside(journal, question, task, leases.held_claim(task))
                question.held_until = None
                update(question, "held_until")


def answer(actor: Actor, *, question_id: str, answer: str) -> Question:
    answer = answer.strip()
    if not answer:
        raise Invalid("The answer is empty. Choose an option, or write something.")
    if len(answer) > ANSWER_LENGTH:
        raise Invalid(f"The answer is over the limit of {ANSWER_LENGTH:,} characters.")

    now = timezone.now()
    return close(actor, question_id, ChangeKind.ANSWERED, answer=answer, answered_at=now)


def dismiss(actor: Actor, *, question_id: str) -> Question:
    """Let the work go on without an answer."""
    return close(actor, question_id, ChangeKind.DISMISSED, withdrawn_at=timezone.now())


def close(actor: Actor, question_id: str, kind: ChangeKind, **fields: Any) -> Question:
    actor.require_person("answer a question")

    with writing(actor) as journal:
        question = access_question(actor, question_id)
        if not question.is_open:
            raise Contested(
                f"{how_closed(question)} Nothing was changed.", code=Code.QUESTION_CLOSED
            )

        task = question.task
        change = journal.record(task or question.project, kind)
        change.update([question], answered_by=actor.member, **fields)

        if task:
            journal.announce_task(task, EventType.TASK_UPDATED, action=kind.value)
        journal.announcements.append(news_for_asker(question))

    return question


def how_closed(question: Question) -> str:
    who = question.answered_by.name if question.answered_by else "Someone"
    if question.answered_at:
        return f"{who} has answered this already: {quoted(question.answer, 200)}."
    return f"{who} has dismissed this question."


def news_for_asker(question: Question) -> Announcement:
    payload = {"questionId": question.public_id, "question": question.text[:200]}
    payload |= {"answer": question.answer} if question.answered_at else {}
    payload |= {"taskId": question.task.key} if question.task else {}
    return Announcement(
        EventType.QUESTION_ANSWERED,
        question.project,
        Scope.EDIT_TASKS,
        payload,
        frozenset([question.asker_id]),
        EventPriority.HIGH,
        is_personal=True,
    )


class OtherQuestions(NamedTuple):
    next: Question | None
    remaining: int


def others_among(questions: QuerySet[Question], shown: Question) -> OtherQuestions:
    """The next is a later one if there is any, so that a person can pass over several."""
    others = questions.exclude(pk=shown.pk)
    return OtherQuestions(others.filter(pk__gt=shown.pk).first() or others.first(), others.count())
