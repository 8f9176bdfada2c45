"""The daily digest as a mail."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from django.utils import timezone
from django.utils.dateformat import format as format_date

from accounts.lib.wording import counted, dollars
from accounts.models import LinkKind, MailLink, MailState, Member, NoticeKind
from accounts.services import notices
from accounts.services.mail_choices import choices_of
from planning.addresses import url_of
from planning.models import Project, Requirement, Run, Task
from planning.richtext.reading import excerpt
from planning.services.work.digest import Digest, digest_for
from planning.services.work.digest.listings import Listing
from planning.services.work.digest.spending import Share
from planning.services.work.mails import lines
from planning.services.work.mails.answering import reader_of
from planning.services.work.mails.lines import Line, Part, shortened
from planning.services.work.stuck import why_stuck

ROWS = 5

Item = TypeVar("Item")


def contents_of(link: MailLink) -> dict[str, Any] | None:
    actor = reader_of(link)
    choices = choices_of(actor.member)
    if choices.next_digest_at is None:
        return None

    with timezone.override(choices.zone):
        digest = digest_for(actor, since=last_digest_time(actor.member), rows=ROWS)
        since = format_date(timezone.localtime(digest.since), "l, j F, H:i T")
        parts = DigestWriter(link, digest).parts()

    # A mail that has to be tried again is written anew, and then covers more.
    link.details["until"] = digest.until.isoformat()
    link.save(update_fields=["details"])

    question_ids = [question.public_id for question in digest.needs.questions.items]
    notices.add_to_mail(link, NoticeKind.QUESTION, question_ids)

    summary = summary_of(digest)
    return lines.contents(
        actor.organization,
        f"Daily digest: {summary} in {actor.organization}",
        parts,
        heading="Your daily digest",
        opening=f"Since {since}: {summary}.",
    )


def last_digest_time(member: Member) -> datetime | None:
    """Return when the last digest was written that went out, so that a lost one leaves no gap."""
    sent = member.mail_links.filter(kind=LinkKind.DIGEST, mail_state=MailState.SENT)
    until = sent.order_by("pk").values_list("details__until", flat=True).last()
    return datetime.fromisoformat(until) if until else None


def summary_of(digest: Digest) -> str:
    if digest.is_empty:
        return "nothing new"

    total, cost = digest.needs.total, digest.spending.total.cost_usd
    figures = [
        total and f"{total:,} {'needs' if total == 1 else 'need'} you",
        f"{digest.finished.count} finished",
        digest.failed and f"{digest.failed.count} failed",
        cost and f"{dollars(cost)} spent",
    ]
    return ", ".join(str(figure) for figure in figures if figure)


class DigestWriter:
    def __init__(self, link: MailLink, digest: Digest) -> None:
        self.link, self.digest = link, digest
        self.organization = reader_of(link).organization

    def parts(self) -> list[Part]:
        digest, needs, spending = self.digest, self.digest.needs, self.digest.spending
        return [
            part_of("Questions", needs.questions, partial(lines.question_line, self.link)),
            Part("Over budget", [Line(needs.over_budget)] if needs.over_budget else []),
            part_of("Paused agents", needs.paused_agents, self.paused),
            part_of("Paused projects", needs.paused_projects, self.paused),
            part_of("Work to accept", needs.to_accept, self.task),
            part_of("Broken requirements", needs.broken, self.requirement),
            part_of("Drifted tasks", needs.drifted, self.task),
            part_of("Stuck tasks", needs.stuck, lambda task: self.task(task, why_stuck(task))),
            part_of("Finished", digest.finished, self.task),
            part_of("Failed runs", digest.failed, self.run),
            part_of("Expired runs", digest.expired, self.run),
            part_of("Requirements built", digest.built, self.requirement),
            costs("Cost by agent", spending.by_agent),
            costs("Cost by initiative", spending.by_initiative),
        ]

    def task(self, task: Task, note: str = "") -> Line:
        return Line(lines.label_of(task), url_of(self.organization, task), shortened(note))

    def run(self, run: Run) -> Line:
        note = f"{run.member.name}: {run.summary}" if run.summary else run.member.name
        return Line(lines.label_of(run.task), url_of(self.organization, run), shortened(note))

    def requirement(self, requirement: Requirement) -> Line:
        words = excerpt(requirement.text, lines.TITLE_LENGTH)
        return Line(shortened(f"{requirement.key} {words}"), url_of(self.organization, requirement))

    def paused(self, paused: Member | Project) -> Line:
        url = lines.page_url(self.organization, "agents-at-work")
        return Line(shortened(paused.name), url, shortened(paused.pause_reason))


def part_of(heading: str, listing: Listing[Item], write: Callable[[Item], Line]) -> Part:
    return Part(f"{heading} ({listing.count})", list(map(write, listing.items)), listing.rest)


def costs(heading: str, shares: list[Share]) -> Part:
    if not any(share.usage.cost_usd for share in shares):
        return Part(heading, [])

    shown = [
        Line(
            f"{shortened(share.name) or 'No initiative'}: {dollars(share.usage.cost_usd)} "
            f"for {counted(share.usage.runs, 'run')}"
        )
        for share in shares[:ROWS]
    ]
    return Part(heading, shown, len(shares) - len(shown))
