"""A task's pull requests, which of them carry its work, and who acts on their news."""

from dataclasses import dataclass

from django.utils.functional import cached_property

from accounts.actor import Actor, Credential, Door
from accounts.models import Member
from notifications.models import EventType
from planning.models import (
    Commit,
    Forge,
    PullRequest,
    PullRequestLink,
    PullRequestState,
    Status,
    Task,
)
from planning.services.history.journal import Journal
from planning.services.tracing import commits


@dataclass(frozen=True)
class ForgeActor(Actor):
    """It sees its one project, whatever has become of the member in whose name it writes."""

    project_pk: int = 0

    @cached_property
    def project_ids(self) -> frozenset[int]:
        return frozenset([self.project_pk])


def forge_actor(member: Member, project_pk: int, forge: str) -> Actor:
    credential = Credential(Door.FORGE, label=str(Forge(forge).label))
    return ForgeActor(member, credential, project_pk=project_pk)


def links_of(task: Task) -> list[PullRequestLink]:
    return list(task.pull_links.select_related("pull_request"))


def belongs_to(head: Commit, pull: PullRequest) -> bool:
    """A report that came first may have given the branch a name of CI's own."""
    return head.branch == pull.branch or commits.is_same(head.sha, pull.head)


def carries_work(
    pull: PullRequest, task: Task, head: Commit | None, links: list[PullRequestLink]
) -> bool:
    """Tell whether a pull request is the task's work, or was until it was closed.

    A fork's is not before its merge. Nor is a release, a backport, or a sequel to accepted work.
    """
    if pull.is_unmerged_fork:
        return False
    if not pull.is_from_fork and task.project.is_default_branch(pull.branch):
        return False
    if task.status == Status.DONE:
        return bool(head and belongs_to(head, pull))

    landed = [each.pull_request for each in links if each.pull_request.has_landed]
    on_the_way = {name for each in landed for name in (each.branch, each.base_branch)}
    return not landed or pull.base_branch in on_the_way


def carriers(task: Task, head: Commit | None, links: list[PullRequestLink]) -> list[PullRequest]:
    """List the open and merged pull requests that carry the task's work."""
    pulls = (each.pull_request for each in links)
    return [e for e in pulls if (e.is_open or e.is_merged) and carries_work(e, task, head, links)]


def is_abandoned(task: Task, seen: commits.Sighting) -> bool:
    """Tell whether a commit was dropped with its closed pull request, and not taken up again."""
    closings = [
        pull.updated_at
        for pull in (link.pull_request for link in links_of(task))
        if pull.state == PullRequestState.CLOSED and not pull.is_from_fork
        if any(commits.is_same(seen.sha, each) for each in (pull.head, *pull.former_heads))
    ]
    if not closings or commits.find(list(task.commits.all()), seen.sha):
        return False
    return not task.runs.filter(created_at__range=(max(closings), seen.seen_at)).exists()


def announce_pull_request(
    journal: Journal, task: Task, pull: PullRequest, action: str, **details: str
) -> None:
    journal.announce_task(
        task,
        EventType.TASK_UPDATED,
        action=action,
        fields=["pullRequests"],
        pullRequest={"number": pull.number, "url": pull.url, "state": pull.state, **details},
    )
