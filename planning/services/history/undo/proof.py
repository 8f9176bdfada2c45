"""Making sure that an undo proves nothing that is not proven, and hides no failure."""

from collections import defaultdict
from datetime import datetime

from django.utils.dateparse import parse_datetime

from planning.models import Change, ChangeKind, Criterion, CriterionStatus, Evidence, EvidenceStatus
from planning.services.history.undo.draft import key_of
from planning.services.history.undo.edits import Edit
from planning.services.history.undo.heads import settle_heads
from planning.services.history.undo.later import ROW
from planning.services.history.undo.ordering import close_ranks
from planning.services.history.undo.plans import Plan
from planning.services.tracing import results
from planning.services.tracing.criteria import is_reworded


def settle_proof(plan: Plan) -> None:
    draft = plan.draft
    references = defaultdict(list)
    for reference in draft.rows(Evidence):
        references[id(reference.criterion)].append(reference)

    # For each task, the first chosen change that touched its proof.
    firsts: dict[str | int, Change] = {}
    for edit in plan.edits_in("criterion", "evidence", "task-check"):
        firsts.setdefault(edit.key[0], edit.change)
    added = {edit.key for edit in plan.edits_in("evidence") if edit.before is None}

    # Rewording a criterion, and acknowledging a change of its spec, both set `changed_at`.
    rewordings = defaultdict(list)
    for edit in plan.edits_in("criterion"):
        if edit.is_update and "changed_at" in (edit.after or {}):
            rewordings[edit.key].append(edit)

    by_task = defaultdict(list)
    for criterion in draft.rows(Criterion):
        if first := firsts.get(criterion.task.public_id):
            by_task[criterion.task].append(criterion)
            own = references[id(criterion)]
            outdate_passes(plan, criterion, own, first, rewordings[key_of(criterion)])
            keep_failed(plan, criterion, own, added)

    for criteria in by_task.values():
        close_ranks(draft, criteria, start=0)
    settle_heads(plan, firsts)


def outdate_passes(
    plan: Plan, criterion: Criterion, own: list[Evidence], first: Change, rewordings: list[Edit]
) -> None:
    draft, task = plan.draft, criterion.task

    # A criterion that was away has missed the acknowledgements since.
    missed = plan.later.of_subject(task.public_id, ChangeKind.ACKNOWLEDGED, after=first)
    if missed and draft.is_new(criterion):
        draft.set(criterion, changed_at=missed.created_at)
        if criterion.status == CriterionStatus.PASSED:
            draft.set(criterion, status=CriterionStatus.READY_TO_TEST)

    was = {} if draft.is_new(criterion) else draft.changed_fields(criterion)
    texts = {name: [old, getattr(criterion, name)] for name, old in was.items()}
    is_other_wording = "tests" in was or is_reworded(texts)
    if is_other_wording or (rewordings and draft.has_changed(criterion, "changed_at")):
        plan.restored_criteria.append(criterion)

    for each in own:
        if each.status == EvidenceStatus.FAIL or each.is_outdated:
            continue

        is_revived = draft.has_changed(each, "is_outdated")
        if is_revived and criterion.changed_at and each.added_at < criterion.changed_at:
            reason = "its wording or its spec was changed afterwards"
        elif (is_other_wording and not is_revived) or ran_for_undone(each, rewordings):
            reason = "it ran for the wording that is undone"
        else:
            continue

        draft.set(each, is_outdated=True)
        plan.remark(task, f"A run no longer proves {criterion.key}, as {reason}.")


def ran_for_undone(result: Evidence, rewordings: list[Edit]) -> bool:
    """Tell whether the last rewording before a result is one that does not stay."""
    earlier = [each for each in rewordings if each.change.created_at < result.added_at]
    if not earlier:
        return False

    staying = result.criterion.changed_at
    is_anothers = staying is not None and staying > earlier[-1].change.created_at
    return not is_anothers and staying != changed_at_after(earlier[-1])


def changed_at_after(rewording: Edit) -> datetime | None:
    return parse_datetime((rewording.after or {})["changed_at"] or "")


def keep_failed(
    plan: Plan, criterion: Criterion, own: list[Evidence], added: set[tuple[str | int, ...]]
) -> None:
    """Leave a criterion's status alone if a failure that came since contradicts the former one."""
    draft = plan.draft
    if draft.is_new(criterion) or not draft.has_changed(criterion, "status"):
        return

    keys = [key_of(each) for each in results.failures(own) if not draft.is_new(each)]
    has_failed_since = any(k in added or plan.later.last_edit("evidence", k, ROW) for k in keys)
    is_failed = draft.stored(criterion, "status") == CriterionStatus.FAILED
    if has_failed_since and (is_failed or criterion.status == CriterionStatus.PASSED):
        draft.put_back(criterion, "status")
        plan.remark(criterion.task, f"{criterion.key} keeps its status, as a failure stands.")
