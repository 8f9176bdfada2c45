import re
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from accounts.actor import SERVER_LABEL, Door
from accounts.models import Member
from planning.models import Change, Media, Project
from planning.richtext import reading, showing
from planning.richtext.diffs import diff_lines
from planning.services.history import wording
from planning.services.transfer.sync import addresses

register = template.Library()


@register.filter
def rich(text: str) -> str:
    return mark_safe(showing.safe_html(text))


@register.filter
def quoted_in_full(text: str) -> str:
    return mark_safe(showing.self_contained_html(text))


@register.filter
def excerpt(text: str, length: int) -> str:
    return reading.excerpt(text, length)


@register.filter
def linked(text: str) -> str:
    """Show a web address as a link, and anything else as text."""
    return linked_to(text, text)


@register.filter
def linked_to(text: str, address: str) -> str:
    """Show a text as a link, if what it refers to is a web address."""
    if re.fullmatch(r"https?://\S+", address):
        return format_html('<a href="{}" rel="noopener noreferrer nofollow">{}</a>', address, text)
    return text


@register.filter
def is_shown_by_browsers(picture: Media) -> bool:
    """Say whether every browser can draw a picture. A TIFF or a HEIC, for one, it cannot."""
    kinds = ("png", "apng", "jpeg", "gif", "webp", "avif", "bmp", "x-icon")
    return picture.content_type.removeprefix("image/") in kinds


@register.simple_tag
def who(member: Member, door: str = "") -> str:
    """Show a member's name, with a mark if an agent acted, even through a person's token."""
    is_agent = member.is_agent or door == Door.TOKEN
    name = member.name_as_agent if door == Door.TOKEN else member.name

    if is_agent:
        return format_html(
            '<span class="who">{} <span class="agent-mark">agent</span></span>', name
        )
    return format_html('<span class="who">{}</span>', name)


@register.simple_tag
def author_of(change: Change) -> str:
    if change.credential_label == SERVER_LABEL or change.door == Door.FORGE:
        return format_html('<span class="who">{}</span>', wording.author_of(change))
    return who(change.member, change.door)


@register.inclusion_tag("planning/parts/diff.html")
def diff(old: str, new: str) -> dict[str, Any]:
    kinds = {"+": "added", "-": "removed"}
    return {"lines": [(kinds.get(line.sign, ""), line) for line in diff_lines(old, new)]}


@register.inclusion_tag("planning/transfer/parts/file_place.html")
def synced_file(project: Project, path: str) -> dict[str, Any]:
    """Name a file of the project's repository, with a link to it in the last synced commit."""
    return {"place": addresses.latest_place(project, path)}


@register.inclusion_tag("planning/transfer/parts/file_place.html")
def file_at(project: Project, path: str, commit: str) -> dict[str, Any]:
    return {"place": addresses.place_at(project, path, commit)}
