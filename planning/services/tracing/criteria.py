"""A task's acceptance criteria, changed as a whole list or one at a time."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Required, TypedDict, Unpack

from django.db.models import QuerySet
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid, NotFound, quoted, some_of
from accounts.lib.prepared import prepared
from accounts.scopes import Scope
from notifications.models import EventType
from planning.models import ChangeKind, Criterion, CriterionStatus, Evidence, Task
from planning.refusals import Code
from planning.richtext.meaning import meaning_digest
from planning.services.history.conflicts import BasedOn, check_unchanged
from planning.services.history.journal import changing, writing
from planning.services.history.recording import Recorder, Values, save_fields
from planning.services.tasks.access import access_task
from planning.services.tracing import evidence, results
from planning.services.tracing.evidence import EvidenceInput
from planning.services.work import leases

CRITERIA_LIMIT = 200
PATTERNS_LIMIT = 50
VERDICTS = (CriterionStatus.PASSED, CriterionStatus.FAILED)
OWN_FIELDS = ("title", "description", "tests", "status")


class CriterionTexts(TypedDict, total=False):
    title: str
    description: str


class CriterionDemands(CriterionTexts, total=False):
    tests: list[str]


class CriterionDetails(CriterionDemands, total=False):
    status: str
    test_refs: list[EvidenceInput]


class CriterionInput(CriterionDetails, total=False):
    id: Required[str]


def normalize_key(key: str) -> str:
    """Make `AC_1` equal to `ac-1`. As a new criterion it would drop the old one's evidence."""
    return re.sub(r"[\s_-]+", "-", key.casefold())


def free_keys(known: list[str]) -> Iterator[str]:
    """Yield ids of the form `ac-N` that are not among these."""
    taken = set(map(normalize_key, known))
    numbered = (f"ac-{number}" for number in itertools.count(len(known) + 1))
    return (key for key in numbered if key not in taken)


def criteria_of(task: Task) -> list[Criterion]:
    rows = criteria_in_order(task.pk)
    return with_evidence(task, rows, evidence_on_task(task.pk) if rows else [])


def with_evidence(task: Task, rows: list[Criterion], evidence: list[Evidence]) -> list[Criterion]:
    criteria = {criterion.pk: criterion for criterion in rows}
    for criterion in criteria.values():
        criterion.task, criterion.test_refs = task, []

    for reference in evidence:
        # A criterion may have been added since the others were read.
        if reference.criterion_id in criteria:
            reference.criterion = criteria[reference.criterion_id]
            reference.criterion.test_refs.append(reference)

    return list(criteria.values())


@prepared
def criteria_in_order(task_pk: int) -> QuerySet[Criterion]:
    return Criterion.objects.filter(task_id=task_pk)


def evidence_with_authors() -> QuerySet[Evidence]:
    return Evidence.objects.select_related("added_by", "overridden_by")


@prepared
def evidence_on_task(task_pk: int) -> QuerySet[Evidence]:
    return evidence_with_authors().filter(criterion__task_id=task_pk)


@prepared
def evidence_on(criterion_pk: int) -> QuerySet[Evidence]:
    return evidence_with_authors().filter(criterion_id=criterion_pk)


def find(task: Task, known: list[Criterion], criterion_id: str) -> Criterion:
    for criterion in known:
        if normalize_key(criterion.key) == normalize_key(criterion_id):
            return criterion

    advice = f"Its criteria: {some_of(each.key for each in known)}." if known else "It has none."
    raise NotFound(
        f"Criterion {quoted(criterion_id)} not found on {task.key}. {advice}",
        code=Code.CRITERION_NOT_FOUND,
    )


def access_criterion(task: Task, criterion_id: str) -> Criterion:
    found = find(task, criteria_in_order(task.pk), criterion_id)
    [criterion] = with_evidence(task, [found], evidence_on(found.pk))
    return criterion


def list_criteria(actor: Actor, *, task_id: str) -> list[Criterion]:
    actor.require(Scope.VIEW_TASKS)
    return criteria_of(access_task(actor, task_id))


def get_criterion(actor: Actor, *, task_id: str, criterion_id: str) -> Criterion:
    actor.require(Scope.VIEW_TASKS)
    return access_criterion(access_task(actor, task_id), criterion_id)


def replace_criteria(
    actor: Actor, task: Task, wanted: list[CriterionInput], *, is_guarded: bool = False
) -> Values:
    """Replace the list. A criterion whose id stays keeps the fields left out, its evidence too.

    `is_guarded` says that the caller asked not to overwrite anyone. The result has the criteria
    that changed, before and after.
    """
    check_ids_differ([each["id"] for each in wanted])

    unmatched = {normalize_key(criterion.key): criterion for criterion in criteria_of(task)}
    before = [snapshot(criterion) for criterion in unmatched.values()]
    criteria, edited, altered = [], [], []

    with changing(actor, task) as change:
        for position, given in enumerate(wanted):
            fields: dict[str, Any] = {"position": position}
            fields |= {n: v for n, v in given.items() if n in OWN_FIELDS}

            criterion = unmatched.pop(normalize_key(given["id"]), None)
            if criterion is None:
                criterion = new_criterion(change, task, given["id"], fields)
            elif changed := change.assign(criterion, **fields):
                if says_something_else := is_reworded(changed):
                    change.assign(criterion, requirement=None)
                if says_something_else or "tests" in changed:
                    check_may_alter(actor, task, f"changes criterion {quoted(criterion.key)} of")
                    altered.append(criterion)
                edited.append(criterion)
            criteria.append(criterion)

        save_fields(edited, "position", *OWN_FIELDS, "requirement")
        evidence.outdate_proof(change, altered)
        change.insert([criterion for criterion in criteria if criterion.pk is None])

        added, dropped = [], []
        for criterion, given in zip(criteria, wanted, strict=True):
            if "test_refs" in given:
                new, gone = evidence.compare_evidence(
                    actor, criterion, criterion.test_refs, given["test_refs"]
                )
                evidence.check_may_drop(actor, criterion, gone, is_guarded=is_guarded)
                added += new
                dropped += gone
        evidence.save_evidence(change, added=added, dropped=dropped)

        removed = list(unmatched.values())
        check_criteria_kept(actor, task, {criterion.key for criterion in removed})
        change.remove([reference for criterion in removed for reference in criterion.test_refs])
        change.remove(removed)

    after = [snapshot(criterion) for criterion in criteria]
    return differences(before, after)


def new_criterion(change: Recorder, task: Task, key: str, fields: dict[str, Any]) -> Criterion:
    criterion = Criterion(task=task, key=key, **fields)
    criterion.test_refs = []

    if change.kind != ChangeKind.CREATED and task.has_started and task.project.requires_verified:
        criterion.changed_at = timezone.now()
        if criterion.tests:
            check_may_alter(change.actor, task, "chooses the tests for a criterion of")
    return criterion


def is_reworded(changed: Values) -> bool:
    """Tell whether a criterion's changed fields say something else, formatting aside."""
    old_title, new_title = changed.get("title", ["", ""])
    old_text, new_text = changed.get("description", ["", ""])
    return old_title.split() != new_title.split() or (
        old_text != new_text and meaning_digest(old_text) != meaning_digest(new_text)
    )


def is_settled_for(actor: Actor, task: Task) -> bool:
    """Tell whether what the task has to prove is no longer this actor's to change."""
    return actor.is_agent and task.has_started and task.project.requires_verified


def check_may_alter(actor: Actor, task: Task, action: str) -> None:
    if is_settled_for(actor, task):
        raise Invalid(
            f"In project {task.project.slug} only a person, or a sync from the default branch, "
            f"{action} a started task.",
            code=Code.TASK_SETTLED,
            key=task.key,
        )


def check_ids_differ(ids: list[str]) -> None:
    for key, count in Counter(map(normalize_key, ids)).items():
        if count > 1:
            raise Invalid(
                f"Criterion id {quoted(key)} is given {count} times. Each needs its own.",
                code=Code.CRITERION_EXISTS,
            )


def differences(before: list[dict[str, Any]], after: list[dict[str, Any]]) -> Values:
    old = [criterion for criterion in before if criterion not in after]
    new = [criterion for criterion in after if criterion not in before]
    return {"criteria": [old, new]} if old or new else {}


def check_criteria_kept(actor: Actor, task: Task, removed: set[str]) -> None:
    if removed and task.project.requires_evidence and actor.is_agent and task.has_started:
        raise Invalid(
            f"In project {task.project.slug} only a person removes a criterion "
            "from a started task.",
            code=Code.CRITERION_PROTECTED,
            ids=some_of(sorted(removed)),
        )


def snapshot(criterion: Criterion) -> dict[str, Any]:
    return {
        "id": criterion.key,
        "position": criterion.position,
        "title": criterion.title,
        "description": criterion.description,
        "tests": criterion.tests,
        "status": criterion.status,
        "testRefs": [evidence.as_sent(reference) for reference in criterion.test_refs],
    }


@contextmanager
def editing_criteria(actor: Actor, task_id: str) -> Iterator[tuple[Task, list[CriterionInput]]]:
    """Give the task and its list of criteria. What the list holds afterwards is saved."""
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        leases.expire_or_get_claim(journal, task)
        listed: list[CriterionInput] = [{"id": each.key} for each in criteria_in_order(task.pk)]
        yield task, listed

        change = journal.record(task, ChangeKind.UPDATED)
        if replace_criteria(actor, task, listed):
            change.save_new_version()
            journal.announce_task(task, EventType.TASK_UPDATED, fields=["criteria"])


def add_criterion(
    actor: Actor, *, task_id: str, id: str = "", **details: Unpack[CriterionDetails]
) -> Criterion:
    """Append a criterion. Without an id, it gets the next free one of the form `ac-N`."""
    with writing(actor):
        with editing_criteria(actor, task_id) as (task, listed):
            if len(listed) >= CRITERIA_LIMIT:
                raise Invalid(f"A task can have at most {CRITERIA_LIMIT} criteria.")

            key = id or next(free_keys([each["id"] for each in listed]))
            if normalize_key(key) in {normalize_key(each["id"]) for each in listed}:
                raise Invalid(
                    f"{task.key} has a criterion {quoted(key)} already.", code=Code.CRITERION_EXISTS
                )
            listed.append({"id": key, **details})

        return access_criterion(task, key)


def edit_criterion(
    actor: Actor,
    *,
    task_id: str,
    criterion_id: str,
    based_on: BasedOn,
    **texts: Unpack[CriterionDemands],
) -> None:
    with editing_criteria(actor, task_id) as (task, listed):
        criterion = access_criterion(task, criterion_id)
        check_unchanged(criterion, based_on)
        edited = listed[listed.index({"id": criterion.key})]
        edited["title"] = texts.get("title", criterion.title)
        edited["description"] = texts.get("description", criterion.description)
        edited["tests"] = texts.get("tests", criterion.tests)


def remove_criterion(actor: Actor, *, task_id: str, criterion_id: str) -> None:
    with editing_criteria(actor, task_id) as (task, listed):
        listed.remove({"id": access_criterion(task, criterion_id).key})


def update_criterion(
    actor: Actor,
    *,
    task_id: str,
    criterion_id: str,
    status: str = "",
    test_refs: list[EvidenceInput] | None = None,
) -> Criterion:
    """Set a criterion's status and append evidence. The task's version does not change."""
    actor.require(Scope.EDIT_TASKS)

    with writing(actor) as journal:
        task = access_task(actor, task_id)
        criterion = access_criterion(task, criterion_id)
        journal.renew_claim_on(task)

        change = journal.record(task, ChangeKind.UPDATED)
        stored = evidence.append_evidence(actor, criterion, test_refs or [])

        # A late or resent run must not set the status that a newer one has replaced.
        counting = results.counting(criterion.test_refs)
        criterion.has_got_only_old_runs = bool(stored) and all(e not in counting for e in stored)
        if status and not (criterion.has_got_only_old_runs and status in VERDICTS):
            change.update([criterion], status=status)
        if change.has_edits:
            journal.announce_task(task, EventType.TASK_UPDATED, fields=["criteria"])

    return criterion
