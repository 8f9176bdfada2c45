"""Adding and dropping a criterion's test references."""

from collections import defaultdict
from datetime import datetime
from typing import Required, TypedDict

from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Invalid, quoted
from planning.models import Criterion, Evidence, EvidenceStatus
from planning.refusals import Code
from planning.services.history.journal import changing
from planning.services.history.recording import Recorder
from planning.services.projects.readable import may_read
from planning.services.tracing import results

EVIDENCE_LIMIT = 100


class EvidenceInput(TypedDict, total=False):
    type: Required[str]
    ref: Required[str]
    status: str
    test_type: str
    timestamp: datetime
    check_name: str


def new_evidence(actor: Actor, criterion: Criterion, given: list[EvidenceInput]) -> list[Evidence]:
    """Build unsaved references. Each is dated after the one before, whatever the clock says."""
    start = results.time_of_receipt(criterion.test_refs)
    references = [
        Evidence(
            criterion=criterion,
            added_by=actor.member,
            added_at=start + place * results.TICK,
            is_verified=actor.is_verified_source,
            **each,
        )
        for place, each in enumerate(given)
    ]

    changes = [moment for moment in (criterion.changed_at, criterion.restored_at) if moment]
    for each in references:
        is_earlier = any(each.ran_at < moment for moment in changes)
        each.is_outdated = is_earlier and each.status != EvidenceStatus.FAIL
    return references


def sent_before(actor: Actor, new: Evidence) -> Evidence | None:
    """Return the known reference of which this is only a copy, sent again."""
    if not actor.is_agent:
        return None

    known, has_own_time = new.criterion.test_refs, bool(results.believable(new.timestamp))
    same_run = [
        each
        for each in known
        if (each.ref, each.status) == (new.ref, new.status)
        and (not has_own_time or each.timestamp == new.timestamp)
    ]
    if new.status == EvidenceStatus.PASS and (old := [e for e in same_run if e.is_outdated]):
        return old[0]

    of_check = [each for each in known if each.check_key == new.check_key]
    source = (new.added_by_id, new.is_verified)
    twins = [e for e in same_run if e in of_check and (e.added_by_id, e.is_verified) == source]
    if not twins:
        return None

    # CI often gives a rerun its first run's address, so that alone does not make it a copy.
    is_rerun = not has_own_time and max(of_check, key=lambda each: each.ran_at).ref == new.ref
    return None if is_rerun else twins[-1]


def compare_evidence(
    actor: Actor, criterion: Criterion, current: list[Evidence], wanted: list[EvidenceInput]
) -> tuple[list[Evidence], list[Evidence]]:
    """Return what to add and what to drop. A reference sent again keeps its author and date."""
    added, unmatched = [], list(current)
    alike = defaultdict(list)
    for each in current:
        alike[tuple(as_sent(each).values())].append(each)

    for evidence in new_evidence(actor, criterion, wanted):
        same = next((e for e in alike[tuple(as_sent(evidence).values())] if e in unmatched), None)
        original = same or sent_before(actor, evidence)
        if not original or (not same and original in unmatched and amends(evidence, original)):
            added.append(evidence)
        elif original in unmatched:
            unmatched.remove(original)

    return added, [each for each in unmatched if not (actor.is_agent and is_kept(each))]


def amends(new: Evidence, original: Evidence) -> bool:
    """Tell whether a copy with other details can take the original's place, and be no newer."""
    return new.ran_at == original.ran_at and not is_kept(original)


def is_kept(evidence: Evidence) -> bool:
    """An agent could not make a verified reference again, and could resend an outdated one."""
    return evidence.is_verified or evidence.is_outdated


def check_may_drop(
    actor: Actor, criterion: Criterion, dropped: list[Evidence], *, is_guarded: bool
) -> None:
    """Refuse to drop a failure that must stand, or another's reference in a guarded write.

    New evidence does not change the task's version, so `expectedVersion` alone cannot protect it.
    """
    standing = results.failures(criterion.test_refs)

    for evidence in dropped:
        is_anothers = evidence.added_by_id != actor.member.pk
        is_required = criterion.task.project.requires_evidence
        must_stand = evidence.status == EvidenceStatus.FAIL and (
            is_required or (is_anothers and evidence in standing)
        )
        if (is_guarded and is_anothers) or (actor.is_agent and must_stand):
            ref = quoted(evidence.ref) if may_read(actor, evidence) else "a reference"
            raise Invalid(
                f"That would drop {ref} ({evidence.status}), which "
                f"{evidence.added_by.name} added to {criterion.key}.",
                code=Code.EVIDENCE_PROTECTED,
            )


def append_evidence(
    actor: Actor, criterion: Criterion, added: list[EvidenceInput]
) -> list[Evidence]:
    """Add references, and return the stored one for each, which for a copy is the original."""
    given = new_evidence(actor, criterion, added)
    stored = [sent_before(actor, each) or each for each in given]

    with changing(actor, criterion.task) as change:
        save_evidence(change, added=[each for each in stored if each.pk is None], dropped=[])
        make_room(change, criterion)
    return stored


def make_room(change: Recorder, criterion: Criterion) -> None:
    """At the limit, drop the oldest references that no longer count."""
    if (excess := len(criterion.test_refs) - EVIDENCE_LIMIT) <= 0:
        return

    counting = results.counting(criterion.test_refs)
    if len(counting) > EVIDENCE_LIMIT:
        raise Invalid(f"{criterion.key} would be over the limit of {EVIDENCE_LIMIT} references.")

    # In the order of their runs, so that no failure outlasts the pass that cleared it.
    spent = [each for each in criterion.test_refs if each not in counting]
    save_evidence(change, added=[], dropped=sorted(spent, key=lambda each: each.ran_at)[:excess])


def outdate_proof(change: Recorder, criteria: list[Criterion]) -> None:
    """Make every run so far stop proving these criteria. Their failures stand."""
    references = (each for criterion in criteria for each in criterion.test_refs)
    change.update([e for e in references if e.status != EvidenceStatus.FAIL], is_outdated=True)
    change.update(criteria, changed_at=timezone.now())


def save_evidence(change: Recorder, *, added: list[Evidence], dropped: list[Evidence]) -> None:
    """Write the rows, and keep each criterion's `test_refs` in step with them."""
    change.remove(dropped)
    change.insert(added)

    for evidence in dropped:
        evidence.criterion.test_refs.remove(evidence)
    for evidence in added:
        evidence.criterion.test_refs.append(evidence)


def as_sent(evidence: Evidence) -> dict[str, str]:
    """Return what the sender said, which is all that tells two references apart."""
    return {
        "type": evidence.type,
        "ref": evidence.ref,
        "status": evidence.status,
        "check": evidence.check_name,
        "testType": evidence.test_type,
        "timestamp": evidence.timestamp.isoformat() if evidence.timestamp else "",
    }
