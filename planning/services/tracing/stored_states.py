"""The states of many requirements at once, without reading every task's proof again.

A background job stores each state, and notes how far into history it has read. A reader takes the
stored states, and works out only those that later changes may have touched. So an answer is never
out of date, a write does no extra work, and a read writes nothing.
"""

import time
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet, Subquery

from accounts.ids import new_public_id
from accounts.lib.made_rows import freeing_rows
from accounts.lib.prepared import batches_of
from accounts.lib.turns import turn_in_this_process
from planning.models import (
    Change,
    Evidence,
    EvidenceStatus,
    Pin,
    Project,
    Requirement,
    RequirementPin,
    StateMark,
    StoredState,
    Task,
)
from planning.models.lineage import WithAncestors
from planning.richtext.meaning import COMPARISON
from planning.services.tracing.coverage import RequirementState, covered

# Raise the number when the same rows would give another state. All are then worked out again.
RULES = f"2/{COMPARISON}"
# These bound the job's memory, the time that it holds a mark, and the length of one turn.
STATES_AT_ONCE = 100
SECONDS_IN_TURN = 2


def states_of(rows: QuerySet[Requirement], project_pks: Collection[int]) -> dict[int, str]:
    """Return the present state of each of these projects' requirements, by pk and in order."""
    # The marks are read first, so no stored state is older than its mark says.
    marks = StateMark.objects.filter(project__in=project_pks, rules=RULES)
    read_up_to = dict(marks.values_list("project", "last_change_pk"))
    touched = touched_since(read_up_to)

    stored = rows.values_list("pk", "project", "stored_state__state")
    states = {
        pk: state if project_pk in read_up_to and pk not in touched else ""
        for pk, project_pk, state in stored
    }
    for pks in batches_of([pk for pk, state in states.items() if not state]):
        states |= worked_out(pks)
    # One that has no state by now has just been deleted.
    return {pk: state for pk, state in states.items() if state}


# During another thread's long work no collection would free these rows, and they would pile up.
@freeing_rows()
def worked_out(pks: list[int]) -> dict[int, str]:
    rows = Requirement.objects.filter(pk__in=pks).defer("terms")
    return {each.requirement.pk: each.state for each in covered(rows)}


def touched_since(read_up_to: dict[int, int]) -> set[int]:
    """Find the requirements whose state may have changed, given a change's pk for each project."""
    ids: set[str] = set()
    for marks in batches_of(list(read_up_to.items())):
        later = Q(*(Q(project=project, pk__gt=last) for project, last in marks), _connector=Q.OR)
        changes = Change.objects.filter(later).values_list(
            "subject_type", "subject_id", "values__parent", "values__evidence_policy", "parts"
        )
        for subject_type, subject_id, parents, policies, parts in changes.iterator():
            if subject_type != "project" or policies:
                ids.add(subject_id)
            ids.update(each["id"] for each in parents or () if each)
            ids.update(ids_in(parts))

    return {pk for batch in batches_of(sorted(ids)) for pk in concerned_by(batch)}


def ids_in(parts: list[dict[str, Any]]) -> Iterator[str]:
    """Yield the public ids in the keys of the rows that a change wrote, and their old parents."""
    for part in parts:
        if part["table"] != "membership":
            yield from map(str, part["key"][: 2 if part["table"].endswith("pin") else 1])
        if parent := (part["before"] or {}).get("parent"):
            yield parent["id"]


def concerned_by(ids: list[str]) -> Iterable[int]:
    """List the requirements that these ids name, lie in, or are implemented by."""
    rows = Requirement.with_deleted.values_list("pk", flat=True)
    holders = ("", "section__", "section__initiative__", "project__")
    named = (rows.filter(Q((f"{holder}public_id__in", ids))) for holder in holders)
    return rows.none().union(*named, *pinned_by(Task.objects.filter(public_id__in=ids)))


def pinned_by(tasks: QuerySet[Task]) -> list[QuerySet[Any, Any]]:
    """Select the keys of the requirements that these tasks or their ancestors implement."""
    lineage = WithAncestors(tasks.values("pk"))
    sections = Pin.objects.filter(task__in=lineage).values("section")
    return [
        RequirementPin.objects.filter(task__in=lineage).values("requirement"),
        Requirement.objects.filter(section__in=sections).values("pk"),
    ]


def note_repeats(project: Project, repeats: list[Evidence]) -> None:
    """Forget the states that repeated runs may have changed, since those leave no history."""
    if not repeats:
        return

    StateMark.objects.update_or_create(project=project, defaults={"stamp": new_public_id()})
    for batch in batches_of(repeats):
        single, whole = pinned_by(Task.objects.filter(pk__in={e.criterion.task_id for e in batch}))
        states = StoredState.objects.filter(requirement__in=single.union(whole))
        # A pass that has only become newer can complete a proof, and can end none.
        if all(each.status == EvidenceStatus.PASS for each in batch):
            states = states.filter(state=RequirementState.UNPROVEN)
        if states.delete()[0]:
            StateMark.objects.filter(project=project).update(is_complete=False)


def refresh_all() -> None:
    """Bring stored states up to date for one turn, with the longest neglected project first."""
    latest = Change.objects.filter(project=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    fresh = StateMark.objects.filter(
        project=OuterRef("pk"), rules=RULES, is_complete=True, last_change_pk=OuterRef("latest")
    )
    behind = Project.objects.filter(last_requirement_number__gt=0).annotate(latest=Subquery(latest))
    in_turn = behind.exclude(Exists(fresh)).order_by(
        F("state_mark__last_change_pk").asc(nulls_first=True)
    )

    waiting = list(in_turn.values_list("pk", flat=True))
    deadline = time.monotonic() + SECONDS_IN_TURN
    while waiting and time.monotonic() < deadline:
        if not refresh(project_pk := waiting.pop(0)):
            waiting.append(project_pk)


def refresh(project_pk: int) -> bool:
    """Store the next states that a project lacks. Return False if some are still to do."""
    mark, _ = StateMark.objects.get_or_create(project_id=project_pk)
    latest = Change.objects.filter(project=project_pk).aggregate(pk=Max("pk"))["pk"] or 0

    rows = Requirement.objects.filter(project=project_pk).order_by("pk")
    if mark.rules == RULES:
        touched = touched_since({project_pk: mark.last_change_pk})
    else:
        touched = set(rows.values_list("pk", flat=True))

    lacking = sorted(touched.union(rows.filter(stored_state=None).values_list("pk", flat=True)))
    states, is_complete = worked_out(lacking[:STATES_AT_ONCE]), len(lacking) <= STATES_AT_ONCE

    with turn_in_this_process(), transaction.atomic():
        # Another job, or a repeated run, may have come in between. These states may then be old.
        if not StateMark.objects.filter(pk=mark.pk, stamp=mark.stamp).update(
            stamp=new_public_id(), rules=RULES, last_change_pk=latest, is_complete=is_complete
        ):
            return False

        for pks in batches_of(sorted(touched)):
            StoredState.objects.filter(requirement__in=pks).delete()
        remaining = rows.filter(pk__in=states).values_list("pk", flat=True)
        StoredState.objects.bulk_create(
            StoredState(requirement_id=pk, state=states[pk]) for pk in remaining
        )
    return is_complete
