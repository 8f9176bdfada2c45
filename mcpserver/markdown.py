"""Markdown in which users' text cannot break or imitate the structure around it."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime

from django.utils import timezone

from accounts.actor import Actor, Door
from accounts.lib.wording import day_or_moment
from accounts.models import Member, Organization
from planning.addresses import Thing, url_of
from planning.models import Task

STRUCTURE = ("parent", "labels", "deferred until", "due")


def inline(text: str) -> str:
    return " ".join(text.splitlines())


def row(cells: Sequence[str]) -> str:
    # Doubling the backslashes before a bar keeps them from cancelling its escape.
    escaped = (re.sub(r"(?<!\\)(\\*)\|", r"\1\1\\|", inline(cell)) for cell in cells)
    return "| " + " | ".join(escaped) + " |"


def table_head(columns: Sequence[str]) -> str:
    return row(columns) + "\n|" + "---|" * len(columns)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join([table_head(columns), *map(row, rows)])


def fenced(text: str, language: str = "") -> str:
    """Put the text, exactly as stored, between fences that nothing in it can close."""
    longest_run = max(map(len, re.findall(r"`{3,}", text)), default=2)
    fence = "`" * (longest_run + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def labelled(label: str, text: str) -> str:
    """Put a one-line text beside its label, and a longer one below it in fences."""
    is_one_line = text.splitlines() == [text.strip()]
    return f"{label} {text}" if is_one_line else f"{label}\n{fenced(text)}"


def blocks(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def chapter(heading: str, lines: list[str]) -> str:
    return "\n".join([f"## {heading}", *lines]) if lines else ""


def facts(pairs: dict[str, str]) -> str:
    return "\n".join(f"{name}: {inline(value)}" for name, value in pairs.items() if value)


def moment(when: datetime) -> str:
    return f"{when.isoformat(' ', 'minutes')[:16]}Z"


def member_with_id(member: Member) -> str:
    return f"{member.name} ({member.public_id})"


def author(member: Member, door: str) -> str:
    if door == Door.TOKEN:
        return member.name_as_agent
    return f"{member.name} ({'agent' if member.is_agent else 'person'})"


def organization_line(organization: Organization) -> str:
    return f"organization: {organization.name} (organizationId {organization.public_id})"


def url_line(actor: Actor, thing: Thing) -> str:
    return f"url: {url_of(actor.organization, thing)}"


def warnings_of(task: Task) -> str:
    return " (drifted)" * task.is_drifted + " (failing)" * task.is_failing


def status_of(task: Task) -> str:
    return task.status + warnings_of(task)


def key_of(task: Task) -> str:
    return task.key + warnings_of(task)


def structure_of(task: Task) -> dict[str, str]:
    """Give those of a task's parent, labels and dates that it has. A past deferral is left out."""
    until = task.defer_until
    values = (
        task.parent.key if task.parent else "",
        ", ".join(task.labels),
        day_or_moment(until) if until and until > timezone.now() else "",
        f"{task.due_date or ''}{' (overdue)' if task.is_overdue else ''}",
    )
    return {name: value for name, value in zip(STRUCTURE, values, strict=True) if value}
