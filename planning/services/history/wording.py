"""History in words. Sentences are made when a change is shown, and never stored."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from accounts.actor import SERVER_LABEL, Door
from accounts.errors import quoted, some_of
from accounts.lib.wording import day_or_moment
from planning.models import Change, ChangeKind
from planning.services.history.facts import Facts, action_of, facts_of
from planning.services.history.rows import RowEdit

WORDING_LENGTH = 2_000
LONG_TEXTS = ("description", "content")
# These follow from other fields, or the change's kind says them already.
UNSPOKEN = (
    *("is_drifted", "has_started", "expiries_in_a_row", "failures_in_a_row"),
    *("retry_at", "awaits_checks"),
)
# The change's details fill the braces.
PHRASES = {
    ChangeKind.CREATED: "created it",
    ChangeKind.DELETED: "deleted it",
    ChangeKind.RESTORED: "restored it",
    ChangeKind.ERASED: "erased it",
    ChangeKind.MOVED: "changed the position from {from} to {to}",
    ChangeKind.REORDERED: "reordered its sections",
    ChangeKind.UNPAIRED: "unpaired it",
    ChangeKind.ROLE_SET: "marked {requirement} as {role}",
    ChangeKind.RELINKED: "relinked it from {old} to {new}",
    ChangeKind.OVERRIDDEN: "overrode the result of “{check}”: {reason}",
    ChangeKind.BROKEN: "reported that {requirements} broke at {commit}",
    ChangeKind.MENDED: "reported that the tests of {requirements} pass again",
    ChangeKind.BRANCH_DROPPED: "no longer counts {branch} as its branch",
    ChangeKind.FORGE_CONNECTED: "connected it to {forge}",
    ChangeKind.FORGE_SECRET_ROTATED: "made a new secret for {forge}",
    ChangeKind.FORGE_DISCONNECTED: "disconnected it from {forge}",
    ChangeKind.MERGE_HELD: "did not move it on for the merge of {pull}: {reason}",
    ChangeKind.ASKED: "asked a question",
    ChangeKind.ANSWERED: "answered a question",
    ChangeKind.DISMISSED: "dismissed a question",
    ChangeKind.COMMENTED: "commented",
    ChangeKind.COMMENT_IMPORTED: "imported a comment",
    ChangeKind.MEDIA_ATTACHED: "attached {fileName}",
    ChangeKind.MEDIA_CAPTIONED: "captioned {fileName}",
    ChangeKind.MEDIA_REMOVED: "removed {fileName}",
    ChangeKind.SPEC_CHANGED: "changed a section that it implements",
    ChangeKind.SPEC_CHANGED_BACK: "changed a section back to what it implements",
    ChangeKind.SPEC_DELETED: "deleted a section that it implements",
    ChangeKind.SPEC_RESTORED: "restored a section that it implements",
}
FOR_REQUIREMENTS = {
    ChangeKind.SPEC_CHANGED: "changed {}, which it implements",
    ChangeKind.SPEC_CHANGED_BACK: "changed {} back to what it implements",
    ChangeKind.SPEC_DELETED: "removed {}, which it implements",
    ChangeKind.SPEC_RESTORED: "restored {}, which it implements",
}
UNDONE_ROWS = {
    "comment": "a comment",
    "media": "a file",
    "question": "a question",
    "requirement": "a requirement",
    "task-check": "a check's result",
    "requirement-check": "a check's result",
    "pull-request-link": "a pull request",
}
VERDICTS = {"pass": "passed", "fail": "failed", "pending": "is pending"}
FOR_PULL_REQUESTS = {
    "linked": "linked pull request {pull}",
    "unlinked": "unlinked pull request {pull}, which no longer names it",
    "draft": "reported that {pull} is a draft",
    "ready": "reported that {pull} is ready for review",
    "reopened": "reported that {pull} was reopened",
    "closed": "reported that {pull} was closed without being merged",
    "merged": "reported the merge of {pull}",
    "landed": "reported that {pull} has reached the default branch",
}
FOR_PARENTS = {"finished": "its subtasks are finished", "reopened": "a subtask is open again"}


def describe(change: Change, visible_prefixes: set[str]) -> str:
    """Say what was done, in words that follow the name of whoever did it."""
    facts = facts_of(change)
    if facts.kind == ChangeKind.UNDONE:
        return describe_undo(facts, change.subject_type)
    return describe_facts(change, facts, visible_prefixes) + (" (undo)" if change.is_undo else "")


def describe_undo(facts: Facts, subject_type: str) -> str:
    phrases = describe_edits(facts, subject_type)
    for part in facts.parts_in(*UNDONE_ROWS):
        after = part["after"] or {}
        verb = "changed"
        if part["after"] is None or after.get("deleted_at") or after.get("withdrawn_at"):
            verb = "removed"
        elif part["before"] is None or after.keys() & {"deleted_at", "withdrawn_at"}:
            verb = "brought back"
        phrases.append(f"{verb} {UNDONE_ROWS[part['table']]}")

    if any("position" in (part["after"] or {}) for part in facts.parts_in("section")):
        phrases.append("reordered sections")
    return f"{', '.join(dict.fromkeys(phrases))} (undo)" if phrases else "undid a change to it"


def describe_facts(change: Change, facts: Facts, visible_prefixes: set[str]) -> str:
    kind, details = facts.kind, facts.details

    if kind in FOR_REQUIREMENTS and "requirements" in details:
        return FOR_REQUIREMENTS[kind].format(some_of(details["requirements"]))
    if kind == ChangeKind.ASKED and not facts.parts_in("question"):
        return "gave it back, to wait for an answer"
    if kind in PHRASES:
        return PHRASES[kind].format_map(details)
    if kind in (ChangeKind.LINKED, ChangeKind.UNLINKED):
        is_visible = details["task"].partition("-")[0] in visible_prefixes
        other = details["task"] if is_visible else "a task that you cannot see"
        return f"{kind.label} it: {details['type']} {other}"
    if kind == ChangeKind.IMPORTED:
        return describe_import(details)
    if kind == ChangeKind.NEW_COMMIT:
        branch = f" on {details['branch']}" if details["branch"] else ""
        return f"reported the new commit {details['commit']}{branch}"
    if kind == ChangeKind.PULL_REQUEST:
        return describe_pull_request(details)
    if kind == ChangeKind.MERGE_SETTLED:
        return describe_settled_merge(details)
    if kind == ChangeKind.REPORTED:
        return describe_report(facts)
    if kind == ChangeKind.ACKNOWLEDGED:
        return describe_acknowledgement(details)

    phrases = ", ".join(describe_edits(facts, change.subject_type))
    if kind == ChangeKind.MERGED:
        return describe_merge(phrases, facts)

    action = action_of(kind, details)
    if "reason" in details:
        return f"{phrases} ({details['reason']})"
    if "subtasks" in details:
        return f"{phrases} ({FOR_PARENTS[details['subtasks']]})"
    if phrases and kind != ChangeKind.UPDATED:
        return f"{phrases} ({action})"
    return phrases or action


def author_of(change: Change) -> str:
    if change.credential_label == SERVER_LABEL:
        return "Driftline"
    if change.door == Door.FORGE:
        return change.credential_label
    return change.member.name_as_agent if change.door == Door.TOKEN else change.member.name


def describe_import(details: dict[str, Any]) -> str:
    key = f", where it was {details['key']}" if details["key"] else ""
    facts = "; ".join(f"{name}: {text}" for name, text in details["facts"])
    return f"imported it from {details['format']}{key}" + (f" ({facts})" if facts else "")


def describe_merge(phrases: str, facts: Facts) -> str:
    done = f"{phrases} (from its file)" if phrases else "compared it with its file"
    if any((part["after"] or {}).get("has_left_file") for part in facts.parts_in("task-origin")):
        done = ", ".join(filter(None, ["set it aside, as it has left its file", phrases]))
    return ". ".join([done, *(each.removesuffix(".") for each in facts.details["conflicts"])])


def describe_report(facts: Facts) -> str:
    verdicts = []
    for part in facts.parts_in("evidence", "task-check", "requirement-check"):
        if part["before"] is None and part["after"]:
            owner = part["key"][1] if part["table"] == "evidence" else "the check"
            verdicts.append(f"{owner} {VERDICTS[part['after']['status']]}")

    details = facts.details
    about = f" for {details['requirement']}" if "requirement" in details else ""
    outcome = some_of(verdicts) or "it no longer has these tests"
    return f"reported “{details['check']}” on {details['commit']}{about}: {outcome}"


def describe_pull_request(details: dict[str, Any]) -> str:
    event, state = details["event"], details["state"]
    phrase = FOR_PULL_REQUESTS[event].format_map(details)
    if event == "linked" and state != "open":
        phrase += ", a draft" if state == "draft" else f", {state}"
    if event in ("linked", "merged") and state == "merged":
        phrase += f" into {details['base']}"
        phrase += f" by {details['mergedBy']}" if details["mergedBy"] else ""
        phrase += "" if details["hasLanded"] else " (not the default branch)"
    return phrase


def describe_settled_merge(details: dict[str, Any]) -> str:
    if details.get("acceptedBy") == "":
        return f"no longer counts the merge of {details['pull']} as acceptance"
    if "acceptedBy" in details:
        return f"counted the merge of {details['pull']} as acceptance by {details['acceptedBy']}"
    return f"stopped holding the merge of {details['pull']}"


def describe_acknowledgement(details: dict[str, Any]) -> str:
    parts = ["acknowledged the change of spec"]
    if details["reset"]:
        parts.append(f"to prove again: {', '.join(details['reset'])}")
    if details["stillPassing"]:
        parts.append(f"still passing: {', '.join(details['stillPassing'])}")
    if details["note"]:
        parts.append(f"“{details['note']}”")
    return "; ".join(parts)


def describe_edits(facts: Facts, subject_type: str) -> list[str]:
    # A section's title is taken from its content.
    unspoken = (*UNSPOKEN, "title") if subject_type == "section" else UNSPOKEN
    phrases = {
        name: [describe_field(name, old, new)]
        for name, (old, new) in facts.values.items()
        if name not in unspoken
    }
    if subject_type == "task":
        phrases["criteria"] = list(describe_criteria(facts.parts_in("criterion", "evidence")))
        if facts.parts_in("pin"):
            phrases["sections"] = ["changed which sections it implements"]
        if facts.parts_in("requirement-pin"):
            phrases["requirements"] = ["changed which requirements it implements"]

    # PostgreSQL puts a JSON object's keys in this order, and both databases should read alike.
    names = sorted(phrases, key=lambda name: (len(name), name))
    return [phrase for name in names for phrase in phrases[name]]


def describe_field(name: str, old: Any, new: Any) -> str:
    match name:
        case _ if name in LONG_TEXTS:
            return f"edited the {name}"
        case "status":
            return f"moved it from {old} to {new}"
        case "assignee":
            return f"assigned it to {new['name']}" if new else f"unassigned {old['name']}"
        case "initiative":
            return f"put it in {new['name']}" if new else f"took it out of {old['name']}"
        case "parent" if new:
            return f"made it a subtask of {new['name']}"
        case "parent":
            return f"took it out of its parent {old['name']}"
        case "labels":
            return describe_labels(old or [], new)
        case "defer_until" if new:
            return f"deferred it until {day_or_moment(datetime.fromisoformat(new))}"
        case "defer_until":
            return "ended its deferral"
        case "due_date":
            return f"made it due on {new}" if new else "removed its due date"
        case "front_matter":
            return "changed the front matter"
        case "source_path":
            return f"tied it to the file {new}" if new else f"untied it from the file {old}"
        case "source_title":
            return f"noted the file's title, “{new}”" if new else "noted that it has no file title"
        case "is_synced":
            return "synced it with its file" if new else "noted that its file is gone"
        case "default_branch" | "repository_url" if not old:
            return f"set the {name.replace('_', ' ')} to {new}"
        case "has_left_file":
            return f"imported a file that {'no longer has it' if new else 'has it again'}"
        case "title" | "name":
            return f"renamed it from “{old}” to “{new}”"

    return f"changed the {name.replace('_', ' ')} from {old} to {new}"


def describe_labels(old: list[str], new: list[str]) -> str:
    added = ", ".join(f"“{label}”" for label in new if label not in old)
    removed = ", ".join(f"“{label}”" for label in old if label not in new)
    phrases = [added and f"labelled it {added}", removed and f"took off {removed}"]
    return " and ".join(filter(None, phrases)) or "reordered its labels"


def describe_criteria(parts: list[RowEdit]) -> Iterator[str]:
    by_criterion = defaultdict(list)
    for part in parts:
        by_criterion[part["key"][1]].append(part)

    for key, edits in by_criterion.items():
        own = next((edit for edit in edits if edit["table"] == "criterion"), None)
        if own and (own["before"] is None or own["after"] is None):
            yield f"{'added' if own['before'] is None else 'removed'} criterion {key}"
            continue

        evidence = [edit for edit in edits if edit["table"] == "evidence"]
        # A reference is edited only as a result of something else, which is said already.
        if evidence := [edit for edit in evidence if None in (edit["before"], edit["after"])]:
            added = sum(edit["before"] is None for edit in evidence)
            has_grown = added > len(evidence) - added
            yield f"{'added evidence to' if has_grown else 'changed the evidence of'} {key}"

        after = (own and own["after"]) or {}
        if "status" in after:
            yield f"marked {key} {after['status']}"
        for name in ("title", "description"):
            if own and own["before"] and name in after:
                old, new = (quoted(side[name], WORDING_LENGTH) for side in (own["before"], after))
                yield f"edited {key} from {old} to {new}"
        if "tests" in after:
            yield f"set the tests of {key} to {some_of(map(quoted, after['tests'])) or 'none'}"
