"""Read the output of `gh issue list --json`, with whichever fields it has, or of the REST API."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from planning.models import LinkType
from planning.services.transfer.formats.columns import Field, layout_of
from planning.services.transfer.formats.incoming import (
    MOST_TASKS,
    PINNED,
    Format,
    Hold,
    IncomingComment,
    IncomingLink,
    IncomingTask,
    names_in,
)
from planning.services.transfer.formats.json_files import ONLY_COUNTED, JsonFile
from planning.services.transfer.formats.json_records import Record
from planning.services.transfer.formats.vocabulary import DEFERRED, label_name

FORMAT = Format("GitHub issues", "github", has_distinctive_keys=False)

LAYOUT = layout_of(
    {
        Field.TITLE: "title",
        Field.KEY: "number",
        Field.DESCRIPTION: "body",
        Field.STATUS: "state, stateReason",
        Field.HELD: "isPinned, issue_dependencies_summary, subIssuesSummary",
        Field.TYPE: "issueType, type",
        Field.ASSIGNEE: "assignees",
        Field.LABELS: "labels",
        Field.PARENT: "parent, parent_issue_url",
        Field.BLOCKED_BY: "blockedBy",
        Field.BLOCKS: "blocking",
        Field.CREATED: "createdAt",
        Field.UPDATED: "updatedAt",
        Field.COMMENTS: "comments",
        Field.URL: "html_url, url",
        Field.HISTORY: "author, user, milestone, closedAt",
    }
)
OWN_KEYS = names_in("number, html_url, stateReason")
OBJECT_KEYS = names_in("parent, blockedBy, blocking, assignees, author, comments")
ISSUE_URL = re.compile(
    r"https?://[^/]+/(?:(?:api/v3/)?repos/)?(?P<repository>[^/]+/[^/]+)"
    r"/(?P<kind>issues|pull)/(?P<number>\d+)"
)
LINK_FIELDS = {"blockedBy": LinkType.BLOCKED_BY, "blocking": LinkType.BLOCKS}
COMMENTS_THAT_GH_LISTS = 100


def recognises(record: Record) -> bool:
    return any(map(record.has, ["number", "body", "state", "url"])) or not record.has("id")


def is_own(record: Record) -> bool:
    """True if the record has something that other lists of tasks do not."""
    url = record.value("url")
    is_issue_url = isinstance(url, str) and bool(ISSUE_URL.match(url))
    has_author = isinstance(record.value("author"), dict)
    return is_issue_url or has_author or any(map(record.has, OWN_KEYS))


def is_pull_request(record: Record) -> bool:
    match = ISSUE_URL.match(url_of(record))
    return record.value("pull_request") is not None or bool(match and match["kind"] == "pull")


def read(records: Iterable[Record], file: JsonFile) -> Iterator[IncomingTask]:
    issues = []
    for record in records:
        name = key_of(record) or record.place

        if is_pull_request(record):
            file.notes.add("Left out, as they are pull requests", name)
            continue

        task = file.read(record, LAYOUT, task_of)
        issues.append((record, task))
        if len(issues) > MOST_TASKS:
            break  # the caller refuses so many

        if is_comment_count(record):
            if record.is_set("comments"):
                file.notes.add(ONLY_COUNTED, name)
        elif len(task.comments) == COMMENTS_THAT_GH_LISTS:
            file.notes.add("Later comments may be missing, as gh lists only 100", name)

    keys = {task.key for _, task in issues}
    open_subtasks = Counter(task.parent for _, task in issues if task.status.upper() == "OPEN")

    for record, task in issues:
        task.hold = task.hold or hold_from_elsewhere(record, task, keys, open_subtasks[task.key])
        yield task


def task_of(record: Record) -> IncomingTask:
    key = key_of(record)
    repository = key.partition("#")[0]
    parent = Record(record.place, {"url": record.text("parent_issue_url")})
    labels = record.texts("labels")
    comments = [] if is_comment_count(record) else record.children("comments")

    state, reason = record.text("state"), record.text("stateReason")
    is_dropped = state.upper() == "CLOSED" and reason.upper() in ("NOT_PLANNED", "DUPLICATE")

    return IncomingTask(
        place=record.place,
        key=key,
        title=record.text("title"),
        description=record.text("body"),
        parent=key_of(record.child("parent"), repository) or key_of(parent),
        hold=PINNED if record.is_set("isPinned") else hold_by_label(labels),
        status=reason if is_dropped else state,
        type=record.name_of("issueType") or record.name_of("type"),
        created=record.text("createdAt"),
        updated=record.text("updatedAt"),
        url=url_of(record),
        labels=labels,
        assignees=[names for each in record.children("assignees") if (names := names_of(each))],
        comments=[
            IncomingComment(each.text("body"), login_of(each), each.text("createdAt"))
            for each in comments
        ],
        links=[
            IncomingLink(link_type, key_of(other, repository))
            for name, link_type in LINK_FIELDS.items()
            for other in record.children(name)
        ],
        facts={
            "creator": login_of(record),
            "milestone": record.name_of("milestone"),
            "closed": record.text("closedAt"),
        },
    )


def is_comment_count(record: Record) -> bool:
    comments = record.value("comments")
    return comments.isdecimal() if isinstance(comments, str) else isinstance(comments, int | float)


def hold_by_label(labels: list[str]) -> Hold | None:
    """An issue is only open or closed, so teams use a label to put one off."""
    for label in labels:
        if label_name(label) in (*DEFERRED, "blocked"):
            return Hold(f"labelled {label}", holds_subtasks=True)
    return None


def hold_from_elsewhere(
    record: Record, task: IncomingTask, keys: set[str], open_subtasks: int
) -> Hold | None:
    """Find out if the issue waits for one that the file does not have, or does not name."""
    repository = task.key.partition("#")[0]
    blockers = record.children("blockedBy")
    is_blocked = record.child("issue_dependencies_summary").is_set("blocked_by") and not blockers

    if is_blocked or any(
        each.text("state").upper() == "OPEN" and key_of(each, repository) not in keys
        for each in blockers
    ):
        return Hold("blocked by an issue that the file does not give", holds_subtasks=True)

    summary = record.child("subIssuesSummary")
    if summary.text("total") != summary.text("completed") and not open_subtasks:
        return Hold("its open sub-issues are not in the file")
    return None


def url_of(issue: Record) -> str:
    return issue.text("html_url") or issue.text("url")


def key_of(issue: Record, repository: str = "") -> str:
    """Return `owner/name#12`, or `#12` if the repository is not known."""
    number = issue.text("number")

    if match := ISSUE_URL.match(url_of(issue)):
        repository, number = match["repository"], number or match["number"]
    return f"{repository}#{number}" if number else ""


def login_of(record: Record) -> str:
    return record.name_of("author", "login") or record.name_of("user", "login")


def names_of(person: Record) -> tuple[str, ...]:
    return tuple(filter(None, [person.text("login"), person.text("name")]))
