"""Working out the revisions, requirements and drift that go with the draft's sections."""

from collections import Counter, defaultdict

from planning.models import (
    ChangeKind,
    Initiative,
    Pin,
    Requirement,
    RequirementPin,
    Revision,
    Section,
    SectionKind,
    Task,
)
from planning.richtext.meaning import COMPARISON, meaning_digest
from planning.richtext.reading import title_of
from planning.richtext.wording import says_the_same
from planning.services.history.facts import facts_of
from planning.services.history.rows import TABLES
from planning.services.history.undo.draft import key_of
from planning.services.history.undo.later import ROW
from planning.services.history.undo.ordering import close_ranks
from planning.services.history.undo.plans import Plan
from planning.services.history.undo.reversing import PINS, afterwards
from planning.services.specs.requirement_rows import guessed_role, wording_fields
from planning.services.tracing import drift
from planning.services.tracing.matching import Candidate
from planning.services.tracing.requirement_plans import (
    NewText,
    Placed,
    keep_sole_requirements,
    match_with,
    placed_in,
    wording_of,
)


def settle_specs(plan: Plan) -> None:
    settle_places(plan)
    add_revisions(plan)
    rewritten = settle_requirements(plan)
    settle_section_pins(plan)
    settle_requirement_pins(plan, rewritten)
    settle_drift(plan)
    remark_on_lost_links(plan)


def settle_places(plan: Plan) -> None:
    draft = plan.draft
    moved = draft.changed(Section, "position", "prd_section", "deleted_at")
    initiatives = {each.initiative for each in moved} | set(draft.dying(Initiative))
    sections = draft.load(Section, "initiative", initiatives)

    for section in sections:
        if section.initiative.deleted_at and not section.deleted_at:
            draft.set(section, deleted_at=draft.stored(section, "deleted_at") or plan.now)
            plan.remark(section, "It stays deleted, as its initiative is.")

    # Two sections are paired only while both are live, or both deleted. A present pair stays.
    pairs = Counter(each.prd_section for each in sections)
    for section in sections:
        if prd := section.prd_section:
            is_taken = pairs[prd] > 1 and draft.has_changed(section, "prd_section")
            if is_taken or bool(prd.deleted_at) != bool(section.deleted_at):
                pairs[prd] -= 1
                draft.set(section, prd_section=None)
                if not section.deleted_at:
                    plan.remark(section, "It is unpaired, as its former pair is taken or deleted.")

    siblings = defaultdict(list)
    for section in sections:
        siblings[section.initiative, section.kind].append(section)
    for of_kind in siblings.values():
        close_ranks(draft, of_kind, start=1)


def add_revisions(plan: Plan) -> None:
    """A former text comes back as a new revision. It is a minor edit if only such are undone."""
    rewrites = (edit for edit in plan.edits_in("section") if "content" in (edit.before or {}))
    major = {
        edit.key[0]
        for edit in rewrites
        if facts_of(edit.change).kind != ChangeKind.MINOR_EDIT
        and "minor" not in edit.change.details
    }
    for section in plan.draft.changed(Section, "content"):
        plan.draft.set(section, title=title_of(section.content))
        is_minor = section.public_id not in major
        meaning = meaning_digest(section.content)
        revision = drift.new_revision(plan.actor, section, meaning, is_minor=is_minor)
        revision.version += 1
        plan.revisions.append(revision)


def settle_requirements(plan: Plan) -> set[Section]:
    """Make the requirements those of their sections' texts. Return the sections concerned."""
    draft = plan.draft
    sections = set(draft.changed(Section, "content", "deleted_at"))
    for each in draft.changed(Requirement, "section", "text", "label", "title", "deleted_at"):
        sections |= {each.section, draft.stored(each, "section")}

    sections = {each for each in sections if each.kind == SectionKind.PRD}
    draft.load(Requirement, "section", sections)
    by_initiative: dict[Initiative, list[Requirement]] = defaultdict(list)
    for each in sorted(draft.rows(Requirement), key=lambda row: (row.line, row.pk)):
        # Those that would go may turn out to be in a text that stays.
        if each.section in sections and not (each.deleted_at and draft.stored(each, "deleted_at")):
            by_initiative[each.section.initiative].append(each)

    for initiative in {each.initiative for each in sections}:
        live = (each for each in sections if each.initiative == initiative and not each.deleted_at)
        in_order = sorted(live, key=lambda each: each.position)
        match_requirements(plan, in_order, by_initiative[initiative])
    return sections


def match_requirements(plan: Plan, sections: list[Section], known: list[Requirement]) -> None:
    """Most often history has put each row back exactly. The rest are matched as after an edit."""
    draft = plan.draft
    texts = [NewText(each, each.content) for each in sections]
    placed = [placed_in(each.content) for each in sections]

    exact = defaultdict(list)
    for each in sorted(known, key=lambda row: bool(row.deleted_at)):
        exact[each.section, each.label, each.text].append(each)
    for section, own in zip(sections, placed, strict=True):
        for found in own:
            if alike := exact[section, found.found.label, found.found.text]:
                found.requirement = alike.pop(0)

    left = [each for alike in exact.values() for each in alike]
    unmatched = [[found for found in own if not found.requirement] for own in placed]
    match_with({each: candidate_for(each) for each in left}, texts, unmatched)
    keep_sole_requirements([each for each in known if not each.deleted_at], texts, placed)

    continued = {found.requirement for own in placed for found in own}
    for each in (each for each in known if each not in continued):
        draft.set(each, deleted_at=draft.stored(each, "deleted_at") or plan.now)
    for section, own in zip(sections, placed, strict=True):
        for found in own:
            place(plan, section, found)


def candidate_for(row: Requirement) -> Candidate:
    return Candidate(row.text, row.explicit_id, row.title, "", row.section_id, bool(row.deleted_at))


def place(plan: Plan, section: Section, found: Placed) -> None:
    fields = wording_fields(found.found) | found.derived | {"section": section}
    if found.requirement:
        plan.draft.set(found.requirement, deleted_at=None, **fields)
    else:
        role = guessed_role(found.found)
        plan.draft.add(Requirement(project=section.initiative.project, role=role, **fields))


def meaning_of(revision: Revision) -> str:
    is_current = revision.comparison == COMPARISON
    return revision.meaning if is_current else meaning_digest(revision.content)


def settle_section_pins(plan: Plan) -> None:
    draft = plan.draft
    sections = draft.changed(Section, "content", "deleted_at")
    pins = [*draft.load(Pin, "revision__section", sections), *draft.changed(Pin)]
    new_revisions = {revision.section: revision for revision in plan.revisions}
    meanings = {section: revision.meaning for section, revision in new_revisions.items()}

    for pin in {id(pin): pin for pin in pins if draft.exists(pin)}.values():
        section = pin.revision.section
        if section is None or section.deleted_at:
            if pin.revision.meaning or (pin.is_drifted and not draft.has_changed(pin, "revision")):
                draft.set(pin, section=None, is_drifted=True)
            else:
                draft.remove(pin)
            continue

        if section not in meanings:
            meanings[section] = meaning_digest(section.content)
        accepted = [meaning_of(each) for each in (pin.revision, pin.first_revision) if each]
        is_drifted = meanings[section] not in accepted

        if is_drifted and follows(plan, pin, section, is_blank=not pin.revision.meaning):
            first = pin.first_revision or (pin.revision if pin.revision.meaning else None)
            revision = new_revisions.get(section) or current_revision(plan, section)
            draft.set(pin, revision=revision, first_revision=first)
            is_drifted = False
        draft.set(pin, section=section, is_drifted=is_drifted)


def current_revision(plan: Plan, section: Section) -> Revision:
    revisions = plan.draft.load(Revision, "section", [section])
    return next(each for each in revisions if each.version == section.version)


def follows(plan: Plan, pin: Pin | RequirementPin, section: Section, *, is_blank: bool) -> bool:
    """Tell whether a pin moves on to the present text, as only minor edits lie in between."""
    if plan.draft.stored(pin, "is_drifted"):
        return False
    if not plan.draft.is_new(pin):
        # One that the undo has moved back is where it was before those edits, or before others.
        is_moved = plan.draft.has_changed(pin, "revision", "text", "context")
        return not is_moved and any(e.is_minor for e in plan.revisions if e.section == section)

    # A pin that was away has missed the edits since. A blank section's first text is no change.
    removal = plan.removals.get((TABLES[type(pin)].name, key_of(pin)))
    missed = plan.later.rewrites(section.public_id, after=removal) if removal else []
    return bool(missed) and all(each.kind == ChangeKind.MINOR_EDIT for each in missed[is_blank:])


def settle_requirement_pins(plan: Plan, sections: set[Section]) -> None:
    draft = plan.draft
    stored = [e for e in draft.rows(Requirement) if e.section in sections and not draft.is_new(e)]
    pins = [*draft.load(RequirementPin, "requirement", stored), *draft.changed(RequirementPin)]

    for pin in {id(pin): pin for pin in pins if draft.exists(pin)}.values():
        if pin.requirement.deleted_at:
            draft.set(pin, is_drifted=True)
            continue

        wording = wording_of(pin.requirement)
        accepted = [(pin.text, pin.context)]
        if pin.first_text:
            accepted.append((pin.first_text, pin.first_context))
        is_drifted = not any(says_the_same(each, wording) for each in accepted)

        if is_drifted and follows(plan, pin, pin.requirement.section, is_blank=False):
            first_text, first_context = accepted[-1]
            draft.set(pin, first_text=first_text, first_context=first_context)
            draft.set(pin, text=wording[0], context=wording[1])
            is_drifted = False
        draft.set(pin, is_drifted=is_drifted)


def settle_drift(plan: Plan) -> None:
    draft = plan.draft
    changed: list[Pin | RequirementPin] = [
        *(*draft.changed(Pin), *draft.removed(Pin)),
        *(*draft.changed(RequirementPin), *draft.removed(RequirementPin)),
    ]
    tasks: set[Task] = {pin.task for pin in changed}
    draft.load(Pin, "task", tasks)
    draft.load(RequirementPin, "task", tasks)

    pins: list[Pin | RequirementPin] = [*draft.rows(Pin), *draft.rows(RequirementPin)]
    drifted = {pin.task for pin in pins if pin.is_drifted}
    for task in sorted(tasks, key=lambda each: each.pk):
        if task in drifted and not task.is_drifted and not task.deleted_at:
            plan.remark(task, "It is drifted, as its spec is not what its work rests on.")
        draft.set(task, is_drifted=task in drifted)


def remark_on_lost_links(plan: Plan) -> None:
    """Name the tasks whose link to a returning section was removed while that was deleted."""
    returning = {section.public_id: section for section in plan.draft.reviving(Section)}

    for change in (each for each in plan.changes if each.subject_id in returning):
        for part in (part for part in change.parts if part["table"] in PINS):
            if later := plan.later.of_field(part["table"], tuple(part["key"]), ROW, after=change):
                reason = afterwards(later, "removed the link")
                text = f"{later.subject_label} does not implement it again, as {reason}."
                plan.remark(returning[change.subject_id], text)
