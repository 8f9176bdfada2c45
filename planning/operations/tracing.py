from datetime import datetime
from typing import Annotated, NamedTuple, Required, TypedDict, Unpack

from accounts.actor import Actor
from accounts.lib import fields
from accounts.lib.limits import URL_LENGTH
from accounts.scopes import Scope
from planning.models import (
    Criterion,
    CriterionStatus,
    EvidenceStatus,
    EvidenceTestType,
    EvidenceType,
    Initiative,
)
from planning.operations.arguments import (
    Id,
    TaskKey,
)
from planning.operations.base import Effect, operation
from planning.operations.cursors import Cursor
from planning.operations.signatures import Named, serializer_for
from planning.services.specs import initiatives
from planning.services.tracing import acknowledging, coverage, criteria, requirement_lists
from planning.services.tracing.criteria import CRITERIA_LIMIT, PATTERNS_LIMIT
from planning.services.tracing.evidence import EVIDENCE_LIMIT
from planning.services.work import resuming

VIEW, EDIT = Scope.VIEW_TASKS, Scope.EDIT_TASKS


class EvidenceInput(TypedDict, total=False):
    type: Required[Annotated[str, fields.Choice(EvidenceType)]]
    ref: Required[Annotated[str, fields.Text(max_length=URL_LENGTH, help_text="URL or id")]]
    status: Annotated[str, fields.Choice(EvidenceStatus)]
    test_type: Annotated[str, fields.Choice(EvidenceTestType)]
    timestamp: Annotated[datetime, fields.Timestamp(help_text="ISO 8601")]
    check_name: Annotated[
        str,
        Named("check"),
        fields.Reference(help_text="Its name; a rerun replaces your last result"),
    ]


EvidenceSerializer = serializer_for(EvidenceInput)


class CriterionResult(TypedDict, total=False):
    status: Annotated[str, fields.Choice(CriterionStatus)]
    test_refs: Annotated[
        list[EvidenceInput], fields.Items(child=EvidenceSerializer(), limit=EVIDENCE_LIMIT)
    ]


class CriterionTexts(TypedDict, total=False):
    title: Annotated[str, fields.Text(allow_blank=True)]
    description: Annotated[str, fields.RichText(help_text="Given/When/Then")]


class CriterionDetails(CriterionTexts, CriterionResult, total=False):
    tests: Annotated[
        list[str],
        fields.Items(child=fields.Text(), limit=PATTERNS_LIMIT, help_text="Test names; * is any"),
    ]


class CriterionInput(CriterionDetails):
    id: Annotated[str, fields.Reference(max_length=100, help_text="You choose it: ac-1")]


CriterionSerializer = serializer_for(CriterionInput)


@operation(VIEW, Effect.READS)
def list_criteria(actor: Actor, task_id: TaskKey) -> list[Criterion]:
    return criteria.list_criteria(actor, task_id=task_id)


@operation(VIEW, Effect.READS)
def get_criterion(actor: Actor, task_id: TaskKey, criterion_id: Id) -> Criterion:
    return criteria.get_criterion(actor, task_id=task_id, criterion_id=criterion_id)


@operation(EDIT, Effect.ADDS)
def add_criterion(
    actor: Actor,
    task_id: TaskKey,
    id: Annotated[
        str, fields.Reference(max_length=100, help_text="Default: the next free ac-N")
    ] = "",
    **details: Unpack[CriterionDetails],
) -> Criterion:
    return criteria.add_criterion(actor, task_id=task_id, id=id, **details)


@operation(EDIT, Effect.ADDS, local=True)
def update_criterion(
    actor: Actor, task_id: TaskKey, criterion_id: Id, **result: Unpack[CriterionResult]
) -> Criterion:
    return resuming.record_result(actor, task_id=task_id, criterion_id=criterion_id, **result)


@operation(EDIT, Effect.ADDS, local=True)
def add_evidence(
    actor: Actor,
    task_id: TaskKey,
    criterion_id: Id,
    criterion_status: Annotated[
        str, fields.Choice(CriterionStatus, help_text="Also set the criterion's own status")
    ] = "",
    **evidence: Unpack[EvidenceInput],
) -> Criterion:
    return resuming.record_result(
        actor,
        task_id=task_id,
        criterion_id=criterion_id,
        status=criterion_status,
        test_refs=[evidence],
    )


@operation(EDIT, Effect.OVERWRITES)
def remove_criterion(actor: Actor, task_id: TaskKey, criterion_id: Id) -> None:
    resuming.remove_criterion(actor, task_id=task_id, criterion_id=criterion_id)


@operation(EDIT, Effect.ADDS_ONCE)
def acknowledge_spec_change(
    actor: Actor,
    task_id: TaskKey,
    note: Annotated[str, fields.Reference(max_length=2_000)] = "",
    still_passing: Annotated[
        list[str] | None,
        fields.Items(child=fields.Reference(), limit=CRITERIA_LIMIT, help_text="Criterion ids"),
    ] = None,
    spec_version: Annotated[str, fields.Reference(help_text="As the diff gave it")] = "",
) -> acknowledging.Acknowledged:
    return acknowledging.acknowledge(
        actor, task_id=task_id, note=note, still_passing=still_passing, spec_version=spec_version
    )


class InitiativeCoverage(NamedTuple):
    initiative: Initiative
    coverage: coverage.Coverage


@operation(Scope.VIEW_INITIATIVES, Effect.READS)
def get_coverage(actor: Actor, initiative_id: Id) -> InitiativeCoverage:
    initiative = initiatives.get_initiative(actor, initiative_id=initiative_id)
    return InitiativeCoverage(initiative, coverage.coverage_of(actor, initiative))


@operation(Scope.VIEW_INITIATIVES, Effect.READS)
def list_requirements(
    actor: Actor,
    cursor: Cursor,
    project_slug: Id = "",
    initiative_id: Id = "",
    query: Id = "",
    state: Annotated[list[str] | None, fields.ChoiceFilter(coverage.RequirementState)] = None,
) -> requirement_lists.RequirementPage:
    return requirement_lists.list_requirements(
        actor,
        project_slug=project_slug,
        initiative_id=initiative_id,
        query=query,
        state=state,
        skip=cursor.after,
    )
